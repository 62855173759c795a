import type { Call } from "../../calls/model/call.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import type { Fingerprinter } from "./fingerprint.ts";
import type { KnownValue, KnownValues, Origin } from "./known-values.ts";
import type { UserWords } from "./user-words.ts";

export interface FlowOptions {
  readonly hash: (text: string) => string;
  readonly tools: ToolContracts;
}

/** What a run has seen so far. Flows and findings are pure functions of this and a call. */
export interface RunValues extends FlowOptions {
  known(): KnownValues;
  readonly user: UserWords;
  readonly fingerprint: Fingerprinter;
  /** Whether values of its earlier results have been dropped, for their age or for room. */
  hasForgotten(): boolean;
  /** The system prompt. A target that it names is not from an outsider. */
  readonly instructions?: readonly string[];
}

/** All that is known of a call before it runs. */
export type ProposedCall = Pick<Call, "id" | "name" | "server" | "hints" | "definition" | "startMs" | "arguments">;

/** SDKs round a span's start to a millisecond, so a call can seem to start just before the one before it ended. */
export const MAX_OVERLAP_MS = 2;

export const serverOf = (call: ProposedCall, { tools }: FlowOptions): string | undefined =>
  tools.for(call.name).server ?? call.server;

/** The origins of a value in the results of the other calls that had ended by then. */
export const originsBefore = (value: KnownValue, call: ProposedCall, atMs = call.startMs): Origin[] =>
  value.origins.filter(
    ({ source }) => source.id !== call.id && source.startMs <= atMs && source.endMs <= atMs + MAX_OVERLAP_MS,
  );

/**
 * The results from which the agent can have learned the value: those before it first put the value into a call. If the
 * run has forgotten results, that first use may have come from one of them, so later results count too.
 */
export function sourcesOf(value: KnownValue, call: ProposedCall, run: RunValues): Origin[] {
  const { firstSentMs = Infinity } = value;
  const atMs = firstSentMs < call.startMs && !run.hasForgotten() ? firstSentMs : call.startMs;
  return originsBefore(value, call, atMs).filter(({ isEcho }) => !isEcho);
}

/** What is known of a normalized text. */
export const lookUp = (text: string, run: RunValues): KnownValue => run.known().get(run.fingerprint(text).value);
