import { z } from "zod";
import { stringAt } from "../../src/base/model/common.ts";
import type { Span } from "../../src/base/model/span.ts";
import {
  ALIASES,
  CODING_AGENT_ALIASES,
  CODING_AGENT_RECORD,
  mcpMethodInName,
  OPERATIONS,
} from "../../src/calls/dialects/aliases.ts";
import { perLayout } from "../../src/calls/dialects/layout.ts";
import { ToolSpan } from "../../src/calls/dialects/tool-span.ts";
import { DEPRECATED, KEY_TYPES, NORMALIZED_KEY } from "../../src/calls/genai/conventions.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { Additions, aliasesOf, byLayout, type Alias } from "./additions.ts";
import { compileShape, sourceKeys, toolSpanShape } from "./own-shapes.ts";

const RENAMED: Alias[] = [...DEPRECATED].flatMap(([from, key]) => (key === undefined ? [] : [{ key, from }]));
const BUILT_IN = [...RENAMED, ...aliasesOf(ALIASES)];
const CODING_AGENT = byLayout(aliasesOf(CODING_AGENT_ALIASES));
const KINDS = Object.entries(OPERATIONS).map(([key, values]) => [key, new Map(Object.entries(values))] as const);
const kindsIn = perLayout(({ mayHave }) => KINDS.filter(([key]) => mayHave(key)));
const OTHER_KEYS = ["mcp.server.name", "error.type", "error.message"];
const WRITTEN_KEYS = [...new Set([...KEY_TYPES.keys(), ...BUILT_IN.map(({ key }) => key), ...OTHER_KEYS])];

function addDialectKeys(span: Span, additions: Additions): void {
  additions.add("mcp.method.name", mcpMethodInName(span.name));
  const tool = ToolSpan.of(span, additions.layout);
  if (!tool) {
    for (const [key, operations] of kindsIn(additions.layout)) {
      additions.add("gen_ai.operation.name", operations.get(stringAt(span.attributes, key) ?? ""));
    }
  } else if (tool.role !== "part") {
    additions.add("gen_ai.operation.name", "execute_tool");
    additions.add("gen_ai.tool.name", tool.name);
    additions.add("gen_ai.tool.call.id", tool.text("callId"));
    additions.add("gen_ai.tool.call.arguments", tool.value("arguments"));
    additions.add("gen_ai.tool.call.result", tool.value("result"));
  }
  if (CODING_AGENT_RECORD.test(span.name)) additions.copy(CODING_AGENT);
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
  writes: [{ key: NORMALIZED_KEY, shape: WRITTEN_KEYS, list: true, description: "The keys that this stage added." }],
  create: (config) => {
    const shapes = config.tool_spans.map(compileShape);
    const aliases = byLayout([...aliasesOf(config.attributes), ...BUILT_IN]);
    return {
      span(span) {
        const additions = new Additions(span.attributes);
        for (const apply of shapes) if (apply(span, additions)) break;
        additions.copy(aliases);
        addDialectKeys(span, additions);
      },
      log({ attributes, eventName, body }) {
        const additions = new Additions(attributes);
        additions.copy(aliases);
        const names = [eventName, attributes.get("event.name"), body];
        if (names.some((name) => typeof name === "string" && CODING_AGENT_RECORD.test(name)))
          additions.copy(CODING_AGENT);
      },
    };
  },
});
