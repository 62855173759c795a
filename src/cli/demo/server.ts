// A program of its own: one of the demo's MCP servers, on stdio or, with `http`, on Streamable HTTP.
// It ends when its standard input closes.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { PROTOCOL_VERSION, SERVERS, type Fields, type McpRequest, type Tool } from "./servers.ts";

const [name, transport] = process.argv.slice(2) as [keyof typeof SERVERS, string?];
const tools = new Map<unknown, Tool>(Object.entries(SERVERS[name]));

function callTool(tool: Tool, args: Fields): Fields {
  try {
    const value = tool.run(args);
    return { content: [{ type: "text", text: JSON.stringify(value) }], structuredContent: value };
  } catch (error) {
    return { content: [{ type: "text", text: (error as Error).message }], isError: true };
  }
}

function answerTo({ method, params = {} }: McpRequest): Fields {
  if (method === "initialize") {
    const serverInfo = { name, version: "1.0.0" };
    return { result: { protocolVersion: PROTOCOL_VERSION, capabilities: { tools: {} }, serverInfo } };
  }
  if (method === "tools/list") {
    const described = [...tools].map(([tool, { readOnly }]) => ({
      name: tool,
      inputSchema: { type: "object" },
      annotations: { readOnlyHint: readOnly },
    }));
    return { result: { tools: described } };
  }
  if (method === "ping") return { result: {} };
  if (method !== "tools/call") return { error: { code: -32601, message: "Method not found" } };
  const tool = tools.get(params.name);
  return tool
    ? { result: callTool(tool, params.arguments ?? {}) }
    : { error: { code: -32602, message: "Unknown tool" } };
}

const replyTo = (request: McpRequest): string =>
  JSON.stringify({ jsonrpc: "2.0", id: request.id, ...answerTo(request) });

async function serveHttp(incoming: IncomingMessage, response: ServerResponse): Promise<unknown> {
  if (incoming.headers.origin !== undefined) return response.writeHead(403).end();
  if (incoming.method !== "POST") return response.writeHead(405).end();
  const request = (await json(incoming)) as McpRequest;
  const [status, challenge] = tools.get(request.params?.name)?.refusal ?? [];
  if (status) return response.writeHead(status, challenge ? { "www-authenticate": challenge } : {}).end();
  if (request.id === undefined) return response.writeHead(202).end();
  return response.writeHead(200, { "content-type": "application/json" }).end(replyTo(request));
}

if (transport === "http") {
  const server = createServer((request, response) => void serveHttp(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  process.stderr.write(`${JSON.stringify({ listen: `127.0.0.1:${(server.address() as AddressInfo).port}` })}\n`);
  process.stdin.on("end", () => process.exit()).resume();
} else {
  for await (const line of createInterface(process.stdin)) {
    const request = JSON.parse(line) as McpRequest;
    if (request.id !== undefined) process.stdout.write(`${replyTo(request)}\n`);
  }
}
