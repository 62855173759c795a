// An MCP server over stdio, with one tool that knows one ticket.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const server = new Server({ name: "tracker", version: "1.0.0" }, { capabilities: { tools: {} } });
const inputSchema = { type: "object", properties: { ticket_id: { type: "string" } }, required: ["ticket_id"] };

server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: [{ name: "get_ticket", description: "Read a ticket.", inputSchema, annotations: { readOnlyHint: true } }],
}));
server.setRequestHandler(CallToolRequestSchema, ({ params: { arguments: args } }) =>
  args.ticket_id === "T-1"
    ? { content: [{ type: "text", text: '{"ticket_id":"T-1","state":"open"}' }] }
    : { content: [{ type: "text", text: "The tracker's index is being rebuilt." }], isError: true },
);
await server.connect(new StdioServerTransport());
