/** The released conventions that this table follows. Keys that came after it, and are not released yet, are known too. */
export const CONVENTIONS_VERSION = "1.41.1";

/** `count` is an int that cannot be negative. `messages` and `list` are JSON, as text or structured. */
export type ValueType = "string" | "int" | "count" | "double" | "boolean" | "strings" | "messages" | "list" | "any";

const under = (prefix: string, names: string): string[] => names.split(" ").map((name) => `${prefix}.${name}`);

const KEYS: Record<ValueType, string[]> = {
  string: [
    ...under("gen_ai", "operation.name provider.name output.type conversation.id data_source.id workflow.name"),
    ...under("gen_ai", "user.id realtime_session.id retrieval.query.text token.type token.modality"),
    ...under("gen_ai", "input.messages_ref output.messages_ref system_instructions_ref tool.definitions_ref"),
    ...under("gen_ai.agent", "id name description version"),
    ...under("gen_ai.main_agent", "id name description"),
    ...under("gen_ai.request", "model reasoning.level previous_response.id stream_cursor"),
    ...under("gen_ai.response", "id model status"),
    ...under("gen_ai.tool", "name description type call.id"),
    ...under("gen_ai.prompt", "name version"),
    ...under("gen_ai.evaluation", "name score.label explanation"),
    ...under("gen_ai.transfer", "mode target.name"),
    ...under("gen_ai.memory", "store.id record.id query.text"),
    ...under("gen_ai.skill", "name description source.uri resource.name"),
    ...under("mcp", "method.name protocol.version session.id resource.uri"),
  ],
  int: ["gen_ai.request.seed"],
  count: [
    ...under("gen_ai", "request.max_tokens request.choice.count embeddings.dimension.count"),
    ...under("gen_ai", "retrieval.top_k memory.record.count"),
    ...under("gen_ai.usage", "cache_creation.input_tokens cache_write.input_tokens reasoning.output_tokens"),
    ...["gen_ai.usage", ...under("gen_ai.usage", "text image audio")].flatMap((prefix) =>
      under(prefix, "input_tokens output_tokens cache_read.input_tokens"),
    ),
  ],
  double: [
    ...under("gen_ai.request", "temperature top_p top_k frequency_penalty presence_penalty"),
    ...under("gen_ai", "response.time_to_first_chunk evaluation.score.value"),
  ],
  boolean: under("gen_ai", "request.stream conversation.compacted"),
  strings: under("gen_ai", "request.stop_sequences request.encoding_formats response.finish_reasons"),
  messages: under("gen_ai", "input.messages output.messages"),
  list: under("gen_ai", "system_instructions tool.definitions retrieval.documents memory.records"),
  any: under("gen_ai", "tool.call.arguments tool.call.result prompt.variables"),
};

export const KEY_TYPES: ReadonlyMap<string, ValueType> = new Map(
  Object.entries(KEYS).flatMap(([type, keys]) => keys.map((key) => [key, type as ValueType] as const)),
);

/** Keys of any type that end in a name of the sender's choice. */
export const OPEN_PREFIXES = ["gen_ai.prompt.variable."];

/** Each old key with its successor, where it has one. */
export const DEPRECATED: ReadonlyMap<string, string | undefined> = new Map([
  ["gen_ai.system", "gen_ai.provider.name"],
  ["gen_ai.usage.prompt_tokens", "gen_ai.usage.input_tokens"],
  ["gen_ai.usage.completion_tokens", "gen_ai.usage.output_tokens"],
  ["gen_ai.prompt", undefined],
  ["gen_ai.completion", undefined],
  ["gen_ai.openai.request.seed", "gen_ai.request.seed"],
  ["gen_ai.openai.request.response_format", "gen_ai.output.type"],
  ["gen_ai.openai.request.service_tier", "openai.request.service_tier"],
  ["gen_ai.openai.response.service_tier", "openai.response.service_tier"],
  ["gen_ai.openai.response.system_fingerprint", "openai.response.system_fingerprint"],
]);

/** Enum values that were renamed, or that libraries spell their own way. */
export const RENAMED_VALUES: ReadonlyMap<string, ReadonlyMap<string, string>> = new Map(
  Object.entries({
    "gen_ai.provider.name": {
      vertex_ai: "gcp.vertex_ai",
      vertexai: "gcp.vertex_ai",
      gemini: "gcp.gemini",
      "google.generative-ai": "gcp.gemini",
      "az.ai.inference": "azure.ai.inference",
      "az.ai.openai": "azure.ai.openai",
      "amazon-bedrock": "aws.bedrock",
      "anthropic.messages": "anthropic",
      "openai.chat": "openai",
      "openai.responses": "openai",
      "openai.embedding": "openai",
      mistralai: "mistral_ai",
      xai: "x_ai",
    },
    "gen_ai.output.type": { json_object: "json", json_schema: "json" },
  }).map(([key, values]) => [key, new Map(Object.entries(values))]),
);

const PROVIDER = ["gen_ai.provider.name"];

/** What each operation requires besides its name. An agent in the same process needs no provider. */
export const REQUIRED: ReadonlyMap<string, readonly string[]> = new Map([
  ["chat", PROVIDER],
  ["text_completion", PROVIDER],
  ["generate_content", PROVIDER],
  ["embeddings", PROVIDER],
  ["create_agent", PROVIDER],
  ["fetch_response", [...PROVIDER, "gen_ai.response.id"]],
  ["execute_tool", ["gen_ai.tool.name"]],
]);
export const REQUIRED_OF_REMOTE_AGENT = PROVIDER;

/** Keys that only an operation's own span has. Others, such as the agent's name, get copied onto any span. */
export const OPERATION_KEYS = ["gen_ai.request.model", "gen_ai.tool.name"];
