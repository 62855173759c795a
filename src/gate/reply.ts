import { isJsonObject, type Json } from "../base/json/json.ts";
import type { Attributes } from "../base/model/common.ts";
import type { Call } from "../calls/model/call.ts";
import { readAnswer } from "../calls/evidence/answer.ts";
import { evidenceOfMessage, evidenceOfRpcCode, evidenceOfType } from "../calls/evidence/errors.ts";
import type { Evidence } from "../calls/evidence/evidence.ts";
import { settle } from "../calls/evidence/ending.ts";
import { evidenceOfHttp } from "../calls/model/requests.ts";
import type { ToolContract } from "../sdk/tools/contracts.ts";

/** How a request ended. */
export type Reply =
  | { readonly result: Json | undefined }
  | { readonly rpcError: Json }
  /** No answer came. `type` is an `error.type`, such as `ECONNREFUSED`, `503` or `cancelled`. */
  | { readonly type: string; readonly message?: string };

export function errorOf(reply: Reply): { type: string; message: string } | undefined {
  if ("type" in reply) return { type: reply.type, message: reply.message ?? "" };
  if ("result" in reply) {
    return isJsonObject(reply.result) && reply.result.isError === true
      ? { type: "tool_error", message: "" }
      : undefined;
  }
  const { code, message } = isJsonObject(reply.rpcError) ? reply.rpcError : { code: null, message: null };
  return {
    type: Number.isSafeInteger(code) ? String(code as number) : "_OTHER",
    message: typeof message === "string" ? message : "",
  };
}

/** Reads a reply with the functions that read a span, so that the gate and the collector see the same ending. */
export function endedCall(
  sent: Call,
  contract: ToolContract,
  reply: Reply,
  attributes: Attributes,
  endMs: number,
): Call {
  const { name } = sent;
  const gathered: Evidence[] = evidenceOfHttp(attributes);
  if (attributes.has("mcp.method.name")) gathered.push({ cause: "mcp_client" });
  let result: Json | undefined;
  if (!("result" in reply)) {
    const { type, message } = errorOf(reply)!;
    gathered.push(
      "rpcError" in reply ? evidenceOfRpcCode(type) : evidenceOfType(type),
      ...evidenceOfMessage(message, name),
    );
  } else if (reply.result !== undefined) {
    const answer = readAnswer(reply.result, { toolName: name, arguments: sent.arguments, contract });
    result = answer.result;
    for (const item of answer.evidence) gathered.push(item);
  }
  return { ...sent, ...settle(gathered), endMs, result };
}
