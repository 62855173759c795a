import type { Json } from "../../base/json/json.ts";
import type { Span } from "../../base/model/span.ts";
import type { TracedCall } from "./call.ts";
import { errorsOf } from "./facts.ts";

/** What a call held before `redact`, in any dialect. */
export interface CallContent {
  readonly arguments: Json | undefined;
  readonly result: Json | undefined;
  /** Its error messages, the most telling first. */
  readonly errors: readonly string[];
}

/** `evidence` is the span that showed the call's failure, which need not be one of its own. */
export function contentOf(call: TracedCall, evidence: Span | undefined): CallContent {
  const spans = evidence ? [evidence, ...call.members] : call.members;
  const errors = new Set(spans.flatMap((span) => errorsOf(span).messages.toReversed()));
  return { arguments: call.arguments, result: call.result, errors: [...errors] };
}
