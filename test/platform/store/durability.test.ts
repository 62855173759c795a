import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { describe, expect, test } from "@jest/globals";
import { idsOf, span, spanIdOf, toolSpan, traceIdOf, traces, unfinishedSpans } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { killed, startCollector, storeFile, troubleIn } from "../../support/collector.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { contentOf } from "../../support/files.ts";
import { down, sinkForTest } from "../../support/sink.ts";

const HOLDING = { processors: { group_by_trace: {} } };

describe("acknowledged spans of unfinished traces", () => {
  test.each(["disk", "memory"])("are delivered on SIGTERM, with storage: %s", async (storage) => {
    const sink = await sinkForTest();
    const server = await serve(relayConfig({ otlp_http: httpTo(sink) }, { ...HOLDING, service: { storage } }));
    const sent = unfinishedSpans(1000);
    await server.post(traces(sent));

    expect(await server.stop()).toBe(0);
    expect(idsOf(sink.spans())).toEqual(idsOf(sent));
  });

  test.each(["SIGTERM", "SIGKILL"])("outlive %s while the destination is down, unreadable on disk", async (signal) => {
    const sink = await sinkForTest({ answer: down });
    const config = relayConfig({ otlp_http: httpTo(sink) }, HOLDING);
    const first = await serve(config);
    const sent = unfinishedSpans(1000, { name: "private words" });
    await first.post(traces(sent));
    await first.stop(signal);
    expect(contentOf(first.stateDir)).not.toContain("private words");

    sink.answer = undefined;
    const second = await startCollector(config, { stateDir: first.stateDir });
    await second.stop();
    expect(idsOf(sink.spans())).toEqual(idsOf(sent));
    expect(await second.queue("status")).toMatchObject({
      pipelines: [{ accepted: 1000, held: 0, routed: 1000 }],
      destinations: [{ queued: 1000, delivered: 1000, waiting: 0 }],
    });
    expect(statSync(storeFile(first)).size).toBeLessThan(2 ** 18);
  });

  test("are reported as lost when storage is memory and the destination stays down", async () => {
    const service = { storage: "memory", shutdown_timeout: "300ms" };
    const server = await serve(
      relayConfig({ otlp_http: httpTo(await sinkForTest({ answer: down })) }, { ...HOLDING, service }),
    );
    await server.post(traces(unfinishedSpans(7)));

    expect(await server.stop()).toBe(1);
    expect(server.logLines().at(-1)).toMatchObject({ level: "error", items: 7 });
  });
});

test("trace memory and held spans outlive kill -9, so the verdict is the one that it would have been", async () => {
  const sink = await sinkForTest();
  const withWait = (max_wait) =>
    relayConfig(
      { otlp_http: httpTo(sink) },
      { processors: { group_by_trace: { max_wait }, classify_layers: {}, calibrate: {} } },
    );
  const [approved, denied] = Object.entries({ search_claims: "approved", check_eligibility: "denied" }).map(
    ([tool, claim_status]) =>
      toolSpan(tool, { parentSpanId: spanIdOf(1), result: { member_id: "M-1001", claim_status } }),
  );
  const first = await startCollector(withWait("100ms"));
  await first.post(traces(approved));
  await eventually(async () => (await first.account())?.delivered === 1);
  const second = await startCollector(withWait("1h"), await killed(first, sink));
  await second.post(traces(denied));
  await (await startCollector(withWait("1h"), await killed(second, sink))).stop();

  expect(Object.fromEntries(sink.spans().at(-1).attributes)).toMatchObject({
    "spanward.calibration.tier": "review",
    "spanward.calibration.conflict_span_id": approved.spanId,
  });
});

test("spans that were held before a stage moved ahead of group_by_trace still pass through it", async () => {
  const sink = await sinkForTest();
  const withChain = (processors) => relayConfig({ otlp_http: httpTo(sink) }, { processors });
  const first = await startCollector(withChain({ group_by_trace: {}, redact: {} }));
  await first.post(traces(unfinishedSpans(1, { attributes: { note: "private words" } })));
  await (await startCollector(withChain({ redact: {}, group_by_trace: {} }), await killed(first, sink))).stop();

  expect(sink.spans().map(({ attributes }) => attributes.has("note"))).toEqual([false]);
});

describe("a restart that changes the stages ahead of group_by_trace", () => {
  const hashing = { actions: [{ key: "user.id", action: "hash" }] };
  const attributes = { "user.id": "u-1", note: "ticket ACME-12345", password: "Tr0ub4dor&3" };
  const inTrace = () => span({ traceId: traceIdOf(1), parentSpanId: spanIdOf(1), attributes });

  /** The attributes of two spans of one trace: one from before the restart, and one from after. */
  async function across(before, after) {
    const sink = await sinkForTest();
    const withChain = (stages) =>
      relayConfig({ otlp_http: httpTo(sink) }, { processors: { ...stages, group_by_trace: {} } });
    const first = await startCollector(withChain(before));
    await first.post(traces(inTrace()));
    const second = await startCollector(withChain(after), await killed(first, sink));
    await second.post(traces(inTrace()));
    await second.stop();
    return sink.spans().map((one) => Object.fromEntries(one.attributes));
  }

  test("runs the new stage on held spans, and hashes none twice", async () => {
    const deleting = { actions: [{ key: "note", action: "delete" }] };

    const left = await across({ attributes: hashing }, { attributes: hashing, "attributes/new": deleting });

    const hashedOnce = { "user.id": createHash("sha256").update("u-1").digest("hex"), password: attributes.password };
    expect(left).toEqual([hashedOnce, hashedOnce]);
  });

  test("keeps the spans of a chain with many long ids", async () => {
    const stages = Object.fromEntries(
      Array.from({ length: 20 }, (_, index) => [`batch/${"x".repeat(120)}${index}`, {}]),
    );

    expect(await across(stages, { ...stages, batch: {} })).toEqual([attributes, attributes]);
  });

  test("scrubs held spans by a new rule", async () => {
    const stricter = { rules: [{ name: "ticket", pattern: String.raw`ACME-\d+` }] };

    const [held, later] = await across({ scrub_secrets: {} }, { scrub_secrets: stricter });

    expect(held.note).toMatch(/^ticket \[secret:ticket:/);
    expect([held.note, held.password]).toEqual([later.note, later.password]);
  });
});

test("a backlog larger than what stays mapped is delivered whole", async () => {
  const sink = await sinkForTest({ answer: () => ({ status: 503, retryAfterMs: 1000 }) });
  const server = await startCollector(relayConfig({ otlp_http: httpTo(sink, { compression: "none" }) }));
  const sent = unfinishedSpans(14, { attributes: { text: "x".repeat(3_000_000) } });
  for (const one of sent) expect((await server.post(traces(one))).status).toBe(200);
  sink.answer = undefined;

  expect(idsOf(await sink.waitFor(14))).toEqual(idsOf(sent));
  await server.stop();
  expect(server.lines.filter(({ level }) => level === "error")).toEqual([]);
});

test("spans of 20 MB are held, outlive kill -9 and are delivered", async () => {
  const sink = await sinkForTest();
  const config = relayConfig({ otlp_http: httpTo(sink, { compression: "none", max_request_bytes: "32MiB" }) }, HOLDING);
  const first = await startCollector(config);
  const sent = unfinishedSpans(2, { attributes: { image: "x".repeat(20_000_000) } });
  for (const one of sent) expect((await first.post(traces(one))).status).toBe(200);
  const second = await startCollector(config, await killed(first, sink));
  await second.stop();

  expect(troubleIn(second)).toEqual([]);
  expect(sink.spans().map(({ attributes }) => attributes.get("image").length)).toEqual(sent.map(() => 20_000_000));
});
