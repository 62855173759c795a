import { request as httpRequest } from "node:http";
import { json } from "node:stream/consumers";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "@jest/globals";
import { newTrace } from "../support/builders.ts";
import { eventually } from "../support/eventually.ts";
import { startHttpGate } from "../support/gate/program.ts";
import { data, ruleIn } from "../support/gate/wire.ts";
import { startApi } from "../support/http-api.ts";
import { judge } from "../support/judged.ts";
import { sinkForTest } from "../support/sink.ts";

const STREAM = { "content-type": "text/event-stream" };
const CHALLENGE =
  'Bearer error="insufficient_scope", scope="claims:write", error_description="ann@example.com may not"';

const reply = (id) => JSON.stringify({ id, ...data({ a: 1 }) });
const compressed = (response, encoding, body, headers = { "content-type": "application/json" }) =>
  response.writeHead(200, { ...headers, "content-encoding": encoding }).end(body);

async function setUp(config = {}) {
  const answers = {
    forbidden: (response) => response.writeHead(403, { "www-authenticate": CHALLENGE }).end("no"),
    cut: (response) => response.writeHead(200, STREAM).end(": hello\r\n\r\n"),
    moved: (response) => response.writeHead(307, { location: "http://127.0.0.1:1/mcp" }).end(),
    resumed: (response) => response.writeHead(200, STREAM).end("id: 1\ndata:\n\n"),
    looping: (response) => response.writeHead(308, { location: "/mcp" }).end(),
    slash: (response, id, { url }) =>
      url === "/mcp/" ? answers.usual(response, id) : response.writeHead(307, { location: "/mcp/" }).end(),
    gzip: (response, id) => compressed(response, "gzip", gzipSync(reply(id))),
    deflate: (response, id) => compressed(response, "deflate", deflateSync(reply(id))),
    br: (response, id) => compressed(response, "br", brotliCompressSync(`data: ${reply(id)}\n\n`), STREAM),
    inflating: (response) => compressed(response, "gzip", gzipSync(" ".repeat(100_000))),
    corrupt: (response) => compressed(response, "gzip", "plain"),
    usual: (response, id) => response.writeHead(200, { "content-type": "application/json" }).end(reply(id)),
  };
  const server = await startApi(async (request, response) => {
    if (request.method === "GET") {
      const lines = JSON.stringify({ id: "resumed", ...data({ a: 1 }) }, null, 1).split("\n");
      return response.writeHead(200, STREAM).end(`id: 2\r\n${lines.map((line) => `data: ${line}\r\n`).join("")}\r\n`);
    }
    const { id, params } = await json(request);
    (answers[params.name] ?? answers.usual)(response, id, request);
  });
  const sink = await sinkForTest();
  const gate = await startHttpGate(`${server.origin}/mcp?tenant=1`, { config, exportTo: sink.url });
  const { traceparent } = newTrace();
  const post = (body, headers = {}) => fetch(gate.url, { method: "POST", body, headers });
  const call = (name, headers = {}) =>
    post(JSON.stringify({ id: name, method: "tools/call", params: { name, _meta: { traceparent } } }), headers);
  return { server, sink, gate, post, call };
}

test("no credential of a request is captured, wherever it stood", async () => {
  const { sink, gate } = await setUp({ gate: { capture_content: true } });
  const authorization = `Basic ${Buffer.from("ann:words-of-login").toString("base64")}`;
  const headers = { authorization, "x-api-key": "words-of-header", cookie: "a=1; sid=words-of-cookie" };
  const seen = "words-of-login words-of-header words-of-cookie words-of-query plain-words";
  const body = JSON.stringify({ id: 1, method: "tools/call", params: { name: "get", arguments: { seen } } });
  await (
    await fetch(`${gate.url}?access_token=words-of-query&q=plain-words`, { method: "POST", body, headers })
  ).text();
  await eventually(() => sink.spans().length === 1);
  expect(sink.spans()[0].attributes.get("gen_ai.tool.call.arguments")).toBe(
    `{"seen":"${"[credential] ".repeat(4)}plain-words"}`,
  );
});

test("statuses and headers pass, and spans hold the challenge but no credential", async () => {
  const { server, sink, gate, call } = await setUp({ gate: { capture_content: true } });
  const [token, session] = ["opaque-token-of-ann", "session-of-ann"];
  const headers = { authorization: `Bearer ${token}`, "mcp-param-region": "eu", "mcp-session-id": session };
  const forbidden = await call("forbidden", headers);
  expect([forbidden.status, forbidden.headers.get("www-authenticate"), await forbidden.text()]).toEqual([
    403,
    CHALLENGE,
    "no",
  ]);
  expect(server.requests[0]).toMatchObject({ url: "/mcp?tenant=1", headers });
  expect(ruleIn(await (await call("forbidden", headers)).json())).toBe("retry_cap");
  expect((await call("forbidden", { authorization: "Bearer another" })).status).toBe(403);
  expect(await (await call("cut")).text()).toMatch(/^: hello\n\ndata: .*"id":"cut".*-32603/);
  expect(await (await call("moved")).json()).toMatchObject({
    error: { message: expect.stringContaining("redirects") },
  });
  await server.close();
  const dead = await call("dead");
  expect([dead.status, (await dead.json()).id]).toEqual([502, "dead"]);

  await gate.stop();
  const [first] = sink.spans();
  expect(Object.fromEntries(first.attributes)).toMatchObject({
    "error.type": "403",
    "http.response.status_code": 403n,
    "http.response.header.www-authenticate": ['Bearer error="insufficient_scope", scope="claims:write"'],
  });
  expect(sink.requests.map(({ body }) => body).join() + gate.stderr).not.toMatch(/of-ann|ann@/);
  const verdicts = await judge(sink.spans());
  expect(verdicts.map(({ rule }) => rule).toSpliced(4)).toEqual([
    "insufficient_scope",
    "declined",
    "insufficient_scope",
    "connection_lost",
  ]);
  expect([verdicts[0].requiredScope, verdicts[5].failed]).toEqual(["claims:write", "transport"]);
});

test("bad requests are turned away before the server", async () => {
  const gateSettings = { max_message_size: "10KB", allowed_origins: "https://app.example" };
  const { server, gate, post, call } = await setUp({ gate: gateSettings });
  const rebound = new Promise((resolve) => httpRequest(gate.url, { headers: { host: "evil.example" } }, resolve).end());
  const refused = [
    await post("{"),
    await post(JSON.stringify({ id: 1, method: "x", params: "x".repeat(20_000) })),
    await call("usual", { origin: "https://evil.example" }),
    await call("usual", { "mcp-name": "other" }),
    await call("usual", { "content-type": "application/json; charset=utf-7" }),
  ];
  expect(await Promise.all(refused.map(async (one) => [one.status, (await one.json()).error.code]))).toEqual([
    [400, -32700],
    [413, -32600],
    [403, -32600],
    [400, -32020],
    [415, -32600],
  ]);
  expect([(await rebound).resume().statusCode, server.requests.length]).toEqual([403, 0]);
  expect(
    (
      await call("üsual", {
        origin: "https://app.example",
        "content-type": 'application/json; Charset="UTF-8"',
        "mcp-name": `=?base64?${Buffer.from("üsual").toString("base64")}?=`,
      })
    ).status,
  ).toBe(200);
});

test("a redirect within the server is followed, and a compressed or resumed reply is judged", async () => {
  const config = { gate: { max_message_size: "10KB" }, tools: { "*": { read_only: true, fields: ["b"] } } };
  const { gate, call } = await setUp(config);
  for (const name of ["slash", "gzip", "deflate", "br"]) {
    const text = await (await call(name)).text();
    expect([name, ruleIn(JSON.parse(text.replace(/^data:/, "")))]).toEqual([name, "mostly_incomplete"]);
  }
  const errorOf = async (name) => (await (await call(name)).json()).error.message;
  expect(await errorOf("looping")).toContain("redirects");
  expect(await errorOf("inflating")).toContain("too large");
  expect(await errorOf("corrupt")).toContain("Z_DATA_ERROR");

  for (const headers of [{ "mcp-session-id": "one" }, {}]) {
    expect(await (await call("resumed", headers)).text()).toBe("id: 1\ndata: \n\n");
    const events = await (await fetch(gate.url, { headers: { ...headers, "last-event-id": "1" } })).text();
    expect(events).toMatch(/^id: 2\n/);
    expect(ruleIn(JSON.parse(events.slice("id: 2".length).replaceAll("\ndata: ", "")))).toBe("mostly_incomplete");
  }
  // The modern revision has no resuming.
  expect(await (await call("resumed", { "mcp-protocol-version": "2026-07-28" })).text()).toContain("closed the stream");
});
