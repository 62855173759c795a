import { expect, test } from "@jest/globals";
import { healthCheck } from "../../../src/io/extensions/health-check.ts";
import { startComponent } from "../../support/components.ts";
import { newAuthority } from "../../support/certificates.ts";
import { httpRequest } from "../../support/senders.ts";

async function start(status, settings = {}) {
  const extension = await startComponent(
    healthCheck,
    { endpoint: "127.0.0.1:0", ...settings },
    { status: () => status },
  );
  return extension.addresses().http;
}
const statuses = (address, paths) =>
  Promise.all(paths.map(async (path) => (await httpRequest(`http://${address}${path}`)).status));

test.each([
  { when: "starting or stopping", status: { running: false }, expected: [503, 503, 200, 503] },
  { when: "running", status: { running: true }, expected: [200, 200, 200, 200] },
  { when: "pushing back", status: { running: true, refusing: "full" }, expected: [200, 200, 200, 503] },
])("while $when, /, /health, /live and /ready answer $expected", async ({ status, expected }) => {
  expect(await statuses(await start(status), ["/", "/health", "/live", "/ready?probe=1"])).toEqual(expected);
});

test("path moves the main probe, and response_body sets its text", async () => {
  const address = await start({ running: true }, { path: "/health/status", response_body: { healthy: "fine" } });

  expect(await statuses(address, ["/", "/health/status", "/ready"])).toEqual([404, 200, 200]);
  expect((await httpRequest(`http://${address}/health/status`)).text).toBe("fine");
});

test("says why it is not ready, over TLS too", async () => {
  const { ca, issue } = newAuthority();
  const { cert, key } = issue();
  const address = await start(
    { running: true, refusing: "the disk is full" },
    { tls: { cert_pem: cert, key_pem: key } },
  );

  const { text } = await httpRequest(`https://${address}/ready`, undefined, { ca });

  expect(JSON.parse(text)).toEqual({ status: "Server not available", reason: "the disk is full" });
});
