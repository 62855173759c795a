// Reads a call's arguments out of the wrappers in which instrumentations record them.
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { asText, hasOnly, parseEmbedded } from "./embedded.ts";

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

/** The keys of a recorded Python call. The last is smolagents' own, and the tool never gets it. */
const WRAPPER_KEYS = ["args", "kwargs", "sanitize_inputs_outputs"];

/** The names in a JSON Schema, or in the bare map of properties that smolagents records, in order. */
function parameterNames(schema: Json | undefined): string[] {
  const parsed = parseEmbedded(schema ?? null);
  if (!isJsonObject(parsed)) return [];
  const properties = isJsonObject(parsed.properties) ? parsed.properties : parsed;
  return Object.values(properties).every(isJsonObject) ? Object.keys(properties) : [];
}

/**
 * Binds `*args` and `**kwargs`, as a decorator records them, to the function's parameters. What cannot be bound
 * is returned as it is.
 */
function bindCall(call: JsonObject, parameters: readonly string[]): Json {
  const { args, kwargs = {} } = call;
  if (!Array.isArray(args) || !isJsonObject(kwargs) || !hasOnly(call, WRAPPER_KEYS)) return call;
  // Frameworks also pass all the arguments as one object.
  const sole = args.length === 1 && hasOnly(kwargs, []) ? parseEmbedded(args[0] ?? null) : undefined;
  if (isJsonObject(sole) && (parameters.length === 0 || hasOnly(sole, parameters))) return sole;
  if (!("kwargs" in call) || args.length > parameters.length) return call;
  return { ...Object.fromEntries(args.map((value, index) => [parameters[index], value])), ...kwargs } as JsonObject;
}
