import type { Span } from "../../base/model/span.ts";
import { CALL_EVENT } from "./judged-calls.ts";

const VERDICT_KEY =
  /^spanward\.(?:(?:call|layer|error|change|outcome|calibration|tool)\.|(?:next_action|retry_owner|required_scope|side_effect)$)/;

/** A file may be processed twice, and a sender may write anything. Only what is judged now may stand. */
export function removeVerdicts(span: Span): void {
  for (const key of span.attributes.keys()) {
    if (key.startsWith("spanward.") && VERDICT_KEY.test(key)) span.attributes.delete(key);
  }
  if (span.events.some(({ name }) => name === CALL_EVENT)) {
    span.events = span.events.filter(({ name }) => name !== CALL_EVENT);
  }
}
