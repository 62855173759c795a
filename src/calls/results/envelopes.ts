import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { solePart } from "../dialects/arguments.ts";
import { asText, firstOf, hasOnly } from "../dialects/embedded.ts";
import { readData } from "./read-data.ts";

/**
 * What an envelope says of its payload. `ok` and `tool_error` come from MCP, and `thrown` and `error_result` from a
 * framework. `flag_lost` is MCP content whose envelope, and so its `isError`, was not recorded.
 */
export type Flag = "ok" | "tool_error" | "error_result" | "thrown" | "waiting" | "declined" | "flag_lost";

export interface Unwrapped {
  value: Json | undefined;
  flag?: Flag;
  server?: string;
  /** The tool that gave it. */
  name?: string;
  /** A JSON-RPC error's code. */
  rpcCode?: string;
}

type Envelope = (object: JsonObject) => Unwrapped | undefined;

const MAX_ENVELOPES = 12;
const BLOCK_TYPES = new Set(["text", "input_text", "output_text", "image", "audio", "resource", "resource_link"]);
const MCP_KEYS = ["content", "structuredContent", "structured_content", "_meta", "meta", "resultType", "result_type"];
const TEXT_BLOCK_KEYS = ["type", "text", "annotations", "meta", "_meta", "id", "structuredContent"];
const TYPED_OUTPUTS = new Map<Json | undefined, Flag | undefined>([
  ["json", undefined],
  ["text", undefined],
  ["content", undefined],
  ["error-text", "thrown"],
  ["error-json", "thrown"],
  ["execution-denied", "declined"],
]);

function isBlock(value: Json): value is JsonObject {
  if (!isJsonObject(value)) return false;
  if (value.type === undefined) return hasOnly(value, ["text", "json"]) && ("text" in value || "json" in value);
  if (typeof value.type !== "string" || !BLOCK_TYPES.has(value.type)) return false;
  if (typeof value.text === "string") return hasOnly(value, TEXT_BLOCK_KEYS);
  return "mimeType" in value || "resource" in value || "uri" in value;
}

const isBlockList = (value: Json | undefined): value is JsonObject[] => Array.isArray(value) && value.every(isBlock);

function valueOfBlocks(blocks: JsonObject[]): Json {
  const values = blocks.map((block) => firstOf(block, ["json", "text"]) ?? block);
  return values.length === 1 ? (values[0] ?? null) : values.map(readData);
}

function besideFlag({ isError: _flag, is_error: _snakeCaseFlag, ...rest }: JsonObject): Json | undefined {
  return hasOnly(rest, ["text"]) ? rest.text : rest;
}

/** Whether structured content is just the text under one key, as servers send it to satisfy an output schema. */
function onlyWraps(structured: Json | undefined, text: Json | undefined): boolean {
  const values = isJsonObject(structured) ? Object.values(structured) : [];
  return values.length === 1 && typeof text === "string" && values[0] === text;
}

const mcpResult: Envelope = (object) => {
  const mayBeSnakeCase = "content" in object || "result" in object || hasOnly(object, ["is_error", "text"]);
  const written = object.isError ?? (mayBeSnakeCase ? object.is_error : undefined);
  const isError = written === "true" || written === "false" ? written === "true" : written;
  const { content } = object;
  if (typeof isError !== "boolean" && !(isBlockList(content) && hasOnly(object, MCP_KEYS))) return undefined;
  const blocks = isBlockList(content) ? valueOfBlocks(content) : content;
  const structured = firstOf(object, ["structuredContent", "structured_content"]);
  const isText = isError || onlyWraps(structured, blocks);
  const value = (isText ? (blocks ?? structured) : (structured ?? blocks)) ?? object.result ?? besideFlag(object);
  const meta = firstOf(object, ["_meta", "meta"]);
  const info = isJsonObject(meta) ? meta["io.modelcontextprotocol/serverInfo"] : undefined;
  return { value, flag: isError ? "tool_error" : "ok", server: isJsonObject(info) ? asText(info.name) : undefined };
};

const mcpUnfinished: Envelope = (object) => {
  const type = object.resultType ?? object.result_type;
  const isLegacyTask = isJsonObject(object.task) && "taskId" in object.task && hasOnly(object, ["task", "_meta"]);
  return type === "input_required" || type === "task" || isLegacyTask ? { value: object, flag: "waiting" } : undefined;
};

const jsonRpcResponse: Envelope = ({ jsonrpc, result, error }) => {
  if (jsonrpc !== "2.0") return undefined;
  if (!isJsonObject(error) || typeof error.code !== "number") return { value: result };
  return { value: error.message, flag: "thrown", rpcCode: String(error.code) };
};

/** The error of a JSON-RPC response, with or without the key that it stood under. */
const jsonRpcError: Envelope = (object) => {
  const error = isJsonObject(object.error) && hasOnly(object, ["error", "id"]) ? object.error : object;
  const { code, message } = error;
  const isReserved = typeof code === "number" && code >= -32768 && code <= -32000;
  return isReserved && hasOnly(error, ["code", "message", "data"])
    ? { value: message, flag: "thrown", rpcCode: String(code) }
    : undefined;
};

/** The Vercel AI SDK's `{type, value}`. */
const typedOutput: Envelope = (object) =>
  TYPED_OUTPUTS.has(object.type) && hasOnly(object, ["type", "value", "reason", "providerOptions"])
    ? { value: object.value, flag: TYPED_OUTPUTS.get(object.type) }
    : undefined;

/** LangChain's ToolMessage, bare or serialized, and Bedrock's tool result. */
const toolMessage: Envelope = (object) => {
  if (object.lc !== undefined && isJsonObject(object.kwargs)) return { value: object.kwargs };
  if (object.type === "tool" && isJsonObject(object.data)) return { value: object.data };
  if (!("content" in object) || !("tool_call_id" in object || "toolUseId" in object)) return undefined;
  return {
    value: object.content,
    name: asText(object.name),
    flag: object.status === "error" ? "error_result" : undefined,
  };
};

/** One field that holds the whole result, beside fields that only the wrapper would add. */
const WRAPPERS: readonly (readonly [payload: string, ...beside: string[]])[] = [
  ["result"],
  ["output", "kwargs"],
  ["outputs", "kwargs"],
  ["root"],
];

const wrapper: Envelope = (object) => {
  const keys = WRAPPERS.find((row) => row[0] in object && hasOnly(object, row));
  return keys && { value: object[keys[0]] };
};

const bareBlock: Envelope = (object) =>
  object.type !== undefined && typeof object.text === "string" && isBlock(object)
    ? { value: object.structuredContent ?? object.text, flag: "flag_lost" }
    : undefined;

const ENVELOPES = [
  mcpUnfinished,
  jsonRpcResponse,
  jsonRpcError,
  mcpResult,
  typedOutput,
  toolMessage,
  wrapper,
  bareBlock,
];

const CUT_RESULT =
  /^(?:\{\s*"(?:isError"\s*:\s*(true|false)|content"\s*:\s*\[|_?meta"\s*:\s*null)|\w*ToolResult\(|meta=\S)/;
const LAST_FLAG = /\bis_?error=(True|False)\b[^[\]]{0,64}$/i;

/** An MCP result that could not be parsed, mostly because a length limit cut it off. */
function unparsedResult(text: string): Unwrapped | undefined {
  const opening = CUT_RESULT.exec(text);
  if (!opening) return undefined;
  const isError = (opening[1] ?? LAST_FLAG.exec(text.slice(-128))?.[1])?.toLowerCase();
  return { value: text, flag: isError === undefined ? "flag_lost" : isError === "true" ? "tool_error" : "ok" };
}

/** Takes off one envelope. Undefined where there is none. */
function peel(value: Json, insideMcp: boolean): Unwrapped | undefined {
  // What an MCP result holds is the tool's own data, but for a bare value's wrapper and the result that a proxy relays.
  if (insideMcp) {
    if (!isJsonObject(value)) return undefined;
    return isBlockList(value.content) ? mcpResult(value) : hasOnly(value, ["result"]) ? wrapper(value) : undefined;
  }
  if (typeof value === "string") return unparsedResult(value);
  if (Array.isArray(value)) {
    const part = solePart(value, "tool_call_response");
    if (part) return { value: firstOf(part, ["response", "result"]) };
    return value.length > 0 && isBlockList(value) ? { value: valueOfBlocks(value), flag: "flag_lost" } : undefined;
  }
  if (!isJsonObject(value)) return undefined;
  for (const envelope of ENVELOPES) {
    const inner = envelope(value);
    if (inner) return inner;
  }
  return undefined;
}

/** Takes MCP and framework envelopes off a result, and reads its text as data. */
export function unwrapResult(result: Json): Unwrapped {
  const unwrapped: Unwrapped = { value: result };
  for (let depth = 0; depth < MAX_ENVELOPES && unwrapped.value !== undefined; depth++) {
    const { value: before, flag } = unwrapped;
    const value = readData(before);
    unwrapped.value = value;
    if (typeof value === "string" && value !== before) continue;
    const inner = peel(value, flag === "ok" || flag === "tool_error" || flag === "waiting");
    if (!inner) break;
    unwrapped.value = inner.value;
    unwrapped.server ??= inner.server;
    unwrapped.name ??= inner.name;
    unwrapped.rpcCode ??= inner.rpcCode;
    const isOpen = flag === undefined || flag === "flag_lost";
    if (inner.flag && (isOpen || inner.flag === "tool_error")) unwrapped.flag = inner.flag;
  }
  return unwrapped;
}
