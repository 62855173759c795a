import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { marker } from "../../../src/base/text/secret-marker.ts";
import { span, traceIdOf, traces } from "../../support/builders.ts";
import { startApi } from "../../support/http-api.ts";
import { recentCall, verdictOf, verified, verifyingChain } from "../../support/outcomes.ts";
import { openPipeline } from "../../support/pipeline.ts";

const answering = (status, body = {}, headers = {}) =>
  startApi((_request, response) => response.writeHead(status, headers).end(JSON.stringify(body)));
const tools = ({ origin }, http = {}) => ({
  create: { verify: { http: { url: `${origin}/t/{result.id}`, ...http } } },
});
const create = (id = "T-1", fields = {}) => recentCall("create", { args: { title: "Hi" }, result: { id }, ...fields });
const many = (count) => Array.from({ length: count }, (_, i) => create(`T-${i}`));
const SAME_TITLE = { expect: "body.title == arguments.title" };

test.each([
  [200, {}, {}, "verified", "confirmed"],
  [404, {}, {}, "failed", "not_found"],
  [202, {}, {}, "uncertain", "unavailable"],
  [401, {}, {}, "uncertain", "unavailable"],
  [503, {}, SAME_TITLE, "uncertain", "unavailable"],
  [200, { title: "Hi" }, SAME_TITLE, "verified", "confirmed"],
  [200, { title: "Ho" }, SAME_TITLE, "failed", "mismatch"],
  [200, {}, SAME_TITLE, "uncertain", "inconclusive"],
  [404, {}, SAME_TITLE, "failed", "not_found"],
  [404, {}, { expect: "status == 404" }, "verified", "confirmed"],
  [200, { title: "x".repeat(200_000) }, { ...SAME_TITLE, max_size: "1KiB" }, "uncertain", "too_large"],
])("answer %#, a %d", async (status, body, http, state, reason) => {
  const [verdict] = await verified(tools(await answering(status, body), http), [create()]);
  expect(verdict).toMatchObject({ state, reason, outcomeMethod: "http" });
});

test("a scrubbed argument is never a mismatch", async () => {
  const call = create("T-1", { args: { title: `pw ${marker("password", "0123abcd")}` } });
  const [verdict] = await verified(tools(await answering(200, { title: "pw hunter2" }), SAME_TITLE), [call]);
  expect(verdict).toMatchObject({ state: "uncertain", reason: "inconclusive" });
});

test("an answer cached before the call ended is stale", async () => {
  const [verdict] = await verified(tools(await answering(404, {}, { age: "60" })), [create()]);
  expect(verdict).toMatchObject({ state: "uncertain", reason: "stale" });
});

test("headers are sent, and a redirect is not followed", async () => {
  const elsewhere = await answering(200);
  const api = await answering(302, {}, { location: `${elsewhere.origin}/` });
  const [verdict] = await verified(tools(api, { headers: { Authorization: "Bearer for-tests\n" } }), [create()]);
  expect(verdict).toMatchObject({ state: "uncertain", reason: "unavailable" });
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer for-tests"]);
  expect(elsewhere.requests).toEqual([]);
});

test.each([".", "..", "../admin", "a/../b", "..\\admin", "..;", "%2e%2e", "x".repeat(5000)])(
  "unsafe id %# is not asked for",
  async (id) => {
    const api = await answering(200);
    expect(await verified(tools(api), [create(id)])).toMatchObject([{ state: "uncertain", reason: "refused" }]);
    expect(api.requests).toEqual([]);
  },
);

test("an empty id does not ask for the whole collection", async () => {
  expect(await verified(tools(await answering(200)), [create("")])).toMatchObject([{ reason: "no_value" }]);
});

test("any value stays one path segment and one query value, at the configured origin", async () => {
  const [api, elsewhere] = [await answering(200), await answering(200)];
  const part = fc.constantFrom("/", "\\", "?", "#", "&", "=", "@", ".", "%", "\r\n", " ", "é", "a", elsewhere.origin);
  const ids = fc.sample(fc.string({ unit: part, minLength: 1, maxLength: 5 }), { seed: 5, numRuns: 150 });
  const spans = ids.map((id, i) => create(id, { traceId: traceIdOf(i + 1) }));
  const verdicts = await verified(tools(api, { url: `${api.origin}/{result.id}/x?q={result.id}` }), spans);
  const asked = api.requests.map(({ url }) => {
    const { pathname, searchParams } = new URL(url, api.origin);
    const [, id, ...rest] = pathname.split("/").map(decodeURIComponent);
    expect([rest, [...searchParams]]).toEqual([["x"], [["q", id]]]);
    return id;
  });
  expect(asked.length).toBeGreaterThan(100);
  expect(asked.sort()).toEqual(ids.filter((_, i) => verdicts[i].state === "verified").sort());
  expect(elsewhere.requests).toEqual([]);
});

test.each([
  ["never answers", () => {}],
  ["never ends its body", (_request, response) => response.write("{")],
])("a server that %s gives uncertain", async (_name, handle) => {
  const verdicts = await verified(tools(await startApi(handle), SAME_TITLE), [create()], {
    settings: { timeout: "100ms" },
  });
  expect(verdicts).toMatchObject([{ state: "uncertain", reason: "timeout", outcomeConfidence: "low" }]);
});

test("a server that hangs up gives uncertain", async () => {
  const api = await startApi((request) => request.socket.destroy());
  expect(await verified(tools(api), [create()])).toMatchObject([{ state: "uncertain", reason: "unavailable" }]);
});

test("one deadline ends all waiting, and a hung origin does not hold up another", async () => {
  const [hung, healthy] = [await startApi(() => {}), await answering(200)];
  const contracts = { ...tools(hung), other: tools(healthy).create };
  const spans = [...many(200), recentCall("other", { result: { id: 1 } })];
  const verdicts = await verified(contracts, spans, {
    settings: { timeout: "1m", max_wait: "1500ms", concurrency: 3 },
  });
  expect(verdicts.map(({ reason }) => reason)).toEqual([...Array(200).fill("timeout"), "confirmed"]);
  expect(hung.requests).toHaveLength(3);
});

test("an origin that keeps timing out is left alone, and tried again later", async () => {
  let hangs = true;
  const api = await startApi((_request, response) => hangs || response.end());
  const processors = verifyingChain({ timeout: "500ms" });
  const pipeline = await openPipeline({ processors, tools: tools(api), startMs: Date.now() });
  const run = async (number, count) => {
    const traceId = traceIdOf(number);
    await pipeline.send(traces(many(count).map((call) => ({ ...call, traceId }))));
    await pipeline.advance(7000);
    return verdictOf(pipeline.spans.at(-1).attributes).reason;
  };
  expect(await run(1, 8)).toBe("timeout");
  hangs = false;
  expect([await run(2, 1), await run(3, 1)]).toEqual(["timeout", "confirmed"]);
  await pipeline.finish();
});

test("a trace with more lookups than fit its deadline does not shut out the next one", async () => {
  const api = await startApi((_request, response) => setTimeout(() => response.end(), 20));
  const processors = verifyingChain({ max_wait: "1s", concurrency: 1 });
  const pipeline = await openPipeline({ processors, tools: tools(api), startMs: Date.now() });
  const reasons = [];
  for (const calls of [many(100), [create("T-1", { traceId: traceIdOf(2) })]]) {
    await pipeline.send(traces(calls));
    await pipeline.advance(7000);
    reasons.push(verdictOf(pipeline.spans.at(-1).attributes).reason);
  }
  await pipeline.finish();
  expect(reasons).toEqual(["timeout", "confirmed"]);
});

test("a call that is sent again keeps its verdict, with no second look", async () => {
  const api = await startApi((_request, response) => response.writeHead(api.requests.length > 1 ? 404 : 200).end());
  const pipeline = await openPipeline({ processors: verifyingChain(), tools: tools(api), startMs: Date.now() });
  const root = span();
  const call = create("T-1", { parent: root });
  for (const part of [[root, call], [call]]) {
    await pipeline.send(traces(part));
    await pipeline.advance(150_000);
  }
  await pipeline.finish();
  const [first, second] = pipeline.spans.filter(({ spanId }) => spanId === call.spanId);
  expect(verdictOf(first.attributes).state).toBe("verified");
  expect(verdictOf(second.attributes)).toEqual(verdictOf(first.attributes));
  expect(api.requests).toHaveLength(1);
});
