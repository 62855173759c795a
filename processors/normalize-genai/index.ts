import { z } from "zod";
import { stringAt, type Attributes, type Value } from "../../src/base/model/common.ts";
import type { Span } from "../../src/base/model/span.ts";
import {
  ALIASES,
  CODING_AGENT_ALIASES,
  CODING_AGENT_RECORD,
  mcpMethodInName,
  OPERATIONS,
} from "../../src/calls/dialects/aliases.ts";
import { sourceKeys } from "../../src/calls/dialects/conditions.ts";
import { ToolSpan } from "../../src/calls/dialects/tool-span.ts";
import { DEPRECATED, KEY_TYPES } from "../../src/calls/genai/conventions.ts";
import { normalizedAttribute } from "../../src/sdk/attributes/genai.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { add, aliasesOf, copy } from "./additions.ts";
import { compileToolSpan, toolSpanShape } from "./own-shapes.ts";

const RENAMED = [...DEPRECATED].flatMap(([old, key]) => (key === undefined ? [] : aliasesOf({ [key]: old })));
const BUILT_IN = [...RENAMED, ...aliasesOf(ALIASES)];
const WITHOUT_USAGE = BUILT_IN.filter(({ key }) => !key.startsWith("gen_ai.usage."));
const CODING_AGENT = aliasesOf(CODING_AGENT_ALIASES);
const KINDS = Object.entries(OPERATIONS).map(([key, values]) => [key, new Map(Object.entries(values))] as const);
const OTHER_KEYS = ["mcp.server.name", "error.type", "error.message"];
const WRITTEN_KEYS = [...new Set([...KEY_TYPES.keys(), ...BUILT_IN.map(({ key }) => key), ...OTHER_KEYS])];

/** An agent, a chain or a step repeats the usage of the model calls beneath it, which a back end would count twice. */
function isWrapper(attributes: Attributes): boolean {
  const operation = stringAt(attributes, "gen_ai.operation.name");
  return operation === undefined ? KINDS.some(([key]) => attributes.has(key)) : operation.startsWith("invoke_");
}

const TOOL_KEYS: readonly (readonly [key: string, read: (tool: ToolSpan) => Value | undefined])[] = [
  ["gen_ai.tool.name", (tool) => tool.name],
  ["gen_ai.tool.call.id", (tool) => tool.text("callId")],
  ["gen_ai.tool.call.arguments", (tool) => tool.value("arguments")],
  ["gen_ai.tool.call.result", (tool) => tool.value("result")],
];

function addDialectKeys(span: Span): void {
  const { attributes } = span;
  add(attributes, "mcp.method.name", mcpMethodInName(span.name));
  const tool = ToolSpan.of(span);
  if (!tool) {
    if (attributes.has("gen_ai.operation.name")) return;
    for (const [key, operations] of KINDS) {
      add(attributes, "gen_ai.operation.name", operations.get(stringAt(attributes, key) ?? ""));
    }
  } else if (tool.role !== "part") {
    add(attributes, "gen_ai.operation.name", "execute_tool");
    for (const [key, read] of TOOL_KEYS) if (!attributes.has(key)) add(attributes, key, read(tool));
  }
}

const CALL_READERS = ["check_schemas", "classify_layers", "calibrate", "track_flow", "summarize_run"];

export const normalizeGenai = defineProcessor({
  type: "normalize_genai",
  description:
    "Adds the standard gen_ai.* and mcp.* keys from other dialects and deprecated names. It overwrites nothing.",
  signals: ["traces", "logs"],
  config: z.strictObject({
    tool_spans: z
      .array(toolSpanShape)
      .default([])
      .describe("Your own shapes of tool span. The first that fits applies."),
    attributes: z
      .record(z.string(), sourceKeys)
      .superRefine((record, context) => {
        for (const key of Object.keys(record).filter((each) => !KEY_TYPES.has(each))) {
          const message = "expected a standard key on the left, as in gen_ai.request.model: myapp.model";
          context.addIssue({ code: "custom", path: [key], message });
        }
      })
      .default({})
      .describe("For a standard key, your own attribute to copy it from."),
  }),
  before: {
    ...Object.fromEntries(CALL_READERS.map((type) => [type, "it makes tool calls of your own span shapes"])),
    redact: "it reads other dialects' keys, which redact removes",
  },
  onError: "mark",
  writes: [normalizedAttribute(WRITTEN_KEYS)],
  create: (config) => {
    const shapes = config.tool_spans.map(compileToolSpan);
    const own = aliasesOf(config.attributes);
    return {
      span(span) {
        const { attributes } = span;
        for (const apply of shapes) if (apply(span)) break;
        copy(attributes, own);
        addDialectKeys(span);
        copy(attributes, isWrapper(attributes) ? WITHOUT_USAGE : BUILT_IN);
        if (CODING_AGENT_RECORD.test(span.name)) copy(attributes, CODING_AGENT);
      },
      log({ attributes, eventName, body }) {
        copy(attributes, own);
        copy(attributes, BUILT_IN);
        const names = [eventName, attributes.get("event.name"), body];
        if (names.some((name) => typeof name === "string" && CODING_AGENT_RECORD.test(name))) {
          copy(attributes, CODING_AGENT);
        }
      },
    };
  },
});
