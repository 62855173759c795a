import { once } from "node:events";
import { writeFileSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { otlpGrpcExporter } from "../../../src/io/exporters/otlp/grpc.ts";
import { otlpHttpExporter } from "../../../src/io/exporters/otlp/http.ts";
import { bearerTokenAuth } from "../../../src/io/extensions/bearer-token-auth.ts";
import { afterTest } from "../../support/after-test.ts";
import { logRecord, logs } from "../../support/builders.ts";
import { newAuthority } from "../../support/certificates.ts";
import { exportRequest, startComponent } from "../../support/components.ts";
import { eventually } from "../../support/eventually.ts";
import { tempDir } from "../../support/files.ts";
import { sinkForTest } from "../../support/sink.ts";

const authority = newAuthority();
const { ca } = authority;
const DELIVERED = "delivered";
const outcome = (exporter, batch?) =>
  exporter.send(exportRequest(batch)).then(
    () => DELIVERED,
    (error) => `${error.kind}: ${error.message}`,
  );
const sendOnce = async (definition, settings, context?) => outcome(await startComponent(definition, settings, context));

/** A proxy that takes every request to one port on loopback, whatever host was asked for. */
async function startProxy(port: number) {
  const seen: { method; url; login }[] = [];
  const note = ({ method, url, headers }) => seen.push({ method, url, login: headers["proxy-authorization"] });
  const server = http.createServer((request, response) => {
    note(request);
    const { method, headers, url: path } = request;
    request.pipe(http.request({ host: "127.0.0.1", port, method, headers, path }, (reply) => reply.pipe(response)));
  });
  server.on("connect", (request, client) => {
    note(request);
    const upstream = net.connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client
      .on("error", () => {})
      .pipe(upstream.on("error", () => {}))
      .pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => server.close());
  return { seen, address: `127.0.0.1:${server.address().port}` };
}

function setEnvironment(variables) {
  const { process } = productGlobals;
  const before = process.env;
  process.env = { ...variables };
  afterTest(() => (process.env = before));
}

describe.each([
  {
    name: "otlp_grpc",
    definition: otlpGrpcExporter,
    portOf: (sink) => sink.grpcPort,
    plain: (sink) => ({ endpoint: `http://${sink.grpcEndpoint}`, tls: { insecure: true } }),
    secure: (address) => address,
  },
  {
    name: "otlp_http",
    definition: otlpHttpExporter,
    portOf: (sink) => sink.httpPort,
    plain: (sink) => ({ endpoint: sink.url }),
    secure: (address) => `https://${address}`,
  },
])("$name", ({ definition, portOf, plain, secure }) => {
  const secureEndpoint = (sink) => secure(`127.0.0.1:${portOf(sink)}`);
  const overTls = (sink, tls) => sendOnce(definition, { endpoint: secureEndpoint(sink), tls });

  test.each([{ "X-Scope-OrgID": "team-a\n" }, [{ name: "X-Scope-OrgID", value: "team-a" }]].map((form) => [form]))(
    "sends the headers %j and the authenticator's token",
    async (headers) => {
      const sink = await sinkForTest();
      const extension = await startComponent(bearerTokenAuth, { tokens: ["first", "second"] });
      const settings = { ...plain(sink), headers, auth: { authenticator: "bearertokenauth" } };

      await sendOnce(definition, settings, { extension: () => extension });

      expect(sink.requests[0].headers).toMatchObject({
        "x-scope-orgid": "team-a",
        authorization: "Bearer first",
        "user-agent": expect.stringMatching(/^spanward\//),
      });
    },
  );

  test("verifies the destination's certificate and name", async () => {
    const sink = await sinkForTest({ tls: authority.issue() });
    const misnamed = await sinkForTest({ tls: authority.issue(["backend.test"]) });

    expect(await overTls(sink, {})).toMatch(/^retry.*tls\.ca_file/);
    expect(await overTls(misnamed, { ca_pem: ca })).toMatch(/^retry.*tls\.server_name_override/);
    expect([...sink.requests, ...misnamed.requests]).toEqual([]);
    expect(await overTls(sink, { ca_pem: ca })).toBe(DELIVERED);
    expect(await overTls(sink, { insecure_skip_verify: true })).toBe(DELIVERED);
    expect(await overTls(misnamed, { ca_pem: ca, server_name_override: "backend.test" })).toBe(DELIVERED);
  });

  test("presents its certificate for mutual TLS, and picks up a renewed one", async () => {
    const sink = await sinkForTest({ tls: { ...authority.issue(), ca } });
    const [stale, renewed] = [newAuthority().issue(), authority.issue()];
    const folder = tempDir({ "both.pem": stale.cert + stale.key });
    const tls = { ca_pem: ca, cert_file: "both.pem", key_file: "both.pem", reload_interval: "20ms" };
    const exporter = await startComponent(definition, { endpoint: secureEndpoint(sink), tls }, { folder });

    expect(await overTls(sink, { ca_pem: ca })).toMatch(/^retry/);
    expect(await outcome(exporter)).toMatch(/^retry/);
    writeFileSync(join(folder, "both.pem"), renewed.cert + renewed.key);

    await eventually(async () => (await outcome(exporter)) === DELIVERED);
  });

  test("names tls.insecure when the destination speaks plain text", async () => {
    expect(await overTls(await sinkForTest(), {})).toMatch(/^retry.*tls\.insecure/);
  });

  test("names the other exporter when the port is the other transport's", async () => {
    const sink = await sinkForTest();
    const swapped = { url: `http://${sink.grpcEndpoint}`, grpcEndpoint: `127.0.0.1:${sink.httpPort}` };

    expect(await sendOnce(definition, plain(swapped))).toMatch(/^retry.*use the otlp_(grpc|http) exporter/);
  });

  test("tunnels through HTTPS_PROXY, and still verifies the destination", async () => {
    const sink = await sinkForTest({ tls: authority.issue(["backend.test"]) });
    const proxy = await startProxy(portOf(sink));
    setEnvironment({ HTTPS_PROXY: `http://me:p%40ss@${proxy.address}` });

    expect(await sendOnce(definition, { endpoint: secure("backend.test:443"), tls: { ca_pem: ca } })).toBe(DELIVERED);
    expect(proxy.seen).toEqual([{ method: "CONNECT", url: "backend.test:443", login: `Basic ${btoa("me:p@ss")}` }]);
    expect(await sendOnce(definition, { endpoint: secure("other.test:443"), tls: { ca_pem: ca } })).toMatch(/name/);
  });

  test("names a proxy variable that it cannot use, and not its password", async () => {
    setEnvironment({ HTTPS_PROXY: "ftp://me:hunter2@127.0.0.1:1" });

    await expect(startComponent(definition, { endpoint: secure("backend.test:443") })).rejects.toMatchObject({
      name: "UserError",
      message: expect.stringMatching(/^HTTPS_PROXY must be(?!.*hunter2)/),
    });
  });

  test("reaches loopback without the environment's proxy", async () => {
    const sink = await sinkForTest();
    const proxy = await startProxy(portOf(sink));
    setEnvironment({ http_proxy: `http://${proxy.address}`, https_proxy: `http://${proxy.address}` });

    expect(await sendOnce(definition, plain(sink))).toBe(DELIVERED);
    expect(proxy.seen).toEqual([]);
  });
});

describe("otlp_http", () => {
  test("forwards plain HTTP through proxy_url", async () => {
    const sink = await sinkForTest();
    const proxy = await startProxy(sink.httpPort);

    expect(await sendOnce(otlpHttpExporter, { endpoint: sink.url, proxy_url: `http://${proxy.address}` })).toBe(
      DELIVERED,
    );
    expect(proxy.seen).toMatchObject([{ method: "POST", url: `${sink.url}/v1/traces` }]);
  });

  test("adds the signal's path to endpoint, and uses a signal's own URL as given", async () => {
    const sink = await sinkForTest();
    const endpoint = `${sink.url.replace("//", "//me:pw@")}/otlp/?team=a`;
    const exporter = await startComponent(otlpHttpExporter, { endpoint, logs_endpoint: `${sink.url}/my-logs` });

    await outcome(exporter);
    await outcome(exporter, logs(logRecord()));

    expect(sink.requests.map(({ path, headers }) => [path, headers.authorization])).toEqual([
      ["/otlp/v1/traces?team=a", `Basic ${btoa("me:pw")}`],
      ["/my-logs", undefined],
    ]);
  });

  test("does not add a signal's path twice", async () => {
    const sink = await sinkForTest();
    const exporter = await startComponent(otlpHttpExporter, { endpoint: `${sink.url}/v1/traces` });

    await outcome(exporter);
    await outcome(exporter, logs(logRecord()));

    expect(sink.requests.map(({ path }) => path)).toEqual(["/v1/traces", "/v1/logs"]);
  });

  test.each([
    [undefined, "gzip"],
    ["zstd", "gzip"],
    ["lz4", "gzip"],
    ["none", undefined],
  ])("compression: %s is sent as %s", async (compression, sent) => {
    const sink = await sinkForTest();

    await sendOnce(otlpHttpExporter, { endpoint: sink.url, compression });

    expect(sink.requests[0].headers["content-encoding"]).toBe(sent);
  });
});

test("otlp_grpc names itself by user_agent", async () => {
  const sink = await sinkForTest();

  await sendOnce(otlpGrpcExporter, { endpoint: sink.grpcEndpoint, tls: { insecure: true }, user_agent: "edge/1" });

  expect(sink.requests[0].headers["user-agent"]).toMatch(/^edge\/1 /);
});

test.each([
  [true, "keep-alive"],
  [false, "close"],
])("otlp_http with keepalive.enabled: %s asks for %s", async (enabled, connection) => {
  const sink = await sinkForTest();

  await sendOnce(otlpHttpExporter, { endpoint: sink.url, keepalive: { enabled } });

  expect(sink.requests[0].headers.connection).toBe(connection);
});
