import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { hasOnly, parseEmbedded } from "./embedded.ts";

/** The keys of a recorded Python call. The last is smolagents' own, and the tool never gets it. */
const WRAPPER_KEYS = ["args", "kwargs", "sanitize_inputs_outputs"];

/** The names in a JSON Schema, or in the bare map of properties that smolagents records, in order. */
export function parameterNames(schema: Json | undefined): string[] {
  const parsed = parseEmbedded(schema ?? null);
  if (!isJsonObject(parsed)) return [];
  const properties = isJsonObject(parsed.properties) ? parsed.properties : parsed;
  return Object.values(properties).every(isJsonObject) ? Object.keys(properties) : [];
}

/**
 * Binds `*args` and `**kwargs`, as a decorator records them, to the function's parameters. What cannot be bound
 * is returned as it is.
 */
export function bindCall(call: JsonObject, parameters: readonly string[]): Json {
  const { args, kwargs = {} } = call;
  if (!Array.isArray(args) || !isJsonObject(kwargs) || !hasOnly(call, WRAPPER_KEYS)) return call;
  // Frameworks also pass all the arguments as one object.
  const sole = args.length === 1 && hasOnly(kwargs, []) ? parseEmbedded(args[0] ?? null) : undefined;
  if (isJsonObject(sole) && (parameters.length === 0 || hasOnly(sole, parameters))) return sole;
  if (!("kwargs" in call) || args.length > parameters.length) return call;
  return { ...Object.fromEntries(args.map((value, index) => [parameters[index], value])), ...kwargs } as JsonObject;
}
