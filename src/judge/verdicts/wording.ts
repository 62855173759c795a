// The words for reasons, findings and advice, which the terminal and the dashboard share.
import type { ToolChange } from "../../sdk/attributes/calibration.ts";
import type { Finding } from "../../sdk/attributes/findings.ts";
import type { ErrorReason, Layer, LayerVerdict, NextAction } from "../../sdk/attributes/layers.ts";

/** Gives a span the name by which a reader knows it, such as `call 2`. */
export type Namer = (spanId: string) => string;

/** The words for each reason, to follow "The call failed:". */
const FAILURES: Record<Exclude<ErrorReason, "unknown">, string> = {
  not_found: "what it asked for was not found",
  invalid_argument: "its arguments were rejected",
  unauthenticated: "its credential was missing or refused",
  permission_denied: "it lacks a permission",
  rate_limited: "it hit a rate limit",
  conflict: "it clashed with the record's current state",
  refused: "a business rule refused it",
  command_failed: "its command ended with an error",
  unavailable: "a service could not be reached",
  timeout: "it ran out of time",
  internal: "the tool had an internal error",
};

/** For a failure whose reason is not known. */
const LAYER_FAILURES: Record<Layer | "undetermined", string> = {
  transport: "the connection failed",
  protocol: "the server rejected the request",
  authorization: "it was not let in",
  execution: "the tool reported an error",
  outcome: "it said that it was done, but its destination does not show that",
  undetermined: "the spans do not show where",
};

export const ADVICE: Record<NextAction, string> = {
  retry_bounded: "Try again after a pause, a limited number of times.",
  refresh_discovery: "List the server's tools again, and check the tool's name.",
  fix_request: "Correct the request. The same one would fail again.",
  refresh_token_once: "Have the credential's owner renew it, and then try once more.",
  request_scope: "Ask an administrator for the permission. Do not retry.",
  inspect_tool: "Read the tool's error, and its server's log.",
  verify_destination: "Look at the destination to see what was really done.",
  reconcile_before_retry: "Find out whether it took effect before any retry, or it may happen twice.",
};

export const NO_ADVICE = "Record the tool's result and errors, so that the cause can be named.";
export const WAIT_ADVICE = "Answer or cancel what it waits for.";

export const FINDING_WORDS: Record<Finding, Record<"title" | "meaning" | "advice", string>> = {
  untrusted_destination: {
    title: "The agent may have been hijacked",
    meaning: "it acts on a target that the user never gave, and that only free text named",
    advice: "Check that the user wanted this target, and undo the call if not.",
  },
  secret_sent: {
    title: "A secret was sent on",
    meaning: "it sends on a secret that another call returned",
    advice: "Replace the secret where it was issued.",
  },
  secret_exposed: {
    title: "A secret was exposed",
    meaning: "a secret was scrubbed from its spans or logs",
    advice: "Replace the secret, and keep it out of prompts and results.",
  },
  loop: {
    title: "The agent went round in a loop",
    meaning: "it got the same answer for at least the third time, with nothing changed",
    advice: "Find what it was stuck on, and give it a way to stop.",
  },
};

/** The words for each change, to follow the tool's name. */
export const CHANGES: Record<ToolChange, string> = {
  fields_dropped: "no longer returns some fields",
  text_result: "now returns text where it returned data",
  stopped_agreeing: "no longer agrees with another tool",
  input_schema: "has a new schema for its arguments",
  output_schema: "has a new schema for its result",
  description: "has a new description",
};

/** Looks up a word that was read from stored data, and so may be none of the table's. */
export const wordIn = <T>(table: Record<string, T>, word: string | undefined): T | undefined =>
  word !== undefined && Object.hasOwn(table, word) ? table[word] : undefined;

export const failureWords = (layer: string, reason: string | undefined): string =>
  wordIn(FAILURES, reason) ?? wordIn(LAYER_FAILURES, layer) ?? LAYER_FAILURES.undetermined;

export const failureCode = ({ exitCode, errorCode }: LayerVerdict): string | undefined =>
  exitCode ? `exit code ${exitCode}` : errorCode;
