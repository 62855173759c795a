import { isJsonObject, valueToJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { stringAt, type Attributes, type Value } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { asText, parseAttribute } from "./embedded.ts";
import { FlatList, isKeyOfItem } from "./flattened.ts";

/** Where a span keeps a list: whole under a key, or flattened under a key that ends in a dot. */
type MessageKeys = readonly string[];

type SpanMarker = readonly [key: string, values: readonly string[]];

interface TurnDialect {
  /** Keys so general that they hold messages only on a span with this attribute value. */
  readonly only?: SpanMarker;
  readonly input?: MessageKeys;
  readonly output?: MessageKeys;
  readonly tools?: MessageKeys;
}

const MLFLOW_MODELS = ['"CHAT_MODEL"', '"LLM"'];

/** For each side of a turn, the first source that holds something is the one read. */
const TURN_DIALECTS: readonly TurnDialect[] = [
  // Mastra's chat spans hold stand-ins for tool responses. The real prompt passes through its processors.
  { input: ["mastra.processor_run.input", "mastra.agent_run.input"], output: ["mastra.model_step.output"] },
  { input: ["gcp.vertex.agent.llm_request"], output: ["gcp.vertex.agent.llm_response"] },
  { input: ["gen_ai.input.messages"], output: ["gen_ai.output.messages"], tools: ["gen_ai.tool.definitions"] },
  { input: ["ai.prompt.messages", "ai.prompt"], output: ["ai.response.toolCalls"], tools: ["ai.prompt.tools"] },
  {
    only: ["openinference.span.kind", ["LLM"]],
    input: ["llm.input_messages.", "input.value"],
    output: ["llm.output_messages.", "output.value"],
    tools: ["llm.tools."],
  },
  { only: ["openinference.span.kind", ["AGENT"]], input: ["input.value"] },
  {
    only: ["langfuse.observation.type", ["generation"]],
    input: ["langfuse.observation.input"],
    output: ["langfuse.observation.output"],
  },
  { only: ["langfuse.observation.type", ["agent"]], input: ["langfuse.observation.input"] },
  { only: ["langsmith.span.kind", ["llm"]], input: ["gen_ai.prompt"], output: ["gen_ai.completion"] },
  { input: ["gen_ai.prompt."], output: ["gen_ai.completion."], tools: ["llm.request.functions."] },
  { only: ["genkit:metadata:subtype", ["model"]], input: ["genkit:input"], output: ["genkit:output"] },
  {
    only: ["mlflow.spanType", MLFLOW_MODELS],
    input: ["mlflow.spanInputs"],
    output: ["mlflow.spanOutputs"],
    tools: ["mlflow.chat.tools"],
  },
  // Logfire, and Claude Code's prompt.
  { input: ["request_data", "user_prompt"], output: ["response_data"] },
  { only: ["gen_ai.operation.name", ["chat"]], input: ["raw_input"], output: ["response"] },
  { only: ["logfire.msg_template", ["Agent run: {name!r}"]], tools: ["tools"] },
];

/** Attribute values that mark a model or an agent at work. What lies beneath one is not a step of the call above. */
const MODEL_MARKERS = Object.entries({
  "gen_ai.operation.name": ["chat", "text_completion", "generate_content", "embeddings", "invoke_agent", "llm_call"],
  "openinference.span.kind": ["LLM", "AGENT", "EMBEDDING"],
  "langfuse.observation.type": ["generation", "agent", "embedding"],
  "langsmith.span.kind": ["llm"],
  "traceloop.span.kind": ["agent"],
  "genkit:metadata:subtype": ["model"],
  "mlflow.spanType": [...MLFLOW_MODELS, '"AGENT"', '"EMBEDDING"'],
});
const MODEL_KEYS = ["gen_ai.request.model", "ai.model.id", "llm.model_name"];

const MESSAGE_EVENTS = new Map([
  ["gen_ai.system.message", "system"],
  ["gen_ai.user.message", "user"],
  ["gen_ai.assistant.message", "assistant"],
  ["gen_ai.tool.message", "tool"],
]);
const SYSTEM_KEYS = ["gen_ai.system_instructions", "system_prompt"];

/** One side of a turn, as it was recorded. It is parsed later, since most of a history has been read before. */
export type Recorded = Json | FlatList;

export const recordedJson = (recorded: Recorded): Json => (recorded instanceof FlatList ? recorded.items() : recorded);

export interface Turn {
  input?: Recorded;
  /** The attribute that holds the input. */
  inputKey: string;
  output?: Recorded;
  tools?: Recorded;
  system?: string;
  /** The ids of the calls that a pydantic-ai run stopped for, to have them approved or run elsewhere. */
  readonly deferred: readonly string[];
}

/** `TURN_DIALECTS` as one row for each attribute. */
const MESSAGE_SOURCES = TURN_DIALECTS.flatMap(({ only, ...sides }) =>
  Object.entries(sides).flatMap(([side, keys]) =>
    keys.map((key) => ({ side: side as keyof typeof sides, key, only, isFlat: key.endsWith(".") })),
  ),
);
type MessageSource = (typeof MESSAGE_SOURCES)[number];

const sourcesAt = memoizeByName((key) =>
  MESSAGE_SOURCES.filter((source) => (source.isFlat ? isKeyOfItem(key, source.key) : key === source.key)),
);

const hasValueAmong = (attributes: Attributes, [key, values]: SpanMarker): boolean =>
  values.includes(stringAt(attributes, key) ?? "");

export const isModelSpan = ({ attributes }: Span): boolean =>
  MODEL_KEYS.some((key) => attributes.has(key)) || MODEL_MARKERS.some((mark) => hasValueAmong(attributes, mark));

const isBlank = (value: Value | undefined): boolean => !value || value === "{}";

function recordedBySource(attributes: Attributes, isModel: boolean): Map<MessageSource, Recorded> {
  const found = new Map<MessageSource, Recorded>();
  for (const [key, value] of attributes) {
    for (const source of sourcesAt(key)) {
      if (!source.isFlat && !isBlank(value)) found.set(source, valueToJson(value));
      if (!source.isFlat || !isModel) continue;
      if (!found.has(source)) found.set(source, new FlatList(source.key));
      (found.get(source) as FlatList).add(key, value);
    }
  }
  return found;
}

/** Messages as span events: one event each in the older conventions, one for the whole turn in the newer. */
function readEvents(span: Span, turn: Turn): void {
  const input: Json[] = [];
  const output: Json[] = [];
  for (const { name, attributes } of span.events) {
    const role = MESSAGE_EVENTS.get(name);
    if (role === undefined && name !== "gen_ai.choice") {
      const [asked, answered] = [attributes.get("gen_ai.input.messages"), attributes.get("gen_ai.output.messages")];
      if (asked) input.push(parseAttribute(asked));
      if (answered) output.push(parseAttribute(answered));
      continue;
    }
    const message: JsonObject = {};
    for (const [key, value] of attributes) if (key !== "__proto__") message[key] = parseAttribute(value);
    if (role !== undefined) message.role = role;
    (role === undefined ? output : input).push(message);
  }
  if (input.length > 0) turn.input ??= input;
  if (output.length > 0) turn.output ??= output;
}

/** What a span that is not a tool call records of a conversation. */
export function readTurn(span: Span, isModel: boolean): Turn {
  const { attributes } = span;
  const turn: Turn = { inputKey: "events", deferred: readDeferredCalls(attributes) };
  const found = recordedBySource(attributes, isModel);
  for (const source of found.size > 0 ? MESSAGE_SOURCES : []) {
    const { side, key, only } = source;
    if (!found.has(source) || turn[side] || (only && !hasValueAmong(attributes, only))) continue;
    turn[side] = found.get(source);
    if (side === "input") turn.inputKey = key;
  }
  if (span.events.length > 0) readEvents(span, turn);
  for (const key of SYSTEM_KEYS) turn.system ??= stringAt(attributes, key);
  return turn;
}

function readDeferredCalls(attributes: Attributes): string[] {
  const text = stringAt(attributes, "final_result");
  const result = text?.includes('"approvals"') ? parseAttribute(text) : undefined;
  if (!isJsonObject(result)) return [];
  return [result.approvals, result.calls]
    .flat()
    .flatMap((call) => (isJsonObject(call) && asText(call.tool_call_id)) || []);
}

const MCP_RESULT_KEYS = ["traceloop.entity.output", "response", "mcp.response.value"];
const MCP_METHOD_IN_NAME = /^(?:MCP request: |MCP server handle request: )?(tools\/list|initialize)(?:\.mcp)?$/;

/** The recorded result of a request that says what an MCP server is or offers. */
export function readMcpSetup(span: Span): { method: string; result: Json } | undefined {
  const method = MCP_METHOD_IN_NAME.exec(span.name)?.[1];
  const result = method && MCP_RESULT_KEYS.map((key) => span.attributes.get(key)).find((value) => !isBlank(value));
  return method && result ? { method, result: valueToJson(result) } : undefined;
}
