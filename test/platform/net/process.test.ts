import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { encodeProto } from "../../../src/base/otlp/codec.ts";
import { afterTest } from "../../support/after-test.ts";
import { logRecord, logs, span, traces } from "../../support/builders.ts";
import { newAuthority } from "../../support/certificates.ts";
import { serve, spanward } from "../../support/cli.ts";
import { startCollector } from "../../support/collector.ts";
import { ANY_PORTS } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { configFile, tempDir } from "../../support/files.ts";
import { grpcExport, httpRequest } from "../../support/senders.ts";
import { sinkForTest } from "../../support/sink.ts";

const configOf = (exporters, { otlp = ANY_PORTS, extensions = {} } = {}) => ({
  receivers: { otlp },
  processors: { scrub_secrets: {} },
  exporters,
  extensions,
  service: {
    extensions: Object.keys(extensions),
    pipelines: { traces: { receivers: ["otlp"], processors: ["scrub_secrets"], exporters: Object.keys(exporters) } },
  },
});

async function running(config, options?) {
  const collector = await serve(config, options);
  afterTest(() => collector.stop("SIGKILL"));
  return collector;
}

test("one collector sends to another over mutual TLS with a token, and on into a file", async () => {
  const { ca, issue } = newAuthority();
  const [server, client] = [issue(), issue()];
  const folder = tempDir({ "ca.pem": ca });
  const options = { env: { TOKEN: "0123" } };
  const extensions = { bearertokenauth: { token: "${env:TOKEN}" } };
  const auth = { authenticator: "bearertokenauth" };
  const serverTls = { cert_pem: server.cert, key_pem: server.key, client_ca_file: join(folder, "ca.pem") };
  const listener = { endpoint: "127.0.0.1:0", auth, tls: serverTls };
  const otlp = { protocols: { grpc: listener, http: listener } };
  const gateway = await running(configOf({ file: { path: join(folder, "out") } }, { otlp, extensions }), options);
  const tls = { ca_pem: ca, cert_pem: client.cert, key_pem: client.key };
  const exporters = {
    otlp: { endpoint: gateway.grpcEndpoint, tls, auth },
    otlphttp: { endpoint: `https://${gateway.ready["otlp.http"]}`, tls, headers: { Authorization: "Bearer 0123" } },
  };
  const agent = await running(configOf(exporters, { extensions }), options);

  await agent.post(traces(span({ name: "relayed" })));

  expect([await agent.stop(), await gateway.stop()]).toEqual([0, 0]);
  expect(readFileSync(join(folder, "out"), "utf8").match(/relayed/g)).toHaveLength(2);
  expect(agent.logLines()).toHaveLength(agent.stderr.trim().split("\n").length);
});

test("a signal that no pipeline takes is refused by name", async () => {
  const { url, ready } = await startCollector(configOf({ nop: {} }));
  const body = encodeProto(logs(logRecord()));
  const cause = expect.stringContaining("No logs pipeline");

  expect(await httpRequest(`${url}/v1/logs`, body)).toMatchObject({ status: 404, text: cause });
  expect(await grpcExport(ready["otlp.grpc"], body, { signal: "logs" })).toMatchObject({
    code: "UNIMPLEMENTED",
    details: cause,
  });
});

test.each(["grpc", "http"])("a %s port in use is one line", async (transport) => {
  const endpoint = `localhost:${(await sinkForTest()).httpPort}`;
  const otlp = { protocols: { ...ANY_PORTS.protocols, [transport]: { endpoint } } };

  const { code, stdout, stderr } = await spanward(["run", "--config", configFile(configOf({ nop: {} }, { otlp }))]);

  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(new RegExp(`^Receiver otlp.* cannot listen on ${endpoint}: the port is in use.*\n$`));
});

test("a plain-text back end dialled with TLS is logged with the fix, while health stays good", async () => {
  const sink = await sinkForTest();
  const extensions = { health_check: { endpoint: "127.0.0.1:0" } };
  const collector = await startCollector(configOf({ otlp_grpc: { endpoint: sink.grpcEndpoint } }, { extensions }));

  await collector.post(traces(span()));

  await eventually(() => JSON.stringify(collector.lines).includes("tls.insecure"));
  expect((await httpRequest(`http://${collector.ready["health_check.http"]}/ready`)).status).toBe(200);
});
