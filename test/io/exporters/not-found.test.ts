import { describe, expect, test } from "@jest/globals";
import { logRecord, logs } from "../../support/builders.ts";
import { startCollector } from "../../support/collector.ts";
import { httpTo, QUICK_RETRIES, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { sinkForTest } from "../../support/sink.ts";

const NOT_FOUND = { status: 404 };
const likeJaeger = ({ signal }) => (signal === "traces" ? {} : NOT_FOUND);

/** Starts a collector, gives it one log record, stops it, and returns that record's account. */
async function afterOneLog(exporters, stateDir = undefined, uptimeMs = 0) {
  let nowMs = 0;
  const collector = await startCollector(relayConfig(exporters), { stateDir, clock: () => nowMs });
  nowMs += uptimeMs;
  await collector.post(logs(logRecord()));
  return { ...(await collector.stop())[0], stateDir: collector.stateDir };
}

describe.each([
  ["HTTP", (sink) => ({ otlp_http: httpTo(sink) })],
  ["gRPC", (sink) => ({ otlp_grpc: { endpoint: sink.grpcEndpoint, tls: { insecure: true }, ...QUICK_RETRIES } })],
])("over %s, logs that are not found", (_name, exportersTo) => {
  test("are parked while traces are not found either, and arrive after a retry", async () => {
    const sink = await sinkForTest({ answer: () => NOT_FOUND });
    const collector = await startCollector(relayConfig(exportersTo(sink)));
    const sent = logRecord();
    await collector.post(logs(sent));
    await eventually(() => collector.logged("parked")[0]?.reason.includes("Check the endpoint"));
    sink.answer = undefined;
    await eventually(async () => (await collector.queue("retry")).affected === 1);

    expect(await sink.waitFor(1, "logs")).toEqual([sent]);
    await collector.stop();
  });

  test("arrive when the proxy is up a moment later", async () => {
    const sink = await sinkForTest({ answer: () => (sink.requests.length === 1 ? NOT_FOUND : {}) });

    expect(await afterOneLog(exportersTo(sink))).toMatchObject({ delivered: 1, dropped: {} });
  });
});

test("logs are unserved where the path for traces is served, even if it dislikes an empty request", async () => {
  const sink = await sinkForTest({ answer: ({ signal }) => (signal === "traces" ? { status: 400 } : NOT_FOUND) });

  expect((await afterOneLog({ otlp_http: httpTo(sink) })).unserved).toBe(1);
});

test("traces that go to a URL of their own do not vouch for a mistyped endpoint", async () => {
  const [mistyped, jaeger] = [
    await sinkForTest({ answer: () => NOT_FOUND }),
    await sinkForTest({ answer: likeJaeger }),
  ];
  const account = await afterOneLog({ otlp_http: httpTo(mistyped, { traces_endpoint: `${jaeger.url}/v1/traces` }) });

  expect([Object.values(account.parked), account.unserved]).toEqual([[1], 0]);
});

test("just after a restart, a destination that used to take logs is not mistaken for one that takes none", async () => {
  const sink = await sinkForTest();
  const exporters = { otlp_http: httpTo(sink) };
  const { stateDir } = await afterOneLog(exporters);
  sink.answer = likeJaeger;
  const account = await afterOneLog(exporters, stateDir);

  expect([account.delivered, Object.values(account.parked), account.unserved]).toEqual([1, [1], 0]);
});

test("one that has become Jaeger for good has its logs count as unserved a while later, and from then on", async () => {
  const sink = await sinkForTest();
  const exporters = { otlp_http: httpTo(sink) };
  const { stateDir } = await afterOneLog(exporters);
  sink.answer = likeJaeger;
  await afterOneLog(exporters, stateDir, 3_600_000);

  expect(await afterOneLog(exporters, stateDir)).toMatchObject({ delivered: 1, unserved: 2 });
});
