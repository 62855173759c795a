import { LRUCache } from "lru-cache";
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { mapJson } from "../../base/json/walk.ts";
import { asText, firstOf, parseEmbedded } from "./embedded.ts";

export type Definitions = ReadonlyMap<string, ToolDefinition>;

const HOLDERS = ["tools", "config", "root", "result", "functionDeclarations", "function_declarations"];
const WRAPPERS = ["function", "toolSpec", "tool", "json_schema"];
const INPUT_KEYS = ["inputSchema", "input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema"];
const MAX_NESTING = 8;

/** Gemini writes OpenAPI's subset: types in capitals, and `nullable` beside them. */
const fromGemini = (schema: Json): Json =>
  mapJson(schema, (node) => {
    if (!isJsonObject(node) || typeof node.type !== "string") return node;
    const type = node.type.toLowerCase();
    return { ...node, type: node.nullable === true ? [type, "null"] : type };
  });

/** A JSON Schema from the way an API holds one, or undefined for anything else. */
function asSchema(value: Json | undefined): JsonObject | undefined {
  const parsed = parseEmbedded(value ?? null);
  const held = isJsonObject(parsed) ? (firstOf(parsed, ["json", "jsonSchema"]) ?? parsed) : undefined;
  if (!isJsonObject(held) || isJsonObject(held.type)) return undefined;
  if (held.type === undefined && held.properties === undefined && held.$ref === undefined) return undefined;
  return held.type === "OBJECT" ? (fromGemini(held) as JsonObject) : held;
}

function collect(node: Json | undefined, into: Map<string, ToolDefinition>, depth: number): void {
  if (node === undefined || depth > MAX_NESTING) return;
  const value = parseEmbedded(node);
  if (typeof value === "string" && depth > 0) into.set(value, {});
  if (Array.isArray(value)) for (const item of value) collect(item, into, depth + 1);
  if (!isJsonObject(value)) return;
  const name = depth > 0 ? asText(value.name) : undefined;
  if (name === undefined) {
    for (const key of [...HOLDERS, ...WRAPPERS]) collect(value[key], into, depth + 1);
    return;
  }
  const inputSchema = asSchema(firstOf(value, INPUT_KEYS));
  const outputSchema = asSchema(firstOf(value, ["outputSchema", "output_schema"]));
  const { annotations, description } = value;
  into.set(name, {
    ...(typeof description === "string" && { description }),
    ...(inputSchema && { inputSchema }),
    ...(outputSchema && { outputSchema }),
    ...(isJsonObject(annotations) && { annotations }),
  });
}

const CACHE_LIMITS = {
  max: 256,
  maxSize: 4 * 2 ** 20,
  sizeCalculation: (_parsed: unknown, text: string) => text.length + 1,
};

function definitionsIn(source: Json): Definitions {
  const definitions = new Map<string, ToolDefinition>();
  collect(source, definitions, 0);
  return definitions;
}

// Every model turn repeats the same list of tools, and every call of a tool the same schema.
const lists = new LRUCache<string, Definitions>({ ...CACHE_LIMITS, memoMethod: definitionsIn });
const schemas = new LRUCache<string, [JsonObject?]>({ ...CACHE_LIMITS, memoMethod: (text) => [asSchema(text)] });

/** The schema that a tool span records. Text is parsed once, so that its hash is worked out once too. */
export const readSchema = (source: Json): JsonObject | undefined =>
  typeof source === "string" ? schemas.memo(source)[0] : asSchema(source);

/** The tools in a list of definitions, a model request or a `tools/list` result. Text is parsed once. */
export const readDefinitions = (source: Json): Definitions =>
  typeof source === "string" ? lists.memo(source) : definitionsIn(source);

/** A tool as it was offered to the model or listed by its server. */
export interface ToolDefinition {
  readonly description?: string | undefined;
  readonly inputSchema?: JsonObject;
  readonly outputSchema?: JsonObject;
  readonly annotations?: { readOnlyHint?: boolean; destructiveHint?: boolean; idempotentHint?: boolean };
}
