import { describe, expect, test } from "@jest/globals";
import { logRecord, logs, span, toolSpan, traceIdOf, traces } from "../../support/builders.ts";
import { startCollector } from "../../support/collector.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { sinkForTest } from "../../support/sink.ts";

const bigLog = (index) => logs(logRecord({ body: `${index}`.padEnd(10_000) }));

async function withLogsAnswered(status) {
  const sink = await sinkForTest({ answer: ({ signal }) => (signal === "logs" ? { status } : {}) });
  const config = relayConfig({ otlp_http: httpTo(sink, { sending_queue: { max_size: "100KB" } }) });
  return [sink, await startCollector(config)];
}

describe("logs that the destination does not serve", () => {
  test.each([404, 405, 501])("(%d) keep a share of their own, refuse nobody, and go once it does", async (status) => {
    const [sink, collector] = await withLogsAnswered(status);
    for (let index = 0; index < 12; index++) {
      expect((await collector.post(bigLog(index))).status).toBe(200);
      await eventually(async () => (await collector.account("logs")).waiting === 0);
    }
    await eventually(async () => (await collector.account("logs")).unserved === 2);

    expect(await collector.account("logs")).toMatchObject({ bytes: 0, dropped: { unsupported_signal: 10 } });
    expect((await collector.post(traces(span()))).status).toBe(200);
    expect([collector.logged("takes no logs").length, collector.logged("parked").length]).toEqual([1, 0]);
    expect(collector.service.status().destinations).toMatchObject([{ parked: 0 }]);

    sink.answer = undefined;
    await collector.post(bigLog(12));
    expect((await sink.waitFor(3, "logs")).map(({ body }) => Number(body))).toEqual([12, 10, 11]);
  });

  test("outlast a restart, and are sent by a retry", async () => {
    const [sink, first] = await withLogsAnswered(404);
    await first.post(bigLog(0));
    await first.stop();
    sink.answer = undefined;
    const second = await startCollector(relayConfig({ otlp_http: httpTo(sink) }), first);

    expect((await second.queue("retry")).affected).toBe(1);
    expect(await sink.waitFor(1, "logs")).toHaveLength(1);
  });
});

test.each([401, 503])("a queue full of logs that get %d loses none, and refuses logs alone", async (status) => {
  const [sink, collector] = await withLogsAnswered(status);
  const statuses = [];
  for (let index = 0; index < 12; index++) statuses.push((await collector.post(bigLog(index))).status);

  expect(statuses).toEqual([...Array(10).fill(200), 503, 503]);
  expect((await collector.post(traces(span()))).status).toBe(200);
  expect([await sink.waitFor(1), collector.service.status().refusing]).toEqual([[expect.anything()], undefined]);
  expect((await collector.account("logs")).dropped).toEqual({});
});

test("parked traces are never dropped to make room", async () => {
  const sink = await sinkForTest({ answer: () => ({ status: 405 }) });
  const collector = await startCollector(
    relayConfig({ otlp_http: httpTo(sink, { sending_queue: { max_size: "5KB" } }) }),
  );
  await collector.post(traces(span({ name: "x".repeat(10_000) })));
  await eventually(() => collector.logged("parked").length > 0);

  expect((await collector.post(traces(span()))).status).toBe(503);
  expect(await collector.account()).toMatchObject({ queued: 1, unserved: 0, dropped: {} });
});

test("parked events that a connector made of traces give way, and refuse no trace", async () => {
  const sink = await sinkForTest({ answer: () => ({ status: 403 }) });
  const exporters = { nop: {}, otlp_http: httpTo(sink, { sending_queue: { max_size: "2KB" } }) };
  const processors = { group_by_trace: { settle: "10ms" }, classify_layers: {} };
  const config = relayConfig(exporters, { processors, connectors: { tool_health: {} } });
  config.service.pipelines.traces.exporters = ["nop", "tool_health"];
  config.service.pipelines.logs = { receivers: ["tool_health"], exporters: ["otlp_http"] };
  const collector = await startCollector(config);
  for (let index = 1; index <= 8; index++) {
    expect((await collector.post(traces(toolSpan("lookup", { traceId: traceIdOf(index) })))).status).toBe(200);
    await eventually(async () => sink.requests.length === index && (await collector.account("logs")).waiting === 0);
  }
  const { parked, dropped, bytes } = await collector.account("logs");

  expect([Object.values(parked)[0] > 1, dropped.queue_full > 0, bytes <= 2000]).toEqual([true, true, true]);
});

test("parked logs leave room for traces on a disk that is smaller than the queue", async () => {
  const [, collector] = await withLogsAnswered(401);
  collector.journal.store.hasRoom = (liveBytes, moreBytes) => liveBytes + moreBytes < 60_000;
  const statuses = [];
  for (let index = 0; index < 8; index++) statuses.push((await collector.post(bigLog(index))).status);

  expect([statuses[0], statuses.at(-1), (await collector.post(traces(span()))).status]).toEqual([200, 503, 200]);
});
