import { isJsonObject, stringifyJson } from "../base/json/json.ts";
import type { Span } from "../base/model/span.ts";
import { errorCode } from "../base/util/errors.ts";
import type { Call } from "../calls/model/call.ts";
import { readHints } from "../calls/model/hints.ts";
import { declaredWrites } from "../calls/profile/profile.ts";
import type { CallContext } from "../judge/calibration/rule-inputs.ts";
import { classify } from "../judge/layers/classify.ts";
import type { Calibration } from "../sdk/attributes/calibration.ts";
import { writeGateCalibration, type Action } from "../sdk/attributes/gate.ts";
import type { LayerVerdict } from "../sdk/attributes/layers.ts";
import { actOnBlock, haltOn } from "./blocks.ts";
import { describeAction, describeEnding, describeTool, OpinionList, outcomeOf } from "./call-record.ts";
import { credentialsFrom } from "./credentials.ts";
import { endedCall, type Reply } from "./ending.ts";
import type { Gate } from "./gate.ts";
import {
  objection,
  denialOf,
  type Candidate,
  type Objection,
  type Origin,
  type Proposal,
  type Denial,
} from "./proposal.ts";
import { questionAbout } from "./reviewer.ts";
import { checkFindings, checkRules, NOT_RUN } from "./screening.ts";
import { endSpan, spanAfter } from "./spans.ts";
import { checkSpelling } from "./spelling.ts";

/** Asks a person. `later`: the question went out as the call's answer, and the call will come again. */
export type Confirm = (concern: string) => Promise<boolean> | "later" | "cannot_ask" | boolean;

/** `ended`: the call is over and needs no answer from the gate. */
export type Decision = "admitted" | "ended" | Denial;

/** What becomes of a result. With neither field, it passes as it is. */
export interface Outcome {
  readonly withheld?: Denial;
  readonly flag?: Pick<Calibration, "tier" | "rule">;
}

/** One call on its way through the gate: `admit`, run it if that allows, then `finish`. */
export class GatedCall implements Candidate {
  span: Span;
  call: Call;
  /** Those that the server may quote in its reply. */
  credentials: readonly string[];
  readonly contract: Candidate["contract"];
  readonly run: Candidate["run"];
  readonly flows: Candidate["flows"];
  readonly listedAs: string | undefined;
  readonly credential: string | undefined;
  readonly writes: boolean | undefined;
  readonly #gate: Gate;
  #opinions = new OpinionList();
  #signature: string | undefined;
  #stage: "proposed" | "sent" | "ended" = "proposed";
  #repeatsUncertain = false;

  constructor(gate: Gate, proposal: Proposal, origin: Origin) {
    const { tool: name, server, definition, attributes } = proposal;
    const startMs = gate.clock();
    attributes.set("gen_ai.operation.name", "execute_tool").set("gen_ai.tool.name", name);
    if (definition) describeTool(attributes, definition);
    attributes.set("spanward.gate.action", "pass");
    const { span, run } = gate.startSpan(origin, attributes, startMs);
    attributes.set("spanward.gate.run", run.window ? "connection" : "trace");
    const { spanId } = span;
    this.call = {
      id: spanId,
      spanId,
      name,
      server,
      definition,
      startMs,
      endMs: startMs,
      arguments: proposal.arguments,
      result: undefined,
      hints: readHints(attributes) ?? {},
      ending: "unknown",
      evidence: [],
      writes: [],
      evaluations: [],
    };
    this.#gate = gate;
    this.span = span;
    this.run = run;
    this.listedAs = proposal.listedAs;
    this.credential = origin.credential;
    this.credentials = credentialsFrom(origin);
    this.contract = gate.config.tools.for(name);
    this.flows = gate.flows.of(this.call, run, this.credentials);
    this.writes = declaredWrites(this.call, this.contract);
  }

  get isSent(): boolean {
    return this.#stage === "sent";
  }

  signature(): string {
    if (this.#signature !== undefined) return this.#signature;
    const { name, arguments: sent = null } = this.call;
    const key = this.contract.idempotency_key;
    const keyless = key !== undefined && isJsonObject(sent) ? { ...sent, [key]: null } : sent;
    return (this.#signature = this.#gate.hash(stringifyJson([this.#gate.target, name, keyless], true)));
  }

  /** It answers at once unless a person or the reviewer must be waited for, so that calls keep their order. */
  admit(confirm: Confirm): Decision | Promise<Decision> {
    const fail = (error: unknown): Decision => {
      this.#gate.logger.error("a call could not be checked", { code: errorCode(error) });
      return this.#stage === "ended" ? "ended" : (this.#enforce(objection("gate_failed")) ?? this.#markSent());
    };
    try {
      const decision = this.#screen() ?? this.#applyFindings(confirm);
      return decision instanceof Promise ? decision.catch(fail) : decision;
    } catch (error) {
      return fail(error);
    }
  }

  finish(reply: Reply): Outcome {
    if (this.#stage === "sent") return this.#conclude(reply);
    if (this.#stage === "proposed") this.#end(reply);
    return {};
  }

  /**
   * Takes a task's result, which another request fetched. Where an error or a cancellation has already ended the call's
   * span, the result gets the next one: of a call's several gate spans, the collector reads the last.
   */
  finishTask(reply: Reply): Outcome {
    if (this.#stage === "ended") {
      this.span = spanAfter(this.span);
      this.call = { ...this.call, id: this.span.spanId, spanId: this.span.spanId };
      this.#opinions = new OpinionList();
    }
    return this.#conclude(reply);
  }

  #conclude(reply: Reply): Outcome {
    const endMs = this.#gate.clock();
    let layer: LayerVerdict | undefined;
    try {
      const call = endedCall(this.call, this.contract, reply, this.span.attributes, endMs);
      this.flows.remember(call, this.credentials);
      layer = classify(call, this.contract);
      return this.#judge(call, layer);
    } catch (error) {
      this.#gate.logger.error("a result could not be judged, and was passed on", { code: errorCode(error) });
      describeAction(this.span.attributes, "flag", objection("gate_failed"));
      return { flag: { tier: "unscored", rule: "gate_failed" } };
    } finally {
      this.#end(reply, layer, endMs);
    }
  }

  #screen(): Denial | undefined {
    const gate = this.#gate;
    const { rules, settings } = gate.config;
    const denial =
      this.#enforce(haltOn(gate, this)) ?? this.#enforce(gate.checkLists(this) ?? checkSpelling(this, gate.config));
    if (denial) return denial;
    if (rules.refuse.length + rules.shadow.length > 0) {
      const { objections, opinions } = checkRules(this, this.#context(NOT_RUN), rules, settings.shadow);
      this.#opinions.add(opinions);
      // Rules that refuse come before those in shadow.
      const refused = this.#enforce(objections[0]);
      if (refused) return refused;
    }
    return this.#enforce(gate.repeats.check(this)) ?? this.#enforce(gate.retries.check(this));
  }

  #applyFindings(confirm: Confirm): Decision | Promise<Decision> {
    const { settings } = this.#gate.config;
    const names = this.flows.findings().map(({ name }) => name);
    if (names.length > 0) this.span.attributes.set("spanward.gate.findings", names);
    const found = checkFindings(this, settings);
    if (settings.on_finding === "confirm") return this.#confirm(confirm, found);
    return this.#enforce(found) ?? this.#confirm(confirm);
  }

  /** Asks a person, where the contract or a `doubt` calls for it. */
  #confirm(confirm: Confirm, doubt?: Objection): Decision | Promise<Decision> {
    const { attributes } = this.span;
    const { settings } = this.#gate.config;
    if (!doubt && !(this.contract.confirm ?? this.contract.irreversible)) return this.#review(false);
    if (settings.shadow) {
      this.#enforce(doubt ?? objection("not_confirmed"), "ask");
      return this.#review(false);
    }
    const apply = (answer: Awaited<ReturnType<Confirm>>): Decision | Promise<Decision> => {
      if (this.#stage === "ended") return "ended";
      if (typeof answer === "boolean") attributes.set("spanward.gate.confirmed", answer);
      if (answer === true) return this.#review(true);
      if (answer === false) return this.#enforce({ ...objection("not_confirmed"), rule: doubt?.rule })!;
      if (answer === "cannot_ask") return this.#enforce(doubt ?? objection("cannot_confirm"))!;
      describeAction(attributes, "ask");
      attributes.set("spanward.gate.ending", "waiting");
      this.#end(undefined);
      return "ended";
    };
    const answer = confirm(doubt?.concern ?? "It may not be possible to undo.");
    return answer instanceof Promise ? answer.then(apply) : apply(answer);
  }

  #review(hasWaited: boolean): Decision | Promise<Decision> {
    const { reviewer, config } = this.#gate;
    if (!reviewer) return this.#send(hasWaited);
    const question = questionAbout(this, "before");
    const mayRefuse = this.contract.irreversible || this.contract.outbound;
    if (!mayRefuse || reviewer.settings.mode === "shadow" || config.settings.shadow) {
      this.#opinions.expect("reviewer before", reviewer.askAside(question, this.credentials));
      return this.#send(hasWaited);
    }
    const asked = reviewer.ask(question, this.credentials);
    this.#opinions.expect("reviewer before", asked);
    return asked.then((opinion) => {
      if (this.#stage === "ended") return "ended";
      if (opinion && !opinion.objects) return this.#send(true);
      const advice = `Its reviewer objected: ${JSON.stringify(opinion?.reason)}. Meet the objection, or tell the user.`;
      return this.#enforce(opinion ? { reason: "reviewer", advice } : objection("reviewer_failed"))!;
    });
  }

  #send(hasWaited: boolean): Decision {
    const { repeats } = this.#gate;
    this.#repeatsUncertain = repeats.isUncertain(this);
    const halt = hasWaited ? haltOn(this.#gate, this) : undefined;
    return this.#enforce(halt) ?? this.#enforce(repeats.claim(this)) ?? this.#markSent();
  }

  #markSent(): Decision {
    this.#stage = "sent";
    return "admitted";
  }

  /** Refuses the call and ends it, or records the first objection that is not enforced. */
  #enforce(found: Objection | undefined, action: Action = "refuse"): Denial | undefined {
    if (!found) return undefined;
    const { attributes } = this.span;
    const waiver = found.waiver ?? (this.#gate.config.settings.shadow ? "shadow" : undefined);
    if (!waiver || !attributes.has("spanward.gate.waiver")) describeAction(attributes, action, { ...found, waiver });
    if (waiver) return undefined;
    this.#end(undefined);
    return denialOf("refuse", found, this.run.traceId);
  }

  #judge(call: Call, layer: LayerVerdict): Outcome {
    const gate = this.#gate;
    const { attributes } = this.span;
    describeEnding(attributes, call, layer);
    gate.retries.note(this, layer);
    gate.repeats.settle(this, layer, this.#repeatsUncertain);
    const flows = gate.config.judgesFlows ? this.flows.incoming() : [];
    const findings = this.flows.findings().map(({ name }) => name);
    const { calibration, block, opinions } = gate.judge.judge(this.run, call, {
      ...this.#context(layer),
      flows,
      findings,
    });
    const { tier, rule } = calibration;
    writeGateCalibration(attributes, calibration);
    this.#opinions.add(opinions);
    if (gate.reviewer && tier !== "unscored" && (tier === "review" || Math.random() < gate.reviewer.settings.sample)) {
      const question = { ...questionAbout(this, "after"), result: call.result ?? null, tier, rule: rule ?? null };
      this.#opinions.expect("reviewer after", gate.reviewer.askAside(question, this.credentials));
    }
    if (block) describeAction(attributes, block.action, { reason: "block", rule, waiver: block.waiver });
    else if (tier === "review" && !attributes.has("spanward.gate.waiver")) describeAction(attributes, "flag");
    const withheld = block && actOnBlock(gate, this, call, calibration, block);
    if (withheld) return { withheld };
    return gate.config.settings.shadow || tier === "proceed" || tier === "unscored" ? {} : { flag: { tier, rule } };
  }

  #context(layer: LayerVerdict): Omit<CallContext, "flows"> {
    const { attributes, resource } = this.span;
    const memoryLost = this.#gate.config.judgesFlows && this.flows.gap() !== undefined;
    return { layer, attributes, resource: resource.attributes, memoryLost };
  }

  #end(reply: Reply | undefined, layer?: LayerVerdict, endMs = this.#gate.clock()): void {
    const gate = this.#gate;
    const isPause = this.span.attributes.get("spanward.gate.ending") === "waiting";
    this.#stage = "ended";
    if (gate.state.isFailing) this.span.attributes.set("spanward.gate.state_failed", true);
    endSpan(this.span, reply, endMs);
    gate.export(this.span, reply, this.credentials, this.call.arguments);
    // A call that pauses comes again, and counts then.
    if (!isPause) this.#opinions.save(gate, this.span, layer && outcomeOf(layer));
  }
}
