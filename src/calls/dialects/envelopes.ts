import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { asText, hasOnly, parseEmbedded } from "./embedded.ts";
import { bindCall, parameterNames } from "./python-call.ts";

/** The payload of the only part of the only message, where a tool span records its input or output as a message. */
export function solePart(value: Json, type: string): JsonObject | undefined {
  const message = Array.isArray(value) && value.length === 1 ? value[0] : undefined;
  const part = isJsonObject(message) && Array.isArray(message.parts) ? message.parts[0] : undefined;
  return isJsonObject(part) && part.type === type ? part : undefined;
}

/** Takes off what instrumentations put around a call's arguments. `name` is the tool's, where the wrapper gives it. */
export function unwrapArguments(recorded: Json, schema?: Json): { arguments: Json; name?: string } {
  const value = parseEmbedded(parseEmbedded(recorded));
  const part = solePart(value, "tool_call");
  if (part) return { arguments: parseEmbedded(part.arguments ?? {}) };
  if (!isJsonObject(value)) return { arguments: value };
  if (value.method === "tools/call" && isJsonObject(value.params)) {
    return { arguments: value.params.arguments ?? {}, name: asText(value.params.name) };
  }
  if (typeof value.tool_name === "string" && hasOnly(value, ["tool_name", "arguments"])) {
    return { arguments: value.arguments ?? {} };
  }
  // What LangChain gives its callbacks.
  if (typeof value.input_str === "string") return { arguments: value.inputs ?? parseEmbedded(value.input_str) };
  // The tool call that LangChain's tools accept in place of arguments, and Gemini CLI's scheduled request.
  const isRequest = value.type === "tool_call" || typeof value.callId === "string";
  if (isRequest && isJsonObject(value.args)) return { arguments: value.args };
  return { arguments: "args" in value ? bindCall(value, parameterNames(schema)) : value };
}
