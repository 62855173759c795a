// What a call may have done to the records that other calls read.
import { findJson, walkJson } from "../../base/json/walk.ts";
import type { Call } from "../../calls/model/call.ts";
import type { ToolProfile } from "../../calls/profile/profile.ts";
import type { LayerVerdict } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { comparableId } from "./comparable.ts";

const MAX_TARGETS = 256;
const SQL_WRITE = /^\s*(?:update\s+\S+\s+set|insert\s+into|delete\s+from|(?:drop|alter|truncate)\s+table)\b/i;

/** `write` is declared or was seen, `likely_write` is a guess, and `unknown` has not even that. */
export type Effect = "read" | "unknown" | "likely_write" | "write";

/** Whether the call ended with an answer, and not with an error or a pause. */
export const isAnswered = (call: Call, { failed, state }: LayerVerdict): boolean =>
  failed === undefined && state !== "waiting" && state !== "cancelled" && call.ending !== "unanswered";

export const isWrite = (effect: Effect): boolean => effect === "write" || effect === "likely_write";

const holdsSqlWrite = (call: Call): boolean =>
  findJson(call.arguments, ({ value }) => typeof value === "string" && SQL_WRITE.test(value)) !== undefined;

export function effectOf(call: Call, contract: ToolContract, { writes }: ToolProfile, layer: LayerVerdict): Effect {
  if (layer.sideEffect === "none") return "read";
  if (layer.sideEffect === "committed" || layer.sideEffect === "partial") return "write";
  if (writes?.basis === "declared") return writes.value ? "write" : "read";
  if (holdsSqlWrite(call)) return "likely_write";
  // A contract or a hint that lists the result's fields, and declares no write, describes a reader.
  if ((call.hints.fieldsRequested ?? contract.fields)?.length) return "read";
  if (writes === undefined) return "unknown";
  return writes.value ? "likely_write" : "read";
}

/** The values and words in the arguments, any of which may be a record's id. Undefined if it may write any record. */
export function writeTargetsOf(call: Call, contract: ToolContract, profile: ToolProfile): Set<string> | undefined {
  const targets = new Set<string>();
  let namesRecord = contract.writes === "send";
  walkJson(call.arguments, ({ key, value }) => {
    if (typeof value === "object") return undefined;
    namesRecord ||= profile.isId(key);
    const words = typeof value === "string" ? value.split(/[\s"'`,;=()/]+/, MAX_TARGETS + 1) : [];
    for (const word of [value, ...words]) targets.add(comparableId(word) ?? "");
    return targets.size > MAX_TARGETS ? "stop" : undefined;
  });
  return namesRecord && targets.size <= MAX_TARGETS && !holdsSqlWrite(call) ? targets : undefined;
}
