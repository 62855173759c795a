import { inspect } from "node:util";
import { expect, test } from "@jest/globals";
import { revealHeaders } from "../../../src/sdk/settings/headers.ts";
import { newAuthority } from "../../support/certificates.ts";
import { loadTestConfig } from "../../support/pipeline.ts";

const configOf = ({ receiver = "", exporter = "nop:", extension = "" }) => `
receivers:
  otlp: ${receiver}
exporters:
  ${exporter}
extensions:
  ${extension}
service:
  extensions: [${extension.split(":")[0]}]
  pipelines:
    traces: { receivers: [otlp], exporters: [${exporter.match(/^\s*[\w/]+/gm).join()}] }
`;
const http = (settings) => ({ receiver: `{ protocols: { http: { ${settings} } } }` });
const { cert } = newAuthority().issue();
const pem = (text) => JSON.stringify(text);

test("a Collector user's settings load unchanged", async () => {
  const config = await loadTestConfig(`
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
        transport: tcp
        include_metadata: true
        max_recv_msg_size_mib: 16
        max_concurrent_streams: 16
        read_buffer_size: 524288
        keepalive:
          server_parameters: { max_connection_idle: 11s, max_connection_age: 12s, time: 30s, timeout: 5s }
          enforcement_policy: { min_time: 10s, permit_without_stream: true }
      http:
        endpoint: ":4318"
        max_request_body_size: 20971520
        compression_algorithms: ["", gzip, zstd]
        cors:
          allowed_origins: ["http://*", "https://*"]
  otlp/bare:
    protocols:
      grpc:
exporters:
  otlp:
    endpoint: dns:///tempo:4317
    compression: zstd
    balancer_name: round_robin
    wait_for_ready: true
    keepalive: { time: 30s, timeout: 10s, permit_without_stream: true }
    tls: { insecure: true, insecure_skip_verify: true, ca_file: "", min_version: 1.2 }
  otlp/vendor:
    endpoint: https://otlp.example.com
    headers:
  otlphttp:
    endpoint: https://otlp.example.com/otlp
    max_idle_conns: 100
    compression_params: { level: 6 }
    tls:
  file:
    path: ./traces.json
    flush_interval: 1s
    rotation:
extensions:
  health_check:
    endpoint: 0.0.0.0:13133
    path: /health/status
    check_collector_pipeline: { enabled: true, interval: 5m, exporter_failure_threshold: 5 }
service:
  extensions: [health_check]
  pipelines:
    traces: { receivers: [otlp, otlp/bare], exporters: [otlp, otlp/vendor, otlphttp, file] }
`);

  expect(config.receivers.get("otlp/bare").settings.protocols).toEqual({
    grpc: expect.objectContaining({ endpoint: { host: "localhost", port: 4317 } }),
  });
  expect(config.exporters.get("otlp/vendor").settings.endpoint).toMatchObject({ host: "otlp.example.com", port: 443 });
  expect(config.exporters.get("file").settings.rotation).toMatchObject({ max_megabytes: 100 });
});

test("a bare receiver listens on loopback, on both transports", async () => {
  expect((await loadTestConfig(configOf({}))).receivers.get("otlp").settings.protocols).toMatchObject({
    grpc: { endpoint: { host: "localhost", port: 4317 } },
    http: { endpoint: { host: "localhost", port: 4318 } },
  });
});

test.each([
  '{ X-Key: "${env:KEY}", X-Org: 1.50 }',
  '[{ name: X-Key, value: "${env:KEY}" }, { name: X-Org, value: 1.50 }]',
])("the headers %s keep their text, and do not print", async (headers) => {
  const exporter = `otlp_http: { endpoint: "https://me:hunter2@otlp.example.com", headers: ${headers} }`;

  const { settings } = (await loadTestConfig(configOf({ exporter }), { env: { KEY: "0123" } })).exporters.get(
    "otlp_http",
  );

  expect(revealHeaders(settings.headers)).toEqual({ "x-key": "0123", "x-org": "1.50" });
  expect(inspect(settings, { depth: null })).not.toMatch(/0123|hunter2/);
});

test.each(
  [
    [{ receiver: "{ protocols: {} }" }, /protocols: expected grpc, http or both/],
    [http("endpoint: 4318"), /http\.endpoint: expected host:port/],
    [http("middlewares: []"), /middlewares: unsupported key/],
    [http("auth: { authenticator: oidc }"), /auth\.authenticator: .*service\.extensions/],
    [http("tls: {}"), /tls\.cert_file: it is missing/],
    [http("tls: { cert_file: absent.pem }"), /tls\.cert_file: .*ENOENT/],
    [http(`tls: { cert_pem: ${pem(cert)}, key_pem: ${pem(newAuthority().issue().key)} }`), /key_pem: .*MISMATCH/],
    [{ exporter: "otlp: { endpoint: tempo:4317, tls: { ca_pem: hunter2 } }" }, /ca_pem: it holds no certificate/],
    [{ exporter: "otlp: { endpoint: tempo:4317, tls: { cipher_suites: [ROT13] } }" }, /cipher_suites: .*not known/],
    [{ exporter: "otlp: { endpoint: http://tempo:4318/v1/traces }" }, /endpoint: expected host:port with no path/],
    [{ exporter: "otlp: { endpoint: 127.0.0.1:4317 }" }, /endpoint: .*own receiver/],
    [
      { exporter: "otlp_http: { traces_endpoint: http://localhost:4318/v1/traces }" },
      /traces_endpoint: .*own receiver/,
    ],
    [{ exporter: "otlp_http:" }, /endpoint is missing/],
    [{ exporter: "otlp_http: { endpoint: tempo:4318 }" }, /endpoint: .*http:\/\//],
    [{ exporter: 'otlp: { endpoint: tempo:4317, headers: { key: "hunter2\\r\\nx: y" } }' }, /headers\.key: .*one line/],
    [{ exporter: 'otlp: { endpoint: tempo:4317, headers: { "a b": hunter2 } }' }, /headers.*header name/],
    [{ exporter: "otlp: { endpoint: tempo:4317, headers: { connection: close } }" }, /headers: connection is set by/],
    [{ exporter: "otlp_http: { endpoint: http://tempo, headers: { Upgrade: h2c } }" }, /headers: upgrade is set by/],
    [{ exporter: "file: { path: out }\n  file/again: { path: ./out }" }, /path: another file exporter/],
    [{ extension: 'bearertokenauth: { token: "" }' }, /token: expected a token/],
    [{ extension: "bearertokenauth:" }, /expected token, tokens or filename/],
    [{ extension: "bearertokenauth: { filename: absent }" }, /filename: .*ENOENT/],
  ].map(([parts, expected]) => ({ parts, expected })),
)("a mistake is reported as $expected", async ({ parts, expected }) => {
  const message = await loadTestConfig(configOf(parts)).catch((error) => error.message);

  expect(message).toMatch(expected);
  expect(message).not.toMatch(/hunter2|BEGIN/);
});
