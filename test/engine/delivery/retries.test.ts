import { describe, expect, test } from "@jest/globals";
import { logRecord, logs, span, traces } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { httpTo, idsOf, queueCommand, relayConfig, sinkForTest, unfinishedSpans } from "../../support/collector.ts";
import { eventually } from "../../support/sink.ts";

const logged = (server, text) => server.logLines().filter(({ msg }) => msg.includes(text));
const accountOf = async (server, signal = "traces") =>
  (await queueCommand(server, "status")).destinations.find((account) => account.signal === signal);

describe("a failing destination", () => {
  test("is tried until it answers, and is logged once", async () => {
    const sink = await sinkForTest(() => ({ status: sink.requests.length <= 12 ? 503 : 200 }));
    const server = await serve(relayConfig({ otlp_http: httpTo(sink) }));
    await server.post(traces(span()));
    await sink.waitFor(1);

    expect(await server.stop()).toBe(0);
    expect([sink.spans().length, logged(server, "is failing").length]).toEqual([1, 1]);
  });

  test("is left alone for as long as it asks", async () => {
    const sink = await sinkForTest(() => ({ status: 429, retryAfterMs: 600_000 }));
    const witness = await sinkForTest(() => ({ status: 503 }));
    const server = await serve(relayConfig({ otlp_http: httpTo(sink), "otlp_http/witness": httpTo(witness) }));
    await server.post(traces(span()));
    await eventually(() => logged(server, "is failing").length === 2);
    await server.post(traces(span()));
    await eventually(() => witness.requests.length > 10);
    await server.stop();

    expect(sink.requests).toHaveLength(1);
  });

  test("with a full queue pushes senders back, and their retries duplicate nothing at a healthy one", async () => {
    const [healthy, failing] = [await sinkForTest(), await sinkForTest(() => ({ status: 503 }))];
    const server = await serve(
      relayConfig({ otlp_http: httpTo(healthy), "otlp_http/b": httpTo(failing, { sending_queue: { queue_size: 1 } }) }),
    );
    const [first, second] = [span(), span()];
    const replies = [];
    for (const sent of [first, second, second, second]) replies.push(await server.post(traces(sent)));
    expect(replies.map(({ status }) => status)).toEqual([200, 503, 503, 503]);
    expect(replies[1].headers.get("retry-after")).toBe("1");

    failing.answer = undefined;
    await eventually(async () => (await server.post(traces(second))).ok);
    await server.stop();
    expect([idsOf(healthy.spans()), idsOf(failing.spans())]).toEqual([idsOf([first, second]), idsOf([first, second])]);
  });

  test("loses its oldest data, and holds nobody up, where the user chose that", async () => {
    const sink = await sinkForTest(() => ({ status: 503, retryAfterMs: 2000 }));
    const sending_queue = { max_size: "35KB", when_full: "drop_oldest" };
    const server = await serve(relayConfig({ otlp_http: httpTo(sink, { sending_queue }) }));
    const sent = unfinishedSpans(10, { attributes: { text: "x".repeat(10_000) } });
    for (const one of sent) expect((await server.post(traces(one))).status).toBe(200);
    await eventually(async () => (await accountOf(server)).waiting === 3);
    sink.answer = undefined;

    expect(idsOf(await sink.waitFor(3))).toEqual(idsOf(sent.slice(-3)));
    await server.stop();
    expect(await accountOf(server)).toMatchObject({ queued: 10, delivered: 3, dropped: { queue_full: 7 } });
  });

  test("has its data parked once max_elapsed_time is up", async () => {
    const sink = await sinkForTest(() => ({ status: 503 }));
    const retry_on_failure = { initial_interval: "20ms", max_elapsed_time: "100ms" };
    const server = await serve(relayConfig({ otlp_http: httpTo(sink, { retry_on_failure }) }));
    await server.post(traces(span()));
    await eventually(() => logged(server, "parked").length > 0);
    await server.stop();

    expect(Object.entries((await accountOf(server)).parked)).toEqual([[expect.stringContaining("gave up"), 1]]);
  });
});

describe("a refusal", () => {
  test("as malformed costs only the bad span, which is parked", async () => {
    const sink = await sinkForTest(({ items }) => ({ status: items.some(({ name }) => name === "bad") ? 400 : 200 }));
    const server = await serve(relayConfig({ otlp_http: httpTo(sink) }));
    const good = unfinishedSpans(99);
    await server.post(traces(good.slice(0, 40), span({ name: "bad" }), good.slice(40)));
    await server.stop();

    expect(idsOf(sink.spans())).toEqual(idsOf(good));
    expect(Object.entries((await accountOf(server)).parked)).toEqual([[expect.stringContaining("400"), 1]]);
    expect((await queueCommand(server, "purge")).destinations).toMatchObject([{ parked: {}, dropped: { purged: 1 } }]);
  });

  test("as too large is met with smaller requests", async () => {
    const sink = await sinkForTest(({ items }) => ({ status: items.length > 10 ? 413 : 200 }));
    const server = await serve(relayConfig({ otlp_http: httpTo(sink) }));
    const sent = unfinishedSpans(100);
    await server.post(traces(sent));
    await server.stop();

    expect(idsOf(sink.spans())).toEqual(idsOf(sent));
  });

  test("of everything ends the search early", async () => {
    const sink = await sinkForTest(() => ({ status: 400 }));
    const server = await serve(relayConfig({ otlp_http: httpTo(sink) }));
    await server.post(traces(unfinishedSpans(1000)));
    await server.stop();

    expect([sink.requests.length, Object.values((await accountOf(server)).parked)]).toEqual([64, [1000]]);
  });

  test.each(["running", "stopped"])(
    "of an expired key parks the data until a retry, with the collector %s",
    async (state) => {
      const sink = await sinkForTest(() => ({ status: 401 }));
      const config = relayConfig({ otlp_http: httpTo(sink) });
      let server = await serve(config);
      const sent = unfinishedSpans(5);
      await server.post(traces(sent));
      await eventually(() => logged(server, "parked").length > 0);
      if (state === "stopped") await server.stop();
      sink.answer = undefined;

      expect((await queueCommand(server, "retry")).affected).toBe(5);
      if (state === "stopped") server = await serve(config, { stateDir: server.stateDir });
      expect(idsOf(await sink.waitFor(5))).toEqual(idsOf(sent));
      await server.stop();
    },
  );

  test("of a whole signal is counted, said once, and clogs nothing", async () => {
    const sink = await sinkForTest(({ signal }) => ({ status: signal === "logs" ? 404 : 200 }));
    const server = await serve(relayConfig({ otlp_http: httpTo(sink) }));
    for (let sent = 1; sent <= 3; sent++) {
      await server.post(logs(logRecord()));
      await eventually(() => sink.requests.filter(({ signal }) => signal === "logs").length >= sent);
    }
    await server.stop();

    expect(logged(server, "takes no logs")).toHaveLength(1);
    expect(await accountOf(server, "logs")).toMatchObject({
      waiting: 0,
      parked: {},
      dropped: { unsupported_signal: 3 },
    });
  });

  test("by partial success is counted and not sent again", async () => {
    const sink = await sinkForTest(() => ({ rejected: 2 }));
    const server = await serve(relayConfig({ otlp_http: httpTo(sink) }));
    await server.post(traces(unfinishedSpans(5)));
    await server.stop();

    expect(sink.requests).toHaveLength(1);
    expect(await accountOf(server)).toMatchObject({ delivered: 3, dropped: { rejected_by_destination: 2 } });
  });
});
