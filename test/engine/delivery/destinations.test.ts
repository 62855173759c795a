// A backlog reaches its own destination, and no other.
import { describe, expect, test } from "@jest/globals";
import { logRecord, logs, span, traces } from "../../support/builders.ts";
import { startCollector } from "../../support/collector.ts";
import { runCommand } from "../../support/command.ts";
import { defaultConfig, httpTo, relayConfig } from "../../support/configs.ts";
import { down, sinkForTest } from "../../support/sink.ts";

const exportingTo = (exportUrls, { stateDir } = {}) => startCollector(defaultConfig("5s"), { stateDir, exportUrls });
const counts = (...sinks) => sinks.map((sink) => sink.logs().length);

/** Leaves a log record waiting for `a`, which `b` has had. */
async function withBacklog(start) {
  const [a, b] = [await sinkForTest({ answer: down }), await sinkForTest()];
  const earlier = await start(a, b);
  await earlier.post(logs(logRecord()));
  await earlier.stop();
  a.answer = undefined;
  return { a, b, earlier };
}

test("an --export's backlog waits while its flag is gone, and follows it to another place", async () => {
  const { a, b, earlier } = await withBacklog((...sinks) => exportingTo(sinks.map(({ url }) => url)));
  const without = await exportingTo([b.url], earlier);
  await without.stop();
  expect([counts(a, b), without.logged("not in the config").length]).toEqual([[0, 1], 1]);

  await (await exportingTo([b.url, `${a.url}/v1/traces`], earlier)).stop();
  expect(counts(a, b)).toEqual([1, 1]);
});

describe("a queue that version 0.1.0 named by its place", () => {
  const numbered = (a, b) =>
    startCollector(relayConfig({ "otlp_http/export": httpTo(a), "otlp_http/export2": httpTo(b) }));

  test("passes to its destination at the first start, and stays with it", async () => {
    const { a, b, earlier } = await withBacklog(numbered);
    a.answer = down;
    await (await exportingTo([a.url, b.url], earlier)).stop();
    a.answer = undefined;
    const accounts = await (await exportingTo([b.url, a.url], earlier)).stop();

    expect(counts(a, b)).toEqual([1, 1]);
    expect(accounts.map(({ queued, delivered }) => queued - delivered)).toEqual(accounts.map(() => 0));
  });

  test("is not guessed at when a flag is gone, and can be moved", async () => {
    const { a, b, earlier } = await withBacklog(numbered);
    await (await exportingTo([b.url], earlier)).stop();
    expect(counts(a, b)).toEqual([0, 1]);

    const collector = await exportingTo([a.url], earlier);
    const to = `otlp_http/127.0.0.1:${a.httpPort}`;
    expect((await collector.queue("move", { exporter: "otlp_http/export", to })).affected).toBe(1);
    expect(await a.waitFor(1, "logs")).toHaveLength(1);
  });

  test.each([
    ["after it, goes nowhere", (a, b) => [b.url, a.url], [0, 1]],
    ["before it, is delivered", (a, b) => [a.url, b.url], [1, 1]],
  ])("once the other destination has run alone, and the flag is put back %s", async (_name, flags, expected) => {
    const { a, b, earlier } = await withBacklog(numbered);
    const alone = await exportingTo([b.url], earlier);
    await alone.post(traces(span()));
    await alone.stop();
    await (await exportingTo(flags(a, b), earlier)).stop();

    expect(counts(a, b)).toEqual(expected);
  });

  test("is told by its transport when the flags are swapped", async () => {
    const { a, b, earlier } = await withBacklog((grpc, http) => {
      const first = { endpoint: grpc.grpcEndpoint, tls: { insecure: true } };
      return startCollector(relayConfig({ "otlp_grpc/export": first, "otlp_http/export2": httpTo(http) }));
    });
    await (await exportingTo([b.url, `grpc://${a.grpcEndpoint}`], earlier)).stop();

    expect(counts(a, b)).toEqual([1, 1]);
  });
});

test("queue move works with no collector running, and moves nothing to a mistyped id", async () => {
  const { earlier } = await withBacklog((a, b) =>
    startCollector(relayConfig({ "otlp_http/a": httpTo(a), "otlp_http/b": httpTo(b) })),
  );
  const moveTo = (id) => runCommand(["queue", "move", "--exporter", "otlp_http/a", "--to", id], earlier);

  expect(await moveTo("otlp_http/bb")).toMatchObject({ code: 1, stderr: expect.stringContaining("nothing was moved") });
  expect(await moveTo("otlp_http/b")).toMatchObject({ code: 0, stdout: "Moved 1 items.\n" });
});
