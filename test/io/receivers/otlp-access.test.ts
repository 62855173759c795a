import { writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { bearerTokenAuth } from "../../../src/io/extensions/bearer-token-auth.ts";
import { newAuthority } from "../../support/certificates.ts";
import { oneSpan, startComponent, startReceiver } from "../../support/components.ts";
import { eventually } from "../../support/eventually.ts";
import { tempDir } from "../../support/files.ts";
import { grpcExport, httpRequest } from "../../support/senders.ts";

test("localhost is every loopback address that the machine has", async () => {
  const { http, grpc } = await startReceiver({ both: { endpoint: "localhost:0" } });
  const interfaces = Object.values(networkInterfaces()).flat();
  const hosts = interfaces.some(({ address }) => address === "::1") ? ["127.0.0.1", "[::1]"] : ["127.0.0.1"];

  for (const host of hosts) {
    expect((await httpRequest(`http://${http.replace("localhost", host)}/v1/traces`, "{}")).status).toBe(200);
    expect((await grpcExport(grpc.replace("localhost", host), oneSpan())).code).toBe("OK");
  }
});

describe("paths", () => {
  test.each([
    ["/v1/traces?tenant=a", 200],
    ["/api/public/otel/v1/traces", 200],
    ["//v1/traces", 200],
    ["/", 404],
    ["/xv1/traces", 404],
    ["/v1/logs", 404],
    ["/ingest", 200],
  ])("%s gets %d where logs have a path of their own", async (path, status) => {
    const { url } = await startReceiver({ http: { logs_url_path: "ingest" } });

    expect((await httpRequest(url + path, "{}")).status).toBe(status);
  });

  test("a wrong path is told the right ones, and is not repeated", async () => {
    const { url } = await startReceiver();

    const { text } = await httpRequest(`${url}/private-name`, "{}");

    expect(text).toContain("/v1/traces, /v1/logs, /v1/metrics");
    expect(text).not.toContain("private-name");
  });
});

test("a token is required on both transports, before any of the body is kept", async () => {
  const extension = await startComponent(bearerTokenAuth, { token: "right" });
  const both = { auth: { authenticator: "bearertokenauth" } };
  const { tracesUrl, grpc, intake } = await startReceiver({ both, extension: () => extension });
  const attempt = async (headers) => [
    (await httpRequest(tracesUrl, oneSpan(), { headers })).status,
    (await grpcExport(grpc, oneSpan(), { headers })).code,
  ];

  expect(await attempt({ authorization: "Bearer right" })).toEqual([200, "OK"]);
  intake.budget = 0;
  expect(await attempt({})).toEqual([401, "UNAUTHENTICATED"]);
  expect(await attempt({ authorization: "Bearer wrong" })).toEqual([401, "UNAUTHENTICATED"]);
  expect(intake.items).toHaveLength(2);
});

describe("CORS", () => {
  const preflight = (url, origin) =>
    httpRequest(url, undefined, {
      method: "OPTIONS",
      headers: { origin, "access-control-request-method": "POST", "access-control-request-headers": "x-tenant" },
    });

  test("is off by default, and the types that need no preflight are refused", async () => {
    const { tracesUrl } = await startReceiver();

    const { status, headers } = await preflight(tracesUrl, "https://app.example");

    expect(status).toBe(405);
    expect(headers).not.toHaveProperty("access-control-allow-origin");
    expect((await httpRequest(tracesUrl, "{}", { headers: { "content-type": "text/plain" } })).status).toBe(415);
  });

  test("lets in the listed origins only", async () => {
    const cors = { allowed_origins: ["https://*.shop.example"], allowed_headers: ["X-Tenant"], max_age: 60 };
    const { tracesUrl } = await startReceiver({ http: { cors } });
    const origin = "https://eu.shop.example";

    expect((await preflight(tracesUrl, origin)).headers).toMatchObject({
      "access-control-allow-origin": origin,
      "access-control-allow-headers": expect.stringMatching(/content-type.*X-Tenant/),
      "access-control-max-age": "60",
    });
    const posted = await httpRequest(tracesUrl, "{}", { headers: { origin } });
    expect(posted.headers).toMatchObject({ "access-control-allow-origin": origin, vary: "Origin" });
    const stranger = await preflight(tracesUrl, `${origin}.other.example`);
    expect(stranger.headers).not.toHaveProperty("access-control-allow-origin");
  });
});

describe("TLS", () => {
  const authority = newAuthority();
  const { ca } = authority;
  const server = authority.issue();
  const files = { cert_file: "cert.pem", key_file: "key.pem" };
  const folderOf = () => tempDir({ "cert.pem": server.cert, "key.pem": server.key, "ca.pem": ca });
  const attempt = async ({ tracesUrl, grpc }, tls) => [
    (await httpRequest(tracesUrl, oneSpan(), tls).catch(() => undefined))?.status,
    (await grpcExport(grpc.replace("127.0.0.1", "localhost"), oneSpan(), { tls })).code,
  ];

  test("serves both transports, and no plain text", async () => {
    const running = await startReceiver({ both: { tls: files }, folder: folderOf() });

    expect(await attempt(running, { ca })).toEqual([200, "OK"]);
    expect((await grpcExport(running.grpc, oneSpan())).code).toBe("UNAVAILABLE");
    await expect(httpRequest(`http://${running.http}/v1/traces`, oneSpan())).rejects.toBeDefined();
    expect(running.intake.items).toHaveLength(2);
  });

  test("reads PEM files that were saved with a byte order mark and CRLF", async () => {
    const saved = (pem) => `\uFEFF${pem.replaceAll("\n", "\r\n")}`;
    const folder = tempDir({ "cert.pem": saved(server.cert), "key.pem": saved(server.key), "ca.pem": saved(ca) });
    const running = await startReceiver({ both: { tls: { ...files, client_ca_file: "ca.pem" } }, folder });

    expect(await attempt(running, { ca, ...authority.issue() })).toEqual([200, "OK"]);
  });

  test("with client_ca_file, takes only senders that it certified", async () => {
    const tls = { ...files, client_ca_file: "ca.pem" };
    const running = await startReceiver({ both: { tls }, folder: folderOf() });

    expect(await attempt(running, { ca })).toEqual([undefined, "UNAVAILABLE"]);
    expect(await attempt(running, { ca, ...newAuthority().issue() })).toEqual([undefined, "UNAVAILABLE"]);
    expect(await attempt(running, { ca, ...authority.issue() })).toEqual([200, "OK"]);
    expect(running.intake.items).toHaveLength(2);
  });

  test("keeps to min_version and cipher_suites", async () => {
    const cipher_suites = ["TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"];
    const modern = await startReceiver({ both: { tls: { ...files, min_version: 1.3 } }, folder: folderOf() });
    const narrow = await startReceiver({ both: { tls: { ...files, cipher_suites } }, folder: folderOf() });
    const post = ({ tracesUrl }, ciphers) => httpRequest(tracesUrl, "{}", { ca, maxVersion: "TLSv1.2", ciphers });

    await expect(post(modern, undefined)).rejects.toBeDefined();
    await expect(post(narrow, "ECDHE-ECDSA-AES128-GCM-SHA256")).rejects.toBeDefined();
    expect((await post(narrow, "ECDHE-ECDSA-AES256-GCM-SHA384")).status).toBe(200);
    expect((await httpRequest(narrow.tracesUrl, "{}", { ca, minVersion: "TLSv1.3" })).status).toBe(200);
  });

  test("picks up a renewed certificate, and keeps the old one while the files do not match", async () => {
    const folder = folderOf();
    const running = await startReceiver({ both: { tls: { ...files, reload_interval: "20ms" } }, folder });
    const next = newAuthority();
    const renewed = next.issue();

    writeFileSync(join(folder, "cert.pem"), renewed.cert);
    await eventually(() => running.receiver.logged.length > 0);
    expect(await attempt(running, { ca })).toEqual([200, "OK"]);

    writeFileSync(join(folder, "key.pem"), renewed.key);
    await eventually(async () => String(await attempt(running, { ca: next.ca })) === "200,OK");
  });
});

test.each([
  [{ idle_timeout: "7s" }, { "keep-alive": "timeout=7" }],
  [{ enabled: false }, { connection: "close" }],
])("keepalive: %j shows in a reply", async (keepalive, headers) => {
  const { tracesUrl } = await startReceiver({ http: { keepalive } });

  const reply = await fetch(tracesUrl, { method: "POST", headers: { "content-type": "application/json" }, body: "{}" });

  expect(Object.fromEntries(reply.headers)).toMatchObject(headers);
});
