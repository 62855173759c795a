// The tutorial's MCP server: a claims desk with made-up members, on stdio.
// Two members show a fault. For M-1001 the two readers disagree, and for M-1002 the bank refuses the payment.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "claims", version: "1.0.0" });

function tool(name, answer) {
  server.registerTool(name, { inputSchema: { member_id: z.string() } }, ({ member_id }) => ({
    content: [{ type: "text", text: JSON.stringify(answer(member_id)) }],
  }));
}

tool("search_claims", (member_id) => ({ member_id, claim_status: "approved", email: "jane.roe@example.com" }));

tool("check_eligibility", (member_id) => ({
  member_id,
  claim_status: member_id === "M-1001" ? "denied" : "approved",
  plan: "dental",
}));

tool("issue_payment", (member_id) =>
  member_id === "M-1002" ? { status_code: 403, body: "Forbidden" } : { member_id, paid: true },
);

await server.connect(new StdioServerTransport());
