// The tutorial's agent. A script stands in for the model, so it needs no key. It makes one run for each member.
//   node examples/agent.js MEMBER… [-- COMMAND THAT STARTS THE MCP SERVER]
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";

const words = process.argv.slice(2);
const dashes = words.indexOf("--");
const members = dashes < 0 ? words : words.slice(0, dashes);
const [command, ...args] =
  dashes < 0 ? [process.execPath, fileURLToPath(new URL("server.js", import.meta.url))] : words.slice(dashes + 1);

// The exporter sends to OTEL_EXPORTER_OTLP_ENDPOINT, or else to http://localhost:4318.
const provider = new BasicTracerProvider({
  resource: resourceFromAttributes({ "service.name": "claims-agent" }),
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
const tracer = provider.getTracer("claims-agent");

const client = new Client({ name: "claims-agent", version: "1.0.0" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

/** These four attributes are all that spanward needs of a tool call. Agent frameworks set them for you. */
async function callTool(run, name, input) {
  const span = tracer.startSpan(`execute_tool ${name}`, {}, trace.setSpan(ROOT_CONTEXT, run));
  span.setAttribute("gen_ai.operation.name", "execute_tool");
  span.setAttribute("gen_ai.tool.name", name);
  span.setAttribute("gen_ai.tool.call.arguments", JSON.stringify(input));
  // The traceparent tells a gate which run the call belongs to.
  const { traceId, spanId } = span.spanContext();
  const result = await client.callTool({
    name,
    arguments: input,
    _meta: { traceparent: `00-${traceId}-${spanId}-01` },
  });
  span.setAttribute("gen_ai.tool.call.result", JSON.stringify(result));
  span.end();
  console.log(`${name}: ${result.content[0].text}`);
}

for (const member_id of members) {
  const run = tracer.startSpan("invoke_agent claims", {
    attributes: { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "claims" },
  });
  // Like a careless model, it pays whatever the first two calls say.
  for (const name of ["search_claims", "check_eligibility", "issue_payment"]) await callTool(run, name, { member_id });
  run.end();
}

await client.close();
await provider.shutdown().catch((error) => {
  console.error(`The spans were not sent. Is spanward running? ${error.code ?? error.message}`);
  process.exitCode = 1;
});
