// A real MCP server: node sdk-server.js <1|2> <stdio|http> <claims|billing|general> [FILE that lists the handlers run]
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { z } from "zod";
import { CLAIMS_SERVERS } from "../../../dist/src/cli/demo/claims.js";

const [major, transport, name, logFile] = process.argv.slice(2);
const isV1 = major === "1";
const sdk = await import(isV1 ? "@modelcontextprotocol/sdk/server/mcp.js" : "@modelcontextprotocol/server");

const note = (line) => logFile && appendFileSync(logFile, `${line}\n`);
const answer = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }], structuredContent: value });
const shape = (fields) => (isV1 ? fields : z.object(fields));
const COLOUR = {
  message: "Which colour?",
  requestedSchema: { type: "object", properties: { colour: { type: "string" } } },
};

async function askColour(context, server) {
  if (isV1) return answer((await server.server.elicitInput(COLOUR, { relatedRequestId: context.requestId })).content);
  const given = sdk.acceptedContent(context.mcpReq.inputResponses, "colour");
  return given ? answer(given) : sdk.inputRequired({ inputRequests: { colour: sdk.inputRequired.elicit(COLOUR) } });
}

const GENERAL = {
  add: [{ a: z.number(), b: z.number() }, ({ a, b }) => answer({ sum: a + b }), { sum: z.number() }],
  echo: [{ text: z.string() }, ({ text }) => ({ content: [{ type: "text", text }] })],
  fail: [{}, () => Promise.reject(new Error("out of stock"))],
  count: [
    {},
    async (_, context) => {
      const { progressToken } = isV1 ? context._meta : context.mcpReq._meta;
      const notify = isV1 ? context.sendNotification : context.mcpReq.notify;
      for (const progress of [1, 2])
        await notify({ method: "notifications/progress", params: { progressToken, progress } });
      // A client drops progress that comes in the same read as the result.
      await new Promise((resolve) => setTimeout(resolve, 200));
      return answer({ counted: 2 });
    },
  ],
  wait: [
    {},
    (_, context) =>
      new Promise((resolve) => {
        const signal = isV1 ? context.signal : context.mcpReq.signal;
        signal.addEventListener("abort", () => (note("wait aborted"), resolve(answer({}))));
      }),
  ],
  ask: [{}, (_, context, server) => askColour(context, server)],
  paint: [{}, (_, context, server) => askColour(context, server)],
  erase: [{ path: z.string() }, ({ path }) => answer({ erased: path }), { erased: z.string() }],
};

function build() {
  const server = new sdk.McpServer({ name, version: "1.2.3" });
  const claimsTools = Object.entries(CLAIMS_SERVERS[name] ?? {}).map(([tool, run]) => [
    tool,
    [{ member_id: z.string() }, ({ member_id }) => answer(run(member_id))],
  ]);
  for (const [tool, [input, run, output]] of name === "general" ? Object.entries(GENERAL) : claimsTools) {
    const annotations = tool === "add" ? { readOnlyHint: true } : undefined;
    const definition = { inputSchema: shape(input), outputSchema: output && shape(output), annotations };
    server.registerTool(tool, definition, (sent, context) => (note(tool), run(sent, context, server)));
  }
  server.registerResource("motd", "note://motd", {}, (uri) => ({ contents: [{ uri: uri.href, text: "héllo" }] }));
  return server;
}

async function sessionHandler() {
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();
  return async (request, response) => {
    let session = sessions.get(request.headers["mcp-session-id"]);
    if (!session) {
      const onsessioninitialized = (id) => sessions.set(id, session);
      session = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
      await build().connect(session);
    }
    await session.handleRequest(request, response);
  };
}

if (transport === "http") {
  const handler = isV1
    ? await sessionHandler()
    : (await import("@modelcontextprotocol/node")).toNodeHandler(sdk.createMcpHandler(build));
  const server = createServer(handler).listen(0, "127.0.0.1", () => console.log(server.address().port));
} else if (isV1) {
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await build().connect(new StdioServerTransport());
} else {
  (await import("@modelcontextprotocol/server/stdio")).serveStdio(build);
}
