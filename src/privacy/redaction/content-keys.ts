import type { ContentKind } from "../../sdk/attributes/redaction.ts";

/**
 * Where instrumentations put content, by what it is. The lower tiers record a hash and a size for each kind, and tier
 * `structured` keeps the shape. A key that is missing here is still removed. Where a span has the first key of a row, the
 * standard one, that alone is hashed. A key may end in `*`, which stands for known words and indexes.
 */
export const CONTENT_KEYS: Record<ContentKind, string> = {
  arguments: `gen_ai.tool.call.arguments ai.toolCall.args ai.toolCall.input gcp.vertex.agent.tool_call_args mcp.request.argument
    tool_arguments tool_input tool_parameters function_args arguments`,
  result: `gen_ai.tool.call.result ai.toolCall.result ai.toolCall.output gcp.vertex.agent.tool_response mcp.response.value tool_response
    tool.result`,
  input: `gen_ai.input.messages gen_ai.prompt gen_ai.prompt.* gen_ai.task.input gen_ai.agent.input input.value
    llm.input_messages.* llm.prompts llm.prompts.* traceloop.entity.input ai.prompt ai.prompt.messages
    langfuse.observation.input langfuse.trace.input gcp.vertex.agent.llm_request mastra.agent_run.input
    mastra.model_generation.input mastra.model_step.input prompt user_prompt request_text raw_input input content`,
  output: `gen_ai.output.messages gen_ai.completion gen_ai.completion.* gen_ai.task.output output.value
    llm.output_messages.* traceloop.entity.output ai.response.text ai.response.object ai.response.toolCalls
    langfuse.observation.output langfuse.trace.output gcp.vertex.agent.llm_response mastra.agent_run.output
    mastra.model_generation.output mastra.model_step.output final_result response_text response output message`,
  instructions: "gen_ai.system_instructions system_prompt",
  tools: "gen_ai.tool.definitions llm.tools.* llm.request.functions.* ai.prompt.tools",
  query: "gen_ai.retrieval.query.text gen_ai.memory.query.text db.query.text db.statement graphql.document",
  documents: "gen_ai.retrieval.documents gen_ai.memory.records retrieval.documents.* ai.documents",
  error: `exception.message error.message rpc.jsonrpc.error_message langfuse.observation.status_message error_message
    error`,
  // The body of a log record, which has no key.
  body: "",
};
