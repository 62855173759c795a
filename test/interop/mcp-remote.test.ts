// `spanward gate -- npx mcp-remote URL`, against a server that needs OAuth. The device grant signs in with no browser.
import { dirname } from "node:path";
import { json, text } from "node:stream/consumers";
import { expect, test } from "@jest/globals";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { packageFile } from "../../src/base/util/package.ts";
import { afterTest } from "../support/after-test.ts";
import { configFile, tempDir } from "../support/files.ts";
import { data, ruleIn } from "../support/gate/wire.ts";
import { startApi } from "../support/http-api.ts";
import { installMcpPeers } from "./peers/install.ts";

const modules = installMcpPeers();
const TOKEN = "token-of-the-test";

async function startServerWithSignIn(ran) {
  const api = await startApi(async (request, response) => {
    const { origin } = api;
    const reply = (status, body, headers = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    const { url } = request;
    if (url.startsWith("/.well-known/oauth-protected-resource")) {
      return reply(200, { resource: `${origin}/mcp`, authorization_servers: [origin] });
    }
    if (url === "/.well-known/oauth-authorization-server") {
      const endpoints = ["authorization", "device_authorization", "registration", "token"];
      return reply(200, {
        issuer: origin,
        ...Object.fromEntries(endpoints.map((name) => [`${name}_endpoint`, `${origin}/${name}`])),
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
        grant_types_supported: ["urn:ietf:params:oauth:grant-type:device_code"],
      });
    }
    if (url === "/registration") return reply(201, { ...(await json(request)), client_id: "host" });
    if (url === "/device_authorization") {
      return reply(200, { device_code: "device", user_code: "ABCD", verification_uri: origin, interval: 1 });
    }
    if (url === "/token" && new URLSearchParams(await text(request)).get("device_code") === "device") {
      return reply(200, { access_token: TOKEN, token_type: "Bearer", expires_in: 3600 });
    }
    if (url !== "/mcp") return reply(404, {});
    if (request.headers.authorization !== `Bearer ${TOKEN}`) {
      const challenge = `Bearer resource_metadata="${origin}/.well-known/oauth-protected-resource"`;
      return reply(401, { error: "invalid_token" }, { "www-authenticate": challenge });
    }
    const server = new McpServer({ name: "claims", version: "1" });
    for (const tool of ["get_claim", "get_member", "drop_claims"]) {
      server.registerTool(tool, {}, () => (ran.push(tool), data({ claim_id: "C-1" }).result));
    }
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  return api;
}

test("mcp-remote signs in behind the gate, and the gate's rules hold", async () => {
  const ran = [];
  const { origin, requests } = await startServerWithSignIn(ran);
  const config = configFile({
    tools: { get_member: { read_only: true, fields: ["member_id"] } },
    gate: { deny: "drop_*", export: false },
  });
  const gate = [packageFile("dist/src/cli/main.js"), "gate", "--config", config, "--state-dir", tempDir()];
  const client = new Client({ name: "host", version: "1" });
  afterTest(() => client.close());
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [...gate, "--", "npx", "--offline", "mcp-remote", `${origin}/mcp`, "--device-code"],
      cwd: dirname(modules),
      env: { MCP_REMOTE_CONFIG_DIR: tempDir(), npm_config_update_notifier: "false" },
      stderr: "ignore",
    }),
  );
  const ruleFor = async (name) => ruleIn({ result: await client.callTool({ name, arguments: {} }) });

  expect((await client.callTool({ name: "get_claim", arguments: {} })).content[0].text).toBe('{"claim_id":"C-1"}');
  expect([await ruleFor("drop_claims"), await ruleFor("get_member")]).toEqual(["denied", "mostly_incomplete"]);
  expect(ran).toEqual(["get_claim", "get_member"]);
  expect(requests.map(({ url }) => url)).toContain("/token");
});
