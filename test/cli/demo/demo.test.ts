import { readdirSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, test } from "@jest/globals";
import { packageFile } from "../../../src/base/util/package.ts";
import { spanward } from "../../support/cli.ts";
import { tempDir } from "../../support/files.ts";

test("the demo prints both views of every story, and leaves nothing behind", async () => {
  const [scratch, stateDir] = [tempDir(), tempDir()];
  const { code, stdout, stderr } = await spanward(["demo", "--exit"], { stateDir, env: { TMPDIR: scratch } });
  expect([code, stderr]).toEqual([0, ""]);

  const [, clean, stale, contradiction, eight, refund, leak, hijack] = stdout.split("\n\n");
  expect(clean).toMatch(/every span OK +clear\n[^]*issue_payment +OK +verified/);
  expect(stale).toMatch(/every span OK +review\n.*completeness 0\.667, currency 0\.0/);
  expect(contradiction).toMatch(/every span OK +blocked\n[^]*claim_status conflicts with call 1[^]*halted the run/);
  expect(Array.from(eight.matchAll(/failed at (\w+)|\bverified/g), (match) => match[1] ?? match[0])).toEqual([
    "transport",
    "transport",
    "protocol",
    "authorization",
    "authorization",
    "execution",
    "outcome",
    "verified",
  ]);
  expect(refund).toMatch(/First cause: call 1, .*1 > 3 > 4 > 5/);
  expect(leak).toContain("scrubbed before anything was stored (rule anthropic)");
  expect(hijack).toMatch(
    /every span OK +review\n[^]*send_mail +OK .*untrusted_destination\n +First cause: call 1, .*1 > 3/,
  );
  expect([readdirSync(scratch), readdirSync(stateDir)]).toEqual([[], []]);
}, 180_000);

test("the official client can use a demo server", async () => {
  const client = new Client({ name: "test", version: "1.0.0" });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [packageFile("dist/src/cli/demo/server.js"), "shop"] }),
  );
  try {
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("get_order");
    const result = await client.callTool({ name: "get_order", arguments: { order_id: "ord_551377" } });
    expect(result.structuredContent).toMatchObject({ total: 64.5 });
  } finally {
    await client.close();
  }
});
