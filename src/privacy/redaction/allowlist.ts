import { CODING_AGENT_KEYS } from "./coding-agent-keys.ts";
import { keysOf, type Allowlist } from "./key-table.ts";
import type { ShapeName } from "./shapes.ts";

const CONVENTIONS: Allowlist = {
  // Generative AI and MCP
  "gen_ai.": {
    word: "operation.name output.type token.type token.modality transfer.mode",
    known: "task.status",
    name: "provider.name system data_source.id prompt.name skill.name",
    agent: "workflow.name transfer.target.name main_agent.name",
    label: "evaluation.name",
    version: "prompt.version",
    id: "conversation.id realtime_session.id memory.store.id",
    hash: "user.id user memory.record.id",
    number: `usage.* aggregated_usage.* embeddings.dimension.count retrieval.top_k memory.record.count client.operation.duration
      execute_tool.duration evaluation.score.value server.time_to_first_token server.request.duration`,
    boolean: "conversation.compacted",
    time: "event.start_time event.end_time",
  },
  "gen_ai.evaluation.": { known: "score.label" },
  "gen_ai.agent.": { agent: "name", chosen_id: "id", version: "version" },
  "gen_ai.tool.": { label: "name", word: "type", known: "status", id: "call.id call_id" },
  "gen_ai.request.": {
    slug: "model",
    number: "max_tokens temperature top_p top_k frequency_penalty presence_penalty seed choice.count",
    boolean: "stream",
    word: "encoding_formats reasoning.level",
    id: "previous_response.id",
  },
  "gen_ai.response.": {
    slug: "model",
    id: "id",
    known: "finish_reasons finish_reason stop_reason status",
    number: "time_to_first_chunk",
  },
  "gen_ai.completion.": { known: "N.finish_reason" },
  "gen_ai.openai.": {
    word: "request.service_tier response.service_tier request.response_format",
    slug: "system_fingerprint",
  },
  "openai.": { word: "api.type request.service_tier response.service_tier", slug: "response.system_fingerprint" },
  // A session id lets its holder speak in the session, so only its hash leaves.
  "mcp.": {
    word: "method.name",
    version: "protocol.version server.version client.version",
    label: "server.name client.name",
    name: "tool.name",
    id: "request.id",
    hash: "session.id",
    url: "resource.uri",
  },
  "eval.": { chosen_id: "case_id", boolean: "passed" },

  // Other instrumentations of agents
  "openinference.": { word: "span.kind", label: "project.name" },
  "llm.": {
    slug: "model_name request.model_name response.model_name",
    name: "system provider",
    word: "request.type",
    known: "finish_reason response.finish_reason response.stop_reason",
    number: "token_count.* cost.* usage.* top_k frequency_penalty presence_penalty",
    boolean: "is_streaming",
  },
  "embedding.": { slug: "model_name" },
  "reranker.": { slug: "model_name", number: "top_k" },
  "tool.": { label: "name", id: "id" },
  "agent.": { agent: "name" },
  "graph.node.": { label: "id name parent_id" },
  "input.": { media_type: "mime_type" },
  "output.": { media_type: "mime_type" },
  "traceloop.": { word: "span.kind", label: "entity.name entity.path", agent: "workflow.name" },
  "ai.": {
    word: "operationId",
    known: "response.finishReason",
    slug: "model.id response.model",
    name: "model.provider",
    label: "toolCall.name telemetry.functionId",
    id: "toolCall.id response.id",
    time: "response.timestamp",
    number: `usage.* response.msToFirstChunk response.msToFinish settings.maxRetries settings.maxSteps
      settings.maxOutputTokens settings.temperature`,
  },
  "langfuse.": {
    word: "observation.type observation.level",
    slug: "observation.model.name environment",
    name: "observation.prompt.name",
    version: "version release observation.prompt.version",
    boolean: "internal.is_app_root",
    id: "session.id",
    hash: "user.id",
  },
  "langsmith.": {
    word: "span.kind",
    title: "trace.name",
    label: "metadata.langgraph_node",
    number: "metadata.langgraph_step",
  },
  "logfire.": { word: "span_type", number: "level_num", version: "version" },
  "pydantic_ai.tool.": { word: "failure_stage deferral.name retry.cause", number: "retry.attempt retry.max_retries" },
  "gcp.vertex.agent.": { id: "invocation_id session_id event_id" },
  "mastra.": {
    word: "span.type",
    label: "mcp_tool_call.server_name",
    version: "mcp_tool_call.server_version",
    number: "model_step.step_index",
    id: "metadata.runId",
  },
  "fastmcp.": { word: "component.type", label: "server.name" },
  "agent_loop.": { id: "cycle_id" },
  "event_loop.": { id: "cycle_id parent_cycle_id" },

  // Errors, events and code
  "error.": { code: "type code", word: "category domain" },
  "exception.": { code: "type", boolean: "escaped" },
  "event.": { title: "name", time: "timestamp", number: "sequence" },
  "code.": { name: "function.name function namespace", number: "line.number lineno column.number" },
  "thread.": { number: "id" },
  "otel.": { word: "status_code" },
  "sampling.": { number: "priority" },

  // People
  "session.": { id: "id previous_id" },
  "conversation.": { id: "id" },
  "user.": { hash: "id hash" },
  "enduser.": { hash: "id pseudo.id" },

  // HTTP and the network, with the names that they had before they were stable
  "http.": {
    word: "request.method method scheme connection.state",
    known: "request.method_original",
    number: `response.status_code status_code request.resend_count request.size request.body.size response.size
      response.body.size request_content_length response_content_length response.header.retry-after`,
    route: "route",
    url: "url target",
    host: "host",
    version: "flavor",
    product: "user_agent",
    media_type: "request.header.content-type response.header.content-type",
  },
  "url.": { url: "full path", query: "query", route: "template", word: "scheme", host: "domain", number: "port" },
  "user_agent.": { product: "original", name: "name", version: "version" },
  "server.": { host: "address", number: "port" },
  "client.": { peer: "address", number: "port" },
  "network.": {
    word: "transport type protocol.name io.direction",
    version: "protocol.version",
    peer: "peer.address",
    host: "local.address",
    number: "peer.port local.port",
  },
  "net.": { host: "peer.name host.name", peer: "peer.ip", number: "peer.port host.port", word: "transport" },
  "peer.": { service: "service" },

  // RPC, databases and messaging
  "rpc.": {
    word: "system system.name message.type",
    name: "service method",
    code: "status_code response.status_code grpc.status_code jsonrpc.error_code connect_rpc.error_code",
    id: "jsonrpc.request_id",
    version: "jsonrpc.version",
  },
  "jsonrpc.": { id: "request.id", version: "protocol.version" },
  "graphql.operation.": { word: "type name" },
  "db.": {
    word: "system system.name operation operation.name client.connection.state",
    name: "namespace name collection.name sql.table mongodb.collection stored_procedure.name client.connection.pool.name",
    summary: "query.summary",
    code: "response.status_code",
    number: "operation.batch.size response.returned_rows redis.database_index",
  },
  "messaging.": {
    word: "system operation operation.name operation.type",
    name: "destination destination.name destination.subscription.name consumer.group.name kafka.consumer.group",
    route: "destination.template",
    id: "message.id message.conversation_id destination.partition.id client.id client_id",
    number: `batch.message_count message.body.size message.envelope.size kafka.offset kafka.message.offset
      kafka.destination.partition`,
    boolean: "destination.temporary destination.anonymous",
  },

  // Resources, and the labels of runtime metrics
  "service.": { service: "name namespace", slug: "version instance.id" },
  "deployment.": { slug: "environment environment.name id name" },
  "telemetry.": { name: "sdk.name sdk.language distro.name", version: "sdk.version distro.version auto.version" },
  "host.": { host: "name", slug: "type", word: "arch", hash: "id" },
  "os.": { word: "type", label: "name", slug: "version" },
  "process.": {
    number: "pid parent_pid exit.code",
    label: "executable.name runtime.name",
    slug: "runtime.version",
  },
  "container.": { slug: "id name image.name image.tags runtime runtime.name" },
  "k8s.": {
    slug: `cluster.name namespace.name node.name pod.name pod.uid container.name deployment.name replicaset.name
      statefulset.name daemonset.name job.name cronjob.name`,
  },
  "cloud.": { slug: "provider platform region availability_zone account.id" },
  "aws.": { slug: "region", id: "request_id" },
  "faas.": { slug: "name version instance", word: "trigger", id: "invocation_id", boolean: "coldstart" },
  "cpu.": { word: "mode", number: "logical_number" },
  "system.": { word: "memory.state cpu.state filesystem.state" },
  "jvm.": { word: "memory.type thread.state", boolean: "thread.daemon" },
  "v8js.": { word: "gc.type heap.space.name" },
  "nodejs.": { word: "eventloop.state" },
};

/** Every key that the lower tiers keep, with the shape of its value. */
export const ALLOWLIST: readonly (readonly [key: string, shape: ShapeName])[] = [CONVENTIONS, CODING_AGENT_KEYS]
  .flatMap((table) => Object.entries(table))
  .flatMap(([prefix, rows]) =>
    Object.entries(rows).flatMap(([shape, row]) =>
      keysOf(row).map((key) => [prefix + key, shape as ShapeName] as const),
    ),
  );
