import { describe, expect, test } from "@jest/globals";
import { idsOf, span, traces, unfinishedSpans } from "../../support/builders.ts";
import { startCollector } from "../../support/collector.ts";
import { queueCommand } from "../../support/command.ts";
import { httpTo, QUICK_RETRIES, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { down, sinkForTest } from "../../support/sink.ts";

describe("a failing destination", () => {
  test("is tried until it answers, and is logged once", async () => {
    const sink = await sinkForTest({ answer: () => ({ status: sink.requests.length <= 12 ? 503 : 200 }) });
    const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
    await collector.post(traces(span()));
    await sink.waitFor(1);

    await collector.stop();
    expect([sink.spans().length, collector.logged("is failing").length]).toEqual([1, 1]);
  });

  test("is left alone for as long as it asks", async () => {
    const sink = await sinkForTest({ answer: () => ({ status: 429, retryAfterMs: 600_000 }) });
    const witness = await sinkForTest({ answer: down });
    const collector = await startCollector(
      relayConfig({ otlp_http: httpTo(sink), "otlp_http/witness": httpTo(witness) }),
    );
    await collector.post(traces(span()));
    await eventually(() => collector.logged("is failing").length === 2);
    await collector.post(traces(span()));
    await eventually(() => witness.requests.length > 10);
    await collector.stop();

    expect(sink.requests).toHaveLength(1);
  });

  test("with a full queue pushes senders back, and their retries duplicate nothing at a healthy one", async () => {
    const [healthy, failing] = [await sinkForTest(), await sinkForTest({ answer: down })];
    const collector = await startCollector(
      relayConfig({ otlp_http: httpTo(healthy), "otlp_http/b": httpTo(failing, { sending_queue: { queue_size: 1 } }) }),
    );
    const [first, second] = [span(), span()];
    const replies = [];
    for (const sent of [first, second, second, second]) replies.push(await collector.post(traces(sent)));
    expect(replies.map(({ status }) => status)).toEqual([200, 503, 503, 503]);
    expect(replies[1].headers["retry-after"]).toBe("1");

    failing.answer = undefined;
    await eventually(async () => (await collector.post(traces(second))).status === 200);
    await collector.stop();
    expect([idsOf(healthy.spans()), idsOf(failing.spans())]).toEqual([idsOf([first, second]), idsOf([first, second])]);
  });

  test("loses its oldest data, and holds nobody up, where the user chose that", async () => {
    const sink = await sinkForTest({ answer: () => ({ status: 503, retryAfterMs: 1000 }) });
    const sending_queue = { max_size: "35KB", when_full: "drop_oldest" };
    const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink, { sending_queue }) }));
    const sent = unfinishedSpans(10, { attributes: { text: "x".repeat(10_000) } });
    for (const one of sent) expect((await collector.post(traces(one))).status).toBe(200);
    await eventually(async () => (await collector.account()).waiting === 3);
    sink.answer = undefined;

    expect(idsOf(await sink.waitFor(3))).toEqual(idsOf(sent.slice(-3)));
    const [account] = await collector.stop();
    expect(account).toMatchObject({ queued: 10, delivered: 3, dropped: { queue_full: 7 } });
  });

  test("has its data parked once max_elapsed_time is up", async () => {
    const sink = await sinkForTest({ answer: down });
    const retry_on_failure = { initial_interval: "20ms", max_elapsed_time: "100ms" };
    const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink, { retry_on_failure }) }));
    await collector.post(traces(span()));
    await eventually(() => collector.logged("parked").length > 0);
    const [account] = await collector.stop();

    expect(Object.entries(account.parked)).toEqual([[expect.stringContaining("gave up"), 1]]);
  });
});

describe("a refusal", () => {
  test("as malformed costs only the bad span, which is parked", async () => {
    const sink = await sinkForTest({
      answer: ({ items }) => ({ status: items.some(({ name }) => name === "bad") ? 400 : 200 }),
    });
    const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
    const good = unfinishedSpans(99);
    await collector.post(traces(good.slice(0, 40), span({ name: "bad" }), good.slice(40)));
    await eventually(async () => (await collector.account()).waiting === 0);

    expect(idsOf(sink.spans())).toEqual(idsOf(good));
    expect(Object.entries((await collector.account()).parked)).toEqual([[expect.stringContaining("400"), 1]]);
    expect((await collector.queue("purge")).destinations).toMatchObject([{ parked: {}, dropped: { purged: 1 } }]);
  });

  test("as too large is met with smaller requests", async () => {
    const sink = await sinkForTest({ answer: ({ items }) => ({ status: items.length > 10 ? 413 : 200 }) });
    const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
    const sent = unfinishedSpans(100);
    await collector.post(traces(sent));
    await collector.stop();

    expect(idsOf(sink.spans())).toEqual(idsOf(sent));
  });

  test("of everything ends the search early", async () => {
    const sink = await sinkForTest({ answer: () => ({ status: 400 }) });
    const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
    await collector.post(traces(unfinishedSpans(1000)));
    const [account] = await collector.stop();

    expect([sink.requests.length, Object.values(account.parked)]).toEqual([64, [1000]]);
  });

  test.each(["running", "stopped"])(
    "of an expired key parks the data until a retry, with the collector %s",
    async (state) => {
      const sink = await sinkForTest({ answer: () => ({ status: 401 }) });
      const config = relayConfig({ otlp_http: httpTo(sink) });
      let collector = await startCollector(config);
      const sent = unfinishedSpans(5);
      await collector.post(traces(sent));
      await eventually(async () => (await collector.account()).waiting === 0);
      if (state === "stopped") await collector.stop();
      sink.answer = undefined;

      const retried = state === "stopped" ? queueCommand(collector, "retry") : collector.queue("retry");
      expect((await retried).affected).toBe(5);
      if (state === "stopped") collector = await startCollector(config, { stateDir: collector.stateDir });
      expect(idsOf(await sink.waitFor(5))).toEqual(idsOf(sent));
      await collector.stop();
    },
  );

  test("by partial success is counted and not sent again", async () => {
    const sink = await sinkForTest({ answer: () => ({ rejected: 2 }) });
    const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
    await collector.post(traces(unfinishedSpans(5)));
    const [account] = await collector.stop();

    expect(sink.requests).toHaveLength(1);
    expect(account).toMatchObject({ delivered: 3, dropped: { rejected_by_destination: 2 } });
  });
});

describe("RESOURCE_EXHAUSTED with no RetryInfo", () => {
  async function sendingTo(answer) {
    const sink = await sinkForTest({ answer: (request) => answer(request, sink) });
    const otlp_grpc = { endpoint: sink.grpcEndpoint, tls: { insecure: true }, ...QUICK_RETRIES };
    const collector = await startCollector(relayConfig({ otlp_grpc }));
    const sent = unfinishedSpans(100);
    await collector.post(traces(sent));
    expect(idsOf(await sink.waitFor(100))).toEqual(idsOf(sent));
    expect(await collector.stop()).toMatchObject([{ delivered: 100, parked: {} }]);
    return sink.requests.map(({ items }) => items.length);
  }

  test("for a rate limit is waited out, however long it lasts, and parks nothing", async () => {
    const body = "RATE_LIMITED: ingestion rate limit (15000000 bytes) exceeded while adding 10 bytes";
    const sizes = await sendingTo((_request, sink) => sink.requests.length <= 12 && { grpcCode: 8, body });

    expect([sizes.slice(0, 4), sizes[11]]).toEqual([[100, 100, 100, 50], 1]);
    expect(sizes.at(-1)).toBeGreaterThan(1);
  });

  test("for a size limit that is not named as one ends in smaller requests all the same", async () => {
    expect(await sendingTo(({ items }) => items.length > 30 && { grpcCode: 8, body: "no" })).toContain(25);
  });

  test("for one span that never passes keeps that span, and blocks no other", async () => {
    const sink = await sinkForTest({
      answer: ({ items }) => items.some(({ name }) => name === "huge") && { grpcCode: 8 },
    });
    const otlp_grpc = { endpoint: sink.grpcEndpoint, tls: { insecure: true }, ...QUICK_RETRIES };
    const collector = await startCollector(
      relayConfig({ otlp_grpc: { ...otlp_grpc, sending_queue: { num_consumers: 1 } } }),
    );
    const others = unfinishedSpans(7);
    await collector.post(traces(span({ name: "huge" }), others));

    expect(idsOf(await sink.waitFor(7))).toEqual(idsOf(others));
    expect(await collector.stop()).toMatchObject([{ delivered: 7, waiting: 1, parked: {} }]);
  });
});

test("a backlog gets through a link that lets no large request pass", async () => {
  const sink = await sinkForTest({ answer: ({ body }) => ({ status: body.length > 100_000 ? 504 : 200 }) });
  const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
  const sent = unfinishedSpans(40, { attributes: { text: "x".repeat(10_000) } });
  await collector.post(traces(sent));

  expect(idsOf(await sink.waitFor(40))).toEqual(idsOf(sent));
});
