import {
  isJsonObject,
  isTooLargeToParse,
  MAX_JSON_DEPTH,
  parseJson,
  type Json,
  type JsonObject,
} from "../../base/json/json.ts";
import type { Oversized } from "./bounded-buffer.ts";
import { foldCase } from "../spelling.ts";
import {
  errorMessage,
  hasAmbiguousKeys,
  INVALID_PARAMS,
  INVALID_REQUEST,
  isId,
  objectAt,
  hasRepeatedKeys,
  PARSE_ERROR,
  salvageId,
  type Id,
} from "./messages.ts";

const MAX_TOOL_NAME_LENGTH = 512;

type RpcError = [code: number, problem: string];

/** Finds only the faults that would hide which tool the server will run. Any other is left to the server. */
function faultIn(message: Json): RpcError | undefined {
  if (!isJsonObject(message) || hasAmbiguousKeys(message, ["id", "method", "params"])) {
    return [INVALID_REQUEST, "this is not a JSON-RPC message"];
  }
  if (message.method === undefined && ("result" in message || "error" in message)) return undefined;
  if (typeof message.method !== "string") return [INVALID_REQUEST, "the message has no method"];
  if (foldCase(message.method) !== "tools/call") return undefined;
  if (message.method !== "tools/call") return [INVALID_REQUEST, "the method is spelled tools/call"];
  if (!isId(message.id)) return [INVALID_REQUEST, "tools/call needs an id"];
  const params = objectAt(message, "params");
  const isNamed = typeof params.name === "string" && params.name.length <= MAX_TOOL_NAME_LENGTH;
  if (!isNamed || hasAmbiguousKeys(params, ["name", "arguments"])) return [INVALID_PARAMS, "tools/call needs one name"];
  return isJsonObject(params.arguments ?? {}) ? undefined : [INVALID_PARAMS, "the arguments must be an object"];
}

function faultInBatch(batch: Json[]): RpcError | undefined {
  const isUnsafe = (one: Json): boolean => faultIn(one) !== undefined || (one as JsonObject).method === "tools/call";
  return batch.some(isUnsafe)
    ? [INVALID_REQUEST, "a batch may hold only valid messages, and no tools/call"]
    : undefined;
}

export type ClientMessage =
  | { readonly text: string; readonly message: JsonObject | Json[] }
  | { readonly rejection: string; readonly isOversized: boolean };

/** `isOpen` keeps an error from ending another call that has the same id. */
export function readClientMessage(bytes: Buffer | Oversized, isOpen: (id: Id) => boolean): ClientMessage {
  const reject = (id: Json | undefined, [code, problem]: RpcError): ClientMessage => ({
    rejection: errorMessage(isId(id) && !isOpen(id) ? id : undefined, code, problem),
    isOversized: !Buffer.isBuffer(bytes),
  });
  if (!Buffer.isBuffer(bytes)) {
    return reject(salvageId(bytes), [INVALID_REQUEST, "the message is larger than gate.max_message_size"]);
  }
  const text = bytes.toString().trim();
  const message = parseJson(text);
  if (message === undefined && isTooLargeToParse(text)) {
    return reject(salvageId(text), [PARSE_ERROR, "the message holds too many JSON values to parse"]);
  }
  if (message === undefined) {
    return reject(salvageId(text), [PARSE_ERROR, `the message is not JSON, or is nested over ${MAX_JSON_DEPTH} deep`]);
  }
  let fault = Array.isArray(message) ? faultInBatch(message) : faultIn(message);
  if (hasRepeatedKeys(text, message)) fault ??= [INVALID_REQUEST, "an object in the message has the same key twice"];
  if (fault) return reject(isJsonObject(message) ? message.id : undefined, fault);
  return { text, message: message as JsonObject | Json[] };
}
