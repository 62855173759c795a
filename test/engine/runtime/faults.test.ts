import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { z } from "zod";
import { afterTest } from "../../support/after-test.ts";
import { idsOf, logRecord, logs, span, spanIdOf, traceIdOf, traces, unfinishedSpans } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { startCollector } from "../../support/collector.ts";
import { queueCommand } from "../../support/command.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { tempFile } from "../../support/files.ts";
import { openPipeline } from "../../support/pipeline.ts";
import { down, sinkForTest, startSink } from "../../support/sink.ts";

const HOUR_MS = 3_600_000;
const logged = (server, text) => server.logLines().filter(({ msg }) => msg.includes(text));

test("a backlog gets through a proxy that fails large requests with a retryable status", async () => {
  const sink = await sinkForTest({ answer: down });
  const config = relayConfig({ otlp_http: httpTo(sink) });
  const first = await startCollector(config);
  const sent = unfinishedSpans(40, { attributes: { text: "x".repeat(50_000) } });
  for (const one of sent) await first.post(traces(one));
  await first.stop();

  sink.answer = ({ body }) => ({ status: body.length > 200_000 ? 502 : 200 });
  const second = await startCollector(config, { stateDir: first.stateDir });
  await sink.waitFor(40);
  await second.stop();
  expect(idsOf(sink.spans())).toEqual(idsOf(sent));
});

describe("logs that are answered with 404 are parked, not dropped,", () => {
  test("where the destination has taken logs before", async () => {
    const sink = await sinkForTest({ answer: () => ({ status: sink.requests.length > 1 ? 404 : 200 }) });
    const server = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
    await server.post(logs(logRecord()));
    await eventually(async () => (await server.account("logs")).delivered === 1);
    await server.post(logs(logRecord()));
    await server.stop();

    expect(Object.values((await server.account("logs")).parked)).toEqual([1]);
  });

  test("where their own URL was given", async () => {
    const sink = await sinkForTest({ answer: () => ({ status: 404 }) });
    const server = await startCollector(
      relayConfig({ otlp_http: httpTo(sink, { logs_endpoint: `${sink.url}/logs` }) }),
    );
    await server.post(logs(logRecord()));
    await server.stop();

    expect(Object.values((await server.account("logs")).parked)).toEqual([1]);
  });
});

describe("a clock that is set back", () => {
  test("does not lengthen the wait of held traces", async () => {
    const { send, advance, spans } = await openPipeline({ processors: ["group_by_trace"] });
    await send(
      traces(span({ name: "root" }), span({ name: "orphan", traceId: traceIdOf(7), parentSpanId: spanIdOf(1) })),
    );
    await advance(1);
    await advance(-HOUR_MS);
    await advance(6000);
    expect(spans.map(({ name }) => name)).toEqual(["root"]);

    await advance(114_000);
    expect(spans.map(({ name }) => name)).toEqual(["root", "orphan"]);
  });

  test("does not pause retries", async () => {
    const sink = await sinkForTest({ answer: down });
    const retry_on_failure = { initial_interval: "300ms", max_interval: "300ms", randomization_factor: 0 };
    const server = await startCollector(relayConfig({ otlp_http: httpTo(sink, { retry_on_failure }) }), {
      clock: () => Date.now(),
    });
    await server.post(traces(span()));
    await eventually(() => server.logged("is failing").length > 0);
    const { now } = Date;
    Date.now = () => now() - HOUR_MS;
    afterTest(() => (Date.now = now));
    sink.answer = undefined;

    expect(await sink.waitFor(1)).toHaveLength(1);
    await server.stop();
  });
});

test("a trace that the pipeline fails on stays held alone, and leaves once the fault is gone", async () => {
  let isBroken = true;
  const trace = ({ spans, memory }) => {
    if (isBroken && spans[0].name === "poison") memory.slot("not JSON", () => ({ count: 1n }));
  };
  const stage = { type: "careless", description: "", config: z.strictObject({}), create: () => ({ trace }) };
  const { send, advance, spans, counts } = await openPipeline({ processors: ["group_by_trace", stage] });
  const names = ["a", "b", "poison", "c", "d"];
  await send(traces(names.map((name, index) => span({ name, traceId: traceIdOf(index + 1) }))));
  await advance(6000);
  expect(spans.map(({ name }) => name)).toEqual(["a", "b", "c", "d"]);

  isBroken = false;
  await advance(60_000);
  expect(spans.map(({ name }) => name)).toEqual(["a", "b", "c", "d", "poison"]);
  expect(counts()).toEqual({ "pipelines traces accepted": 5, "pipelines traces routed": 5 });
});

// The first of these mostly waits, so the three run side by side.
test.concurrent("shutdown ends although a write never returns, and the data stays on disk", async () => {
  const path = tempFile("out.jsonl", "");
  const server = await serve(relayConfig({ file: { path } }, { service: { shutdown_timeout: "100ms" } }));
  // Opening a pipe that nobody reads blocks for ever, as a lost network disk does.
  rmSync(path);
  execFileSync("mkfifo", [path]);
  await server.post(traces(span()));

  expect(await server.stop()).not.toBe(0);
  expect(logged(server, "did not stop in time")).toHaveLength(1);
  expect((await queueCommand(server, "status")).destinations).toMatchObject([{ waiting: 1 }]);
});

test.concurrent(
  "when the store is deleted under it, the collector refuses senders, says why and stays up",
  async () => {
    const extensions = { health_check: { endpoint: "127.0.0.1:0" } };
    const server = await serve(relayConfig({ nop: {} }, { extensions, service: { extensions: ["health_check"] } }));
    const probe = async (path) => (await fetch(`http://${server.ready["health_check.http"]}/${path}`)).status;
    rmSync(join(server.stateDir, "store-v1"), { recursive: true });

    expect([await probe("ready"), await probe("live"), (await server.post(traces(span()))).status]).toEqual([
      503, 200, 503,
    ]);
    expect(await server.stop()).toBe(0);
    expect(logged(server, "file is gone")).not.toEqual([]);
  },
);

test.concurrent("a disk that takes no more is named, and is not tried again for every request", async () => {
  const sink = await startSink({ answer: down });
  const wrapper = ["sh", "-c", 'ulimit -f 2048; exec "$@"', "sh"];
  const server = await serve(relayConfig({ otlp_http: httpTo(sink) }), { wrapper });
  const request = traces(span({ attributes: { text: "x".repeat(3_000_000) } }));
  const messages = new Set();
  for (let sent = 0; sent < 20; sent++) messages.add((await (await server.post(request, "json")).json()).message);
  const small = await server.post(traces(span()));
  await server.stop();
  await sink.close();

  expect([...messages].join()).toMatch(/could not be stored \(E[A-Z]+\)/);
  expect(server.stderr.match(/lmdb.dist.index\.cjs/g).length).toBeLessThan(10);
  expect(small.status).toBe(200);
});
