import { isJsonObject, stringifyJson, type Json } from "../base/json/json.ts";
import type { Attributes } from "../base/model/common.ts";
import type { Span } from "../base/model/span.ts";
import { errorCode } from "../base/util/errors.ts";
import type { ToolDefinition } from "../calls/dialects/definitions.ts";
import type { Call } from "../calls/model/call.ts";
import { readHints } from "../calls/model/hints.ts";
import { declaredWrites } from "../calls/profile/profile.ts";
import type { CallContext } from "../judge/calibration/rule-inputs.ts";
import { classify } from "../judge/layers/classify.ts";
import type { Calibration } from "../sdk/attributes/calibration.ts";
import { writeGateCalibration, type GateAction } from "../sdk/attributes/gate.ts";
import type { LayerVerdict } from "../sdk/attributes/layers.ts";
import type { ToolContract } from "../sdk/tools/contracts.ts";
import { checkFindings, checkLists, checkRules, checkScopes } from "./checks.ts";
import { CallFlows } from "./flows.ts";
import type { Gate } from "./gate.ts";
import { actOnBlock, checkHalt } from "./halts.ts";
import { denialOf, objection, type Denial, type Objection } from "./objection.ts";
import { endedCall, type Reply } from "./reply.ts";
import type { Caller, GateRun } from "./runs.ts";
import { describeAction, describeEnding, describeTool, endSpan, spanAfter } from "./spans.ts";
import { checkSpelling } from "./spelling.ts";
import type { Label, Opinion } from "./state/records.ts";

/** A call as its client asked for it. */
interface CallRequest {
  readonly tool: string;
  readonly server?: string;
  readonly arguments: Json;
  readonly definition?: ToolDefinition;
  /** Where the server lists no such tool, one that it lists in other letter case. */
  readonly listedAs?: string;
  /** The first attributes of its span, with any hints. */
  readonly attributes: Attributes;
}

/** Asks a person. `later` means that the question was sent as the call's answer, and the client will call again. */
export type Confirm = (concern: string) => Promise<boolean> | "later" | "cannot_ask" | boolean;

/** `ended` means that the call is already over, as after a cancellation, and needs no answer from the gate. */
export type Decision = "admitted" | "ended" | Denial;

/** What becomes of a result. With neither field, it passes as it is. */
export interface Handling {
  readonly withheld?: Denial;
  readonly flag?: Pick<Calibration, "tier" | "rule">;
}

/** A call that the server turned down for its name or its arguments was wrong, whatever else is known. */
const labelOf = ({ rule, errorCode: code }: LayerVerdict): Label | undefined =>
  rule === "unknown_tool" || rule === "invalid_arguments" || code === "-32602" ? "wrong" : undefined;

/** One call on its way through the gate: `admit`, run it if that allows, then `finish`. */
export class GatedCall {
  span: Span;
  call: Call;
  /** The credentials that the server may quote in its reply. */
  credentials: readonly string[];
  /** What the reviewer and the rules in shadow say of it, for the report. */
  opinions: (Opinion | Promise<Opinion>)[] = [];
  readonly gate: Gate;
  readonly contract: ToolContract;
  readonly run: GateRun;
  readonly flows: CallFlows;
  readonly listedAs: string | undefined;
  readonly credential: string | undefined;
  /** Whether the tool is declared to write. Undefined where nothing says. */
  readonly writes: boolean | undefined;
  #signature: string | undefined;
  #stage: "proposed" | "sent" | "ended" = "proposed";
  #repeatsUncertain = false;

  constructor(gate: Gate, request: CallRequest, caller: Caller) {
    const { tool: name, server, definition, attributes } = request;
    const startMs = gate.clock();
    attributes.set("gen_ai.operation.name", "execute_tool").set("gen_ai.tool.name", name);
    if (definition) describeTool(attributes, definition);
    attributes.set("spanward.gate.action", "pass");
    const { span, run } = gate.startSpan(caller, attributes, startMs);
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
      arguments: request.arguments,
      result: undefined,
      hints: readHints(attributes) ?? {},
      ending: "unknown",
      evidence: [],
      writes: [],
      evaluations: [],
    };
    this.gate = gate;
    this.span = span;
    this.run = run;
    this.listedAs = request.listedAs;
    this.credential = caller.credential;
    this.credentials = caller.credentials ?? [];
    this.contract = gate.config.tools.for(name);
    this.flows = new CallFlows(gate, this.call, run, this.credentials);
    this.writes = declaredWrites(this.call, this.contract);
  }

  get isSent(): boolean {
    return this.#stage === "sent";
  }

  /** A keyed hash of the server, the tool and the arguments less any idempotency key. */
  signature(): string {
    if (this.#signature !== undefined) return this.#signature;
    const { name, arguments: sent = null } = this.call;
    const key = this.contract.idempotency_key;
    const keyless = key !== undefined && isJsonObject(sent) ? { ...sent, [key]: null } : sent;
    return (this.#signature = this.gate.hash(stringifyJson([this.gate.target, name, keyless], true)));
  }

  /** What a rule may read beside the call and its flows. */
  ruleContext(layer: LayerVerdict): Omit<CallContext, "flows"> {
    const { attributes, resource } = this.span;
    const memoryLost = this.gate.config.judgesFlows && this.flows.gap() !== undefined;
    return { layer, attributes, resource: resource.attributes, memoryLost };
  }

  /**
   * Decides whether the call may run: the checks, then a person, then the reviewer. It answers at once unless it must
   * wait for one of those two, so that calls keep their order.
   */
  admit(confirm: Confirm): Decision | Promise<Decision> {
    const fail = (error: unknown): Decision => {
      this.gate.logger.error("a call could not be checked", { code: errorCode(error) });
      return this.#stage === "ended" ? "ended" : (this.#enforce(objection("gate_failed")) ?? this.#markSent());
    };
    try {
      const decision = this.#check() ?? this.#applyFindings(confirm);
      return decision instanceof Promise ? decision.catch(fail) : decision;
    } catch (error) {
      return fail(error);
    }
  }

  finish(reply: Reply): Handling {
    if (this.#stage === "sent") return this.#conclude(reply);
    if (this.#stage === "proposed") this.#end(reply);
    return {};
  }

  /**
   * Takes a task's result, which another request fetched. Where an error or a cancellation has already ended the call's
   * span, the result gets the next one: of a call's several gate spans, the collector reads the last.
   */
  finishTask(reply: Reply): Handling {
    if (this.#stage === "ended") {
      this.span = spanAfter(this.span);
      this.call = { ...this.call, id: this.span.spanId, spanId: this.span.spanId };
      this.opinions = [];
    }
    return this.#conclude(reply);
  }

  #conclude(reply: Reply): Handling {
    const endMs = this.gate.clock();
    let layer: LayerVerdict | undefined;
    try {
      const call = endedCall(this.call, this.contract, reply, this.span.attributes, endMs);
      this.flows.remember(call, this.credentials);
      layer = classify(call, this.contract);
      return this.#judge(call, layer);
    } catch (error) {
      this.gate.logger.error("a result could not be judged, and was passed on", { code: errorCode(error) });
      describeAction(this.span.attributes, "flag", objection("gate_failed"));
      return { flag: { tier: "unscored", rule: "gate_failed" } };
    } finally {
      this.#end(reply, layer, endMs);
    }
  }

  #check(): Denial | undefined {
    const { repeats, retries } = this.gate;
    return (
      this.#enforce(checkHalt(this)) ??
      this.#enforce(checkLists(this) ?? checkScopes(this) ?? checkSpelling(this)) ??
      this.#enforce(checkRules(this)) ??
      this.#enforce(repeats.check(this)) ??
      this.#enforce(retries.check(this))
    );
  }

  #applyFindings(confirm: Confirm): Decision | Promise<Decision> {
    const names = this.flows.findingNames();
    if (names.length > 0) this.span.attributes.set("spanward.gate.findings", names);
    const found = checkFindings(this);
    if (this.gate.config.settings.on_finding === "confirm") return this.#confirm(confirm, found);
    return this.#enforce(found) ?? this.#confirm(confirm);
  }

  /** Asks a person, where the contract or a `doubt` calls for it. */
  #confirm(confirm: Confirm, doubt?: Objection): Decision | Promise<Decision> {
    const { attributes } = this.span;
    const { settings } = this.gate.config;
    if (!doubt && !(this.contract.confirm ?? this.contract.irreversible)) return this.#review();
    if (settings.shadow) {
      this.#enforce(doubt ?? objection("not_confirmed"), "ask");
      return this.#review();
    }
    const apply = (answer: Awaited<ReturnType<Confirm>>): Decision | Promise<Decision> => {
      if (this.#stage === "ended") return "ended";
      if (typeof answer === "boolean") attributes.set("spanward.gate.confirmed", answer);
      if (answer === true) return this.#review();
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

  #review(): Decision | Promise<Decision> {
    const { reviewer, config } = this.gate;
    if (!reviewer) return this.#send();
    const mayRefuse = this.contract.irreversible || this.contract.outbound;
    if (!mayRefuse || reviewer.settings.mode === "shadow" || config.settings.shadow) {
      reviewer.askInBackground(this, "before");
      return this.#send();
    }
    return reviewer.ask(this).then((opinion) => {
      if (this.#stage === "ended") return "ended";
      if (opinion && !opinion.objects) return this.#send();
      const advice = `Its reviewer objected: ${JSON.stringify(opinion?.reason)}. Meet the objection, or tell the user.`;
      return this.#enforce(opinion ? { reason: "reviewer", advice } : objection("reviewer_failed"))!;
    });
  }

  #send(): Decision {
    const { repeats } = this.gate;
    this.#repeatsUncertain = repeats.isUncertain(this);
    // The run may have been halted while the call waited.
    return this.#enforce(checkHalt(this)) ?? this.#enforce(repeats.claim(this)) ?? this.#markSent();
  }

  #markSent(): Decision {
    this.#stage = "sent";
    return "admitted";
  }

  /** Refuses the call and ends it. An objection with a waiver is only recorded, if it is the first such. */
  #enforce(found: Objection | undefined, action: GateAction = "refuse"): Denial | undefined {
    if (!found) return undefined;
    const { attributes } = this.span;
    const waiver = found.waiver ?? (this.gate.config.settings.shadow ? "shadow" : undefined);
    if (!waiver || !attributes.has("spanward.gate.waiver")) describeAction(attributes, action, { ...found, waiver });
    if (waiver) return undefined;
    this.#end(undefined);
    return denialOf("refuse", found, this.run.traceId);
  }

  #judge(call: Call, layer: LayerVerdict): Handling {
    const { gate } = this;
    const { attributes } = this.span;
    describeEnding(attributes, call, layer);
    gate.retries.note(this, layer);
    gate.repeats.settle(this, layer, this.#repeatsUncertain);
    const flows = gate.config.judgesFlows ? this.flows.incoming() : [];
    const context = { ...this.ruleContext(layer), flows, findings: this.flows.findingNames() };
    const { calibration, block, opinions } = gate.judge.judge(this.run, call, context);
    const { tier, rule } = calibration;
    writeGateCalibration(attributes, calibration);
    this.opinions.push(...opinions);
    if (gate.reviewer && tier !== "unscored" && (tier === "review" || Math.random() < gate.reviewer.settings.sample)) {
      gate.reviewer.askInBackground(this, "after", { result: call.result ?? null, tier, rule: rule ?? null });
    }
    if (block) describeAction(attributes, block.action, { reason: "block", rule, waiver: block.waiver });
    else if (tier === "review" && !attributes.has("spanward.gate.waiver")) describeAction(attributes, "flag");
    const withheld = block && actOnBlock(this, calibration, block);
    if (withheld) return { withheld };
    return gate.config.settings.shadow || tier === "proceed" || tier === "unscored" ? {} : { flag: { tier, rule } };
  }

  #end(reply: Reply | undefined, layer?: LayerVerdict, endMs = this.gate.clock()): void {
    const { gate } = this;
    const isPause = this.span.attributes.get("spanward.gate.ending") === "waiting";
    this.#stage = "ended";
    if (gate.state.isFailing) this.span.attributes.set("spanward.gate.state_failed", true);
    endSpan(this.span, reply, endMs);
    gate.export(this.span, reply, this.credentials, this.call.arguments);
    // The client sends a paused call again, and its opinions count then.
    if (!isPause) gate.saveOpinions(this.span, this.opinions, layer && labelOf(layer));
  }
}
