/** Another library's key for a standard one. Each is a source that `valueAt` reads. */
export const ALIASES: Readonly<Record<string, readonly string[]>> = {
  "gen_ai.provider.name": [
    "llm.provider",
    "llm.system",
    "ai.model.provider",
    "langsmith.metadata.ls_provider",
    "mlflow.llm.provider#",
  ],
  "gen_ai.request.model": [
    "ai.model.id",
    "llm.model_name",
    "embedding.model_name",
    "langfuse.observation.model.name",
    "mlflow.llm.model#",
  ],
  "gen_ai.response.model": ["ai.response.model"],
  "gen_ai.response.id": ["ai.response.id"],
  "gen_ai.response.finish_reasons": ["ai.response.finishReason", "llm.finish_reason", "llm.response.finish_reason"],
  "gen_ai.request.temperature": ["ai.settings.temperature"],
  "gen_ai.request.top_p": ["ai.settings.topP"],
  "gen_ai.request.max_tokens": ["ai.settings.maxOutputTokens", "ai.settings.maxTokens"],
  "gen_ai.usage.input_tokens": [
    "llm.token_count.prompt",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
    "ai.usage.tokens",
    "langfuse.observation.usage_details#input",
    "langfuse.observation.usage_details#prompt_tokens",
    "mlflow.chat.tokenUsage#input_tokens",
  ],
  "gen_ai.usage.output_tokens": [
    "llm.token_count.completion",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
    "langfuse.observation.usage_details#output",
    "langfuse.observation.usage_details#completion_tokens",
    "mlflow.chat.tokenUsage#output_tokens",
  ],
  "gen_ai.usage.cache_read.input_tokens": [
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.cachedInputTokens",
    "gen_ai.usage.cache_read_input_tokens",
  ],
  "gen_ai.usage.cache_creation.input_tokens": [
    "llm.token_count.prompt_details.cache_write",
    "gen_ai.usage.cache_creation_input_tokens",
  ],
  "gen_ai.usage.reasoning.output_tokens": ["llm.token_count.completion_details.reasoning", "ai.usage.reasoningTokens"],
  "gen_ai.agent.name": ["agent.name"],
  "jsonrpc.request.id": ["mcp.request.id", "rpc.jsonrpc.request_id"],
};

/** The coding agents use bare keys, which mean these things only on a span or log record of theirs. */
export const CODING_AGENT_RECORD = /^(?:claude_code|codex|gemini_cli)\./;
export const CODING_AGENT_ALIASES: Readonly<Record<string, readonly string[]>> = {
  "gen_ai.tool.name": ["tool_name", "function_name"],
  "gen_ai.tool.call.id": ["tool_use_id", "call_id"],
  "gen_ai.request.model": ["model"],
  "gen_ai.usage.input_tokens": ["input_tokens", "input_token_count"],
  "gen_ai.usage.output_tokens": ["output_tokens", "output_token_count"],
  "gen_ai.usage.cache_read.input_tokens": ["cache_read_tokens", "cached_token_count", "cached_content_token_count"],
};

/** The standard operation for each value of a library's own "kind of span". Tool spans have their own table. */
export const OPERATIONS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "openinference.span.kind": { LLM: "chat", EMBEDDING: "embeddings", AGENT: "invoke_agent", RETRIEVER: "retrieval" },
  "langfuse.observation.type": {
    generation: "chat",
    embedding: "embeddings",
    agent: "invoke_agent",
    retriever: "retrieval",
  },
  "langsmith.span.kind": { llm: "chat", embedding: "embeddings", retriever: "retrieval" },
  "traceloop.span.kind": { agent: "invoke_agent", workflow: "invoke_workflow" },
  "llm.request.type": { chat: "chat", completion: "text_completion", embedding: "embeddings" },
  "mlflow.spanType": {
    '"CHAT_MODEL"': "chat",
    '"LLM"': "chat",
    '"EMBEDDING"': "embeddings",
    '"AGENT"': "invoke_agent",
    '"RETRIEVER"': "retrieval",
  },
  "ai.operationId": {
    "ai.generateText": "invoke_agent",
    "ai.streamText": "invoke_agent",
    "ai.generateText.doGenerate": "chat",
    "ai.streamText.doStream": "chat",
    "ai.generateObject.doGenerate": "chat",
    "ai.streamObject.doStream": "chat",
    "ai.embed.doEmbed": "embeddings",
    "ai.embedMany.doEmbed": "embeddings",
  },
};

const MCP_SPAN_NAME = /^(?:MCP (?:send|request:|server handle request:) ([a-z][\w/]*)|([a-z][\w/]*)\.mcp$)/;

/** The MCP method, where a library puts it only in the span's name. */
export function mcpMethodInName(spanName: string): string | undefined {
  const match = MCP_SPAN_NAME.exec(spanName);
  return match?.[1] ?? match?.[2];
}
