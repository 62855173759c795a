import { endOfJsonString, isJsonObject, stringifyJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { walkJson } from "../../base/json/walk.ts";
import type { Oversized } from "./bounded-buffer.ts";
import { foldCase } from "../spelling.ts";

/** Keys of `_meta`. */
export const META = {
  protocolVersion: "io.modelcontextprotocol/protocolVersion",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  clientCapabilities: "io.modelcontextprotocol/clientCapabilities",
  serverInfo: "io.modelcontextprotocol/serverInfo",
} as const;
export const [PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, INTERNAL_ERROR] = [-32700, -32600, -32602, -32603];

export type Id = string | number | bigint;

export const isId = (id: Json | undefined): id is Id =>
  typeof id === "number" || typeof id === "string" || typeof id === "bigint";
export const objectAt = (object: JsonObject, key: string): JsonObject => {
  const value = object[key];
  return isJsonObject(value) ? value : {};
};

export const errorMessage = (id: Id | undefined, code: number, problem: string): string =>
  stringifyJson({ jsonrpc: "2.0", id: id ?? null, error: { code, message: `spanward gate: ${problem}` } });

export const resultMessage = (id: Id, result: JsonObject): string => stringifyJson({ jsonrpc: "2.0", id, result });

/** An error result, which clients of every revision accept whatever output schema the tool has. */
export const denialResult = (text: string): JsonObject => ({
  resultType: "complete",
  isError: true,
  content: [{ type: "text", text }],
});

/** Outside the codes that JSON-RPC and MCP reserve. */
const REFUSED = 403;

/** A legacy client that asked for a task accepts only a task or an error. */
export const denialMessage = (id: Id, text: string, { task }: JsonObject): string =>
  isJsonObject(task)
    ? stringifyJson({ jsonrpc: "2.0", id, error: { code: REFUSED, message: text } })
    : resultMessage(id, denialResult(text));

const ID = String.raw`"id"\s*:\s*(-?(?:0|[1-9]\d{0,14})|"[^"\\\0-\x1f]{0,128}")\s*`;
const SIMPLE_MEMBER = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`;
const ID_FIRST = new RegExp(String.raw`^\s*\{\s*(?:${SIMPLE_MEMBER},\s*){0,2}${ID}[,}]`);
const ID_LAST = new RegExp(String.raw`,\s*${ID}(?:,\s*${SIMPLE_MEMBER}){0,2}\}\s*$`);

/** The id of a message that cannot be read whole. Libraries write it before or after the payload. */
export function salvageId(message: string | Oversized): Id | undefined {
  const { head, tail } =
    typeof message === "string" ? { head: message.slice(0, 512), tail: message.slice(-512) } : message;
  const written = (ID_FIRST.exec(head) ?? ID_LAST.exec(tail))?.[1];
  return written === undefined ? undefined : (JSON.parse(written) as Id);
}

interface Member {
  readonly key: string;
  /** From the key's opening quote to the comma or brace after the value. */
  readonly start: number;
  readonly valueStart: number;
  readonly end: number;
}

/** The members of the object that opens at `open`, in valid JSON. */
function membersAt(text: string, open: number): Member[] {
  const members: Member[] = [];
  const token = /["{}[\],]/g;
  token.lastIndex = open + 1;
  let current: Omit<Member, "end"> | undefined;
  for (let depth = 1; depth > 0 && token.test(text);) {
    const at = token.lastIndex - 1;
    const character = text[at];
    if (character === '"') {
      const end = (token.lastIndex = endOfJsonString(text, at));
      current ??= { key: JSON.parse(text.slice(at, end)) as string, start: at, valueStart: text.indexOf(":", end) + 1 };
    } else if (character !== ",") {
      depth += character === "{" || character === "[" ? 1 : -1;
    }
    if (current && (depth === 0 || (depth === 1 && character === ","))) {
      members.push({ ...current, end: at });
      current = undefined;
    }
  }
  return members;
}

/**
 * Sets one member of a message to the JSON in `value`, or removes it. All other text stays as it was sent: parsing and
 * printing would turn 1.0 into 1, and round long decimals.
 */
export function withMember(text: string, path: readonly string[], value: string | undefined, from = 0): string {
  const [key, ...rest] = path;
  const open = text.indexOf("{", from);
  const members = membersAt(text, open);
  const index = members.findLastIndex((member) => member.key === key);
  const found = members[index];
  if (found && rest.length > 0 && text.slice(found.valueStart, found.end).trimStart().startsWith("{")) {
    return withMember(text, rest, value, found.valueStart);
  }
  if (value === undefined) {
    if (!found || rest.length > 0) return text;
    const [before, after] = [members[index - 1], members[index + 1]];
    return text.slice(0, before?.end ?? found.start) + text.slice(before ? found.end : (after?.start ?? found.end));
  }
  const nested = rest.reduceRight((inner, name) => `{${JSON.stringify(name)}:${inner}}`, value);
  if (found) return text.slice(0, found.valueStart) + nested + text.slice(found.end);
  const end = members.at(-1)?.end ?? open + 1;
  return `${text.slice(0, end)}${members.length > 0 ? "," : ""}${JSON.stringify(key)}:${nested}${text.slice(end)}`;
}

function countKeys(value: Json): number {
  let keys = 0;
  walkJson(value, ({ parent, index }) => {
    if (parent && index === undefined) keys++;
  });
  return keys;
}

/** Of two equal keys, some readers keep the first, some the last, and Go's merges them. `parsed` is the value of `text`. */
export function hasRepeatedKeys(text: string, parsed: Json): boolean {
  let written = 0;
  // Outside a string, a colon can only follow a key.
  for (let at = 0; at < text.length; at++) {
    if (text[at] === '"') at = endOfJsonString(text, at) - 1;
    else if (text[at] === ":") written++;
  }
  return written !== countKeys(parsed);
}

/** Go's JSON reader ignores the case of keys, so with both `name` and `Name` a server could run another tool. */
export function hasAmbiguousKeys(object: JsonObject, known: readonly string[]): boolean {
  for (const key in object) if (!known.includes(key) && known.includes(foldCase(key))) return true;
  return false;
}
