import { LRUCache } from "lru-cache";
import type { Json } from "../base/json/json.ts";
import { errorCode } from "../base/util/errors.ts";
import type { Call } from "../calls/model/call.ts";
import { findingsBefore } from "../judge/findings/before-call.ts";
import { valuesOf } from "../judge/flow/call-values.ts";
import { fingerprinter, type Fingerprinter } from "../judge/flow/fingerprint.ts";
import { incomingFlows } from "../judge/flow/incoming.ts";
import { KnownValues, type CallValues } from "../judge/flow/known-values.ts";
import { leavesOf, MAX_PAYLOAD_LENGTH } from "../judge/flow/leaves.ts";
import type { FlowOptions, RunValues } from "../judge/flow/run-values.ts";
import { UserWords } from "../judge/flow/user-words.ts";
import type { Clock, Logger } from "../sdk/components/context.ts";
import type { CallFlows, Objection } from "./proposal.ts";
import { STDIO_FLOW_ID, type Run } from "./runs.ts";
import { Replicas } from "./state/replicas.ts";
import type { Gap } from "./state/run-log.ts";
import type { GateState } from "./state/state.ts";

interface FlowsOptions extends FlowOptions {
  readonly state: GateState;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly rememberMs: number;
  readonly releaseCommand: (what: string) => string;
  /** Returns the same value if it holds no secret. */
  readonly scrub: (value: Json, credentials: readonly string[]) => Json;
}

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

/** Follows values from the results of all gates into the calls of this one. */
export class Flows {
  readonly #options: FlowsOptions;
  readonly #fingerprint: Fingerprinter;
  readonly #known: Replicas<CallValues, KnownValues>;
  readonly #userWords = new LRUCache<string, UserWords>({ max: MAX_RUNS_WITH_WORDS });
  #hasWarned = false;

  constructor(options: FlowsOptions) {
    const { state, clock, rememberMs, hash } = options;
    this.#options = options;
    this.#fingerprint = fingerprinter(hash);
    this.#known = new Replicas({
      log: state.values,
      clock,
      rememberMs,
      create: () => new KnownValues(),
      replay: (known, values) => known.add(values),
    });
  }

  addUserMessage({ flowId }: Run, text: string): void {
    const words = this.#userWords.get(flowId) ?? new UserWords(this.#fingerprint, []);
    for (const form of new Set([text, this.#options.scrub(text, [])])) {
      if (typeof form === "string") words.add(form, this.#options.clock());
    }
    this.#userWords.set(flowId, words);
  }

  of(call: Call, run: Run, credentials: readonly string[]): CallFlows {
    const values = this.#valuesOf(run);
    const proposed = { ...call, startMs: call.startMs + CLOCK_SKEW_MS };
    const scrubbed = once(() => this.#options.scrub(call.arguments ?? null, credentials));
    return {
      incoming: once(() => (this.#warnIfAlone(run), incomingFlows(proposed, values))),
      findings: once(() => findingsBefore({ ...proposed, arguments: scrubbed() }, values)),
      gap: () => this.#gapIn(call, run),
      remember: (ended, quotable) => this.#remember(ended, run, scrubbed, quotable),
    };
  }

  #remember(call: Call, run: Run, scrubbedArguments: () => Json, credentials: readonly string[]): void {
    const { state, rememberMs, logger, scrub } = this.#options;
    try {
      const { arguments: sent = null, result = null } = call;
      const scrubbed = { ...call, arguments: scrubbedArguments(), result: scrub(result, credentials) };
      // A secret makes flows as the text that it is, and findings as its marker.
      const hasSecret = scrubbed.arguments !== sent || scrubbed.result !== result;
      for (const form of hasSecret ? [call, scrubbed] : [call]) {
        const values = valuesOf(form, this.#valuesOf(run));
        if (countOf(values) > 0) this.#known.append(run.flowId, values, countOf(values));
      }
      if (isCutShort(result)) state.values.noteGap(run.flowId, "too_large", call.endMs + rememberMs);
    } catch (error) {
      logger.error("a result's values could not be remembered", { code: errorCode(error) });
      state.values.noteGap(run.flowId, "failed", call.endMs + rememberMs);
    }
  }

  #warnIfAlone({ window, flowId }: Run): void {
    if (!window || flowId === STDIO_FLOW_ID || this.#hasWarned) return;
    this.#hasWarned = true;
    this.#options.logger.warn("a call has no traceparent, so rules on flows see only this gate's results");
  }

  #valuesOf({ flowId }: Run): RunValues {
    const { hash, tools, state } = this.#options;
    const user = this.#userWords.get(flowId) ?? new UserWords(this.#fingerprint, []);
    // Most calls look nothing up, and then this process need not hold the run's values.
    const known = once(() => this.#known.read(flowId));
    const hasForgotten = once(() => state.values.hasForgotten(flowId));
    return { hash, tools, user, known, hasForgotten, fingerprint: this.#fingerprint };
  }

  #gapIn(call: Call, { flowId }: Run): Objection | undefined {
    const { state, rememberMs, releaseCommand } = this.#options;
    const because = (cause: string, remedy: string): Objection => {
      const concern = `It is not known where its arguments came from: ${cause}.`;
      return { reason: "memory_incomplete", concern, advice: `${concern} A policy depends on that. ${remedy}` };
    };
    if (isCutShort(call.arguments)) return because("they are too large to read whole", "Send less, or tell the user.");
    const gap = state.values.gapIn(flowId);
    if (state.isFailing) return because(CAUSES.failed, "Tell the user, who will find the cause in the gate's log.");
    if (state.hasLost("calls", rememberMs)) {
      return because(
        "the gates' memory was damaged",
        `Tell the user, who can accept that with ${releaseCommand("--all")}.`,
      );
    }
    return gap && because(CAUSES[gap], `Tell the user, who can accept that with ${releaseCommand(flowId)}.`);
  }
}
