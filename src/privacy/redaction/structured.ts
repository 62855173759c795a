import { jsonToValue, parseJson, stringifyJson, valueToJson, type Json } from "../../base/json/json.ts";
import { truncateJson } from "../../base/json/truncate.ts";
import { mapJson } from "../../base/json/walk.ts";
import type { Value } from "../../base/model/common.ts";
import { fitsBytes, truncateText } from "../../base/text/truncate.ts";
import { unwrapArguments } from "../../calls/dialects/arguments.ts";
import { parseEmbedded } from "../../calls/dialects/embedded.ts";
import { unwrapResult, type Flag } from "../../calls/results/envelopes.ts";
import type { ContentKind } from "../../sdk/attributes/redaction.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import { embeddedJson } from "./embedded-json.ts";
import { parsePath } from "./keep-paths.ts";
import { normalizeMessage } from "./messages.ts";
import { payloadShaper } from "./payload-shape.ts";
import type { Pseudonyms } from "./pseudonyms.ts";
import type { Hash } from "./words.ts";

/** What tier `structured` leaves of a piece of content. */
export type Reduce = (value: Value, kind: ContentKind, tool: string | undefined) => Value;

const ERROR_FLAGS = new Set<Flag>(["tool_error", "error_result", "thrown"]);

/** With JSON inside strings written out in place, so that a cut falls between its fields and not inside its text. */
const unquoted = (json: Json): Json =>
  mapJson(json, (value) => (typeof value === "string" ? (embeddedJson(value) ?? value) : value));

function toText(json: Json, maxBytes: number): string {
  const text = stringifyJson(json);
  return fitsBytes(text, maxBytes) ? text : truncateJson(stringifyJson(unquoted(json)), maxBytes);
}

export function createReduce(hash: Hash, pseudonyms: Pseudonyms, tools: ToolContracts, maxBytes: number): Reduce {
  const shape = payloadShaper(hash, pseudonyms);
  const keptOf = (kind: ContentKind, tool: string | undefined): string[][] => {
    const paths = tool !== undefined && (kind === "arguments" || kind === "result") && tools.for(tool).keep?.[kind];
    return (paths || []).map(parsePath).filter((keys) => keys !== undefined);
  };

  /** A tool's payloads lose their envelopes, so that kept paths mean what `fields` and `entity` mean in a contract. */
  const shapeOf = (payload: Json, kind: ContentKind, tool: string | undefined): Json => {
    const keep = keptOf(kind, tool);
    if (kind === "arguments") return shape(unwrapArguments(payload).arguments, keep);
    if (kind !== "result") return shape(payload, keep);
    const { value = null, flag } = unwrapResult(payload);
    if (flag === undefined || !ERROR_FLAGS.has(flag)) return shape(value, keep);
    return { isError: true, content: typeof value === "string" ? normalizeMessage(value) : shape(value, keep) };
  };

  return (value, kind, tool) => {
    if (typeof value !== "string") {
      return jsonToValue(parseJson(toText(shapeOf(valueToJson(value), kind, tool), maxBytes)) ?? null);
    }
    if (kind === "error") return normalizeMessage(value);
    const payload = parseEmbedded(value);
    if (payload !== value) return toText(shapeOf(payload, kind, tool), maxBytes);
    if (kind === "body") return normalizeMessage(value);
    return truncateText(shape(value, keptOf(kind, tool)) as string, maxBytes);
  };
}
