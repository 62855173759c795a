// The changes that the gate makes to messages that it passes on.
import { stringifyJson, type Json } from "../../base/json/json.ts";
import type { Outcome } from "../gated-call.ts";
import { parseTraceparent, traceparentOf, type Parent } from "../spans.ts";
import { refusalResult, withMember } from "./messages.ts";

const FLAG_KEY = "spanward/verdict";

/** `path` leads to the tool's result. */
export function withOutcome(text: string, path: string[], { withheld, flag }: Outcome): string {
  if (withheld) return withMember(text, path, stringifyJson(refusalResult(withheld.text)));
  return flag ? withMember(text, [...path, "_meta", FLAG_KEY], JSON.stringify(flag)) : text;
}

export function withTraceparent(text: string, given: Json | undefined, span: Parent): string {
  const value = `"${traceparentOf(span)}"`;
  const written = typeof given === "string" && parseTraceparent(given) && `"${given}"`;
  const at = written ? text.indexOf(written) : -1;
  // Where the old value stands only once, the message need not be walked.
  if (written && at !== -1 && !text.includes(written, at + 1)) {
    return text.slice(0, at) + value + text.slice(at + written.length);
  }
  return withMember(text, ["params", "_meta", "traceparent"], value);
}
