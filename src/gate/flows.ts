import { LRUCache } from "lru-cache";
import type { Json } from "../base/json/json.ts";
import { errorCode } from "../base/util/errors.ts";
import type { Call } from "../calls/model/call.ts";
import { findingsBefore } from "../judge/findings/before-call.ts";
import type { CallFinding } from "../judge/findings/finding.ts";
import { valuesOf } from "../judge/flow/call-values.ts";
import { fingerprinter, type Fingerprinter } from "../judge/flow/fingerprint.ts";
import type { Flow } from "../judge/flow/flow.ts";
import { incomingFlows } from "../judge/flow/incoming.ts";
import { KnownValues, type CallValues } from "../judge/flow/known-values.ts";
import { leavesOf, MAX_PAYLOAD_LENGTH } from "../judge/flow/leaves.ts";
import type { RunValues } from "../judge/flow/run-values.ts";
import { UserWords } from "../judge/flow/user-words.ts";
import type { Gate } from "./gate.ts";
import type { Objection } from "./objection.ts";
import { STDIO_FLOW_ID, type GateRun } from "./runs.ts";
import { Replicas } from "./state/replicas.ts";
import type { Gap } from "./state/run-log.ts";

const MAX_RUNS_WITH_WORDS = 4096;
/** Two gates' clocks may differ by a few milliseconds, and whatever is in the log did end before this call. */
const CLOCK_SKEW_MS = 10;

const CAUSES: Record<Gap, string> = {
  overflowed: "the gates' memory is full, and earlier results were pushed out",
  too_large: "an earlier result was too large to read whole",
  failed: "the gates' shared state has failed",
};

const isCutShort = (payload: Json | undefined): boolean =>
  leavesOf(payload).reduce((length, { text }) => length + text.length + 1, 0) >= MAX_PAYLOAD_LENGTH;

const countOf = ({ sent, returned }: CallValues): number =>
  returned.reduce((count, { values }) => count + values.length, sent.length);

function once<Result>(work: () => Result): () => Result {
  let result: Result | undefined;
  return () => (result ??= work());
}

/** The values that the calls of all gates have held, and the user's words, by run. */
export class GateFlows {
  readonly known: Replicas<CallValues, KnownValues>;
  readonly #gate: Gate;
  readonly #fingerprint: Fingerprinter;
  readonly #userWords = new LRUCache<string, UserWords>({ max: MAX_RUNS_WITH_WORDS });
  #hasWarned = false;

  constructor(gate: Gate) {
    this.#gate = gate;
    this.#fingerprint = fingerprinter(gate.hash);
    this.known = new Replicas(gate.state.values, {
      clock: gate.clock,
      rememberMs: gate.config.settings.remember,
      create: () => new KnownValues(),
      replay: (known, values) => known.add(values),
    });
  }

  addUserMessage(run: GateRun, text: string): void {
    const words = this.#wordsOf(run);
    for (const form of new Set([text, this.#gate.scrub(text, [])])) words.add(form, this.#gate.clock());
    this.#userWords.set(run.flowId, words);
  }

  valuesOf(run: GateRun): RunValues {
    const { hash, config, state } = this.#gate;
    // Most calls look nothing up, and then this process need not hold the run's values.
    const known = once(() => this.known.read(run.flowId));
    const hasForgotten = once(() => state.values.hasForgotten(run.flowId));
    return { hash, tools: config.tools, user: this.#wordsOf(run), known, hasForgotten, fingerprint: this.#fingerprint };
  }

  warnIfUnshared({ window, flowId }: GateRun): void {
    if (!window || flowId === STDIO_FLOW_ID || this.#hasWarned) return;
    this.#hasWarned = true;
    this.#gate.logger.warn("a call has no traceparent, so rules on flows see only this gate's results");
  }

  #wordsOf({ flowId }: GateRun): UserWords {
    return this.#userWords.get(flowId) ?? new UserWords(this.#fingerprint, []);
  }
}

/** What earlier results have to do with one call. Each part is worked out when it is first asked for. */
export class CallFlows {
  readonly #gate: Gate;
  readonly #call: Call;
  readonly #run: GateRun;
  readonly #values: RunValues;
  readonly #scrubbedArguments: () => Json;
  #incoming: readonly Flow[] | undefined;
  #findings: readonly CallFinding[] | undefined;

  constructor(gate: Gate, call: Call, run: GateRun, credentials: readonly string[]) {
    this.#gate = gate;
    this.#call = { ...call, startMs: call.startMs + CLOCK_SKEW_MS };
    this.#run = run;
    this.#values = gate.flows.valuesOf(run);
    this.#scrubbedArguments = once(() => gate.scrubJson(call.arguments ?? null, credentials));
  }

  incoming(): readonly Flow[] {
    this.#gate.flows.warnIfUnshared(this.#run);
    return (this.#incoming ??= incomingFlows(this.#call, this.#values));
  }

  findings(): readonly CallFinding[] {
    return (this.#findings ??= findingsBefore({ ...this.#call, arguments: this.#scrubbedArguments() }, this.#values));
  }

  findingNames(): CallFinding["name"][] {
    return this.findings().map(({ name }) => name);
  }

  /** Why the flows and findings may be incomplete, if they may. */
  gap(): Objection | undefined {
    const { state, config } = this.#gate;
    const { flowId } = this.#run;
    const because = (cause: string, remedy: string): Objection => {
      const concern = `It is not known where its arguments came from: ${cause}.`;
      return { reason: "memory_incomplete", concern, advice: `${concern} A policy depends on that. ${remedy}` };
    };
    const accept = (what: string): string =>
      `Tell the user, who can accept that with ${this.#gate.releaseCommand(what)}.`;
    if (isCutShort(this.#call.arguments))
      return because("they are too large to read whole", "Send less, or tell the user.");
    const gap = state.values.gapIn(flowId);
    if (state.isFailing) return because(CAUSES.failed, "Tell the user, who will find the cause in the gate's log.");
    if (state.hasLost("calls", config.settings.remember))
      return because("the gates' memory was damaged", accept("--all"));
    return gap && because(CAUSES[gap], accept(flowId));
  }

  /** Stores the ended call's values. Do so before its reply leaves, so that the next call finds them at any gate. */
  remember(ended: Call, credentials: readonly string[]): void {
    const gate = this.#gate;
    const { flowId } = this.#run;
    const noteGap = (gap: Gap): void =>
      gate.state.values.noteGap(flowId, gap, ended.endMs + gate.config.settings.remember);
    try {
      const { arguments: sent = null, result = null } = ended;
      const scrubbed = { ...ended, arguments: this.#scrubbedArguments(), result: gate.scrubJson(result, credentials) };
      // Flows follow a secret by its own text, and findings by its marker, so both forms are stored.
      const hasSecret = scrubbed.arguments !== sent || scrubbed.result !== result;
      for (const form of hasSecret ? [ended, scrubbed] : [ended]) {
        const values = valuesOf(form, gate.flows.valuesOf(this.#run));
        if (countOf(values) > 0) gate.flows.known.append(flowId, values, countOf(values));
      }
      if (isCutShort(result)) noteGap("too_large");
    } catch (error) {
      gate.logger.error("a result's values could not be remembered", { code: errorCode(error) });
      noteGap("failed");
    }
  }
}
