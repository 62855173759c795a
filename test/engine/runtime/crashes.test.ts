import { pathToFileURL } from "node:url";
import { expect, test } from "@jest/globals";
import { z } from "zod";
import { packageFile } from "../../../src/base/util/package.ts";
import { span, spanIdOf, toolSpan, traceIdOf, traces } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { restartableEngine } from "../../support/engine.ts";
import { eventually } from "../../support/eventually.ts";
import { tempFile } from "../../support/files.ts";
import { sinkForTest } from "../../support/sink.ts";

const call = (name, number, fields = {}) =>
  toolSpan(name, { traceId: traceIdOf(number), result: { note: "private words" }, ...fields });
const verdictsOf = (spans) =>
  Object.fromEntries(
    spans.map(({ attributes }) => [
      attributes.get("gen_ai.tool.name"),
      attributes.get("spanward.stage.failed") ?? attributes.get("spanward.call.state"),
    ]),
  );

/** Three traces, one of which stops the engine for good inside a stage, for as many starts as `crashes` says. */
async function withPoison({ crashes, onError = "mark" }) {
  let crash;
  const trace = ({ spans }) => (spans[0].name.includes("poison") && crashes-- > 0 ? new Promise(crash) : undefined);
  const deadly = { type: "deadly", description: "", config: z.strictObject({}), onError, create: () => ({ trace }) };
  const engine = restartableEngine([deadly]);
  const start = () =>
    engine.start({ group_by_trace: {}, classify_layers: {}, deadly: {}, summarize_run: {}, redact: {} });
  await start();
  await engine.send(call("before", 1), call("poison", 2), call("after", 3));
  /** Restarts after each crash, and resolves with how many there were. */
  async function run(seen = 0) {
    const crashed = new Promise((resolve) => (crash = () => resolve(true)));
    if (!(await Promise.race([crashed, engine.advance(10_000)]))) return seen;
    await start();
    return run(seen + 1);
  }
  return { ...engine, restart: start, crashesSeen: await run() };
}

test.each([1, 2])("after %i crashes that began among several traces, every one is judged", async (crashes) => {
  const { spans, tables } = await withPoison({ crashes });

  expect(verdictsOf(spans)).toEqual({ before: "unverified", poison: "unverified", after: "unverified" });
  expect(new Set(tables())).toEqual(new Set(["memory traces"]));
});

test("a trace that crashes twice alone leaves unjudged, and those beside it are judged", async () => {
  const { spans, tables, crashesSeen } = await withPoison({ crashes: Infinity });

  expect(crashesSeen).toBe(3);
  expect(verdictsOf(spans)).toEqual({ before: "unverified", poison: "unjudged_after_crashes", after: "unverified" });
  expect(new Set(tables())).toEqual(new Set(["memory traces"]));
});

test("a later part of such a trace is judged, and says that memory was lost", async () => {
  const { spans, send, advance, restart } = await withPoison({ crashes: Infinity });
  await restart();
  await send(call("later", 2, { parentSpanId: spanIdOf(1) }));
  await advance(10_000);

  const later = spans.find(({ name }) => name.includes("later"));
  expect(Object.fromEntries(later.attributes)).toMatchObject({
    "spanward.call.state": "unverified",
    "spanward.call.memory_lost": true,
  });
});

test("a trace that crashes a stage that cannot be left out stays held, and the others leave", async () => {
  const { spans, tables, logged, crashesSeen } = await withPoison({ crashes: Infinity, onError: "drop" });

  expect(crashesSeen).toBe(5);
  expect(verdictsOf(spans)).toEqual({ before: "unverified", after: "unverified" });
  expect(tables()).toContain("held traces");
  expect(logged.at(-1)).toContain("it stays held");
});

test("queue retry sends such a trace on, once the cause is gone", async () => {
  const { spans, tables, queue, advance, restart } = await withPoison({ crashes: 5, onError: "drop" });
  await restart();
  await advance(10_000);
  expect(spans).toHaveLength(2);

  expect(await queue({ action: "retry" })).toMatchObject({ affected: 1 });
  await advance(0);

  expect(verdictsOf(spans).poison).toBe("unjudged_after_crashes");
  expect(new Set(tables())).toEqual(new Set(["memory traces"]));
});

test("once it is purged, its later spans are not held for its crashes", async () => {
  const { spans, send, queue, advance } = await withPoison({ crashes: Infinity, onError: "drop" });
  expect(await queue({ action: "purge", pipeline: "traces" })).toMatchObject({ affected: 1 });
  await send(call("later", 2));
  await advance(10_000);

  expect(verdictsOf(spans).later).toBe("unverified");
});

/** Restarted after a crash during five large traces. Each waits in a stage, as for a verifier, until it is answered. */
async function withSlowSuspects() {
  const answers = [];
  const trace = ({ spans }) => (spans[0].name === "slow" ? new Promise((resolve) => answers.push(resolve)) : undefined);
  const slow = { type: "slow", description: "", config: z.strictObject({}), create: () => ({ trace }) };
  const engine = restartableEngine([slow]);
  const start = () => engine.start({ group_by_trace: {}, slow: {} });
  const attributes = { text: "x".repeat(900_000) };
  await start();
  await engine.send(...[1, 2, 3, 4, 5].map((number) => span({ name: "slow", traceId: traceIdOf(number), attributes })));
  engine.tick(10_000);
  await eventually(() => answers.length === 5);
  answers.length = 0;
  await start();
  engine.tick(10_000);
  await eventually(() => answers.length === 1);
  return { ...engine, answers };
}

test("traces that are judged one at a time after a crash hold up no others", async () => {
  const { send, tick, spans, answers } = await withSlowSuspects();
  await send(span({ name: "new", traceId: traceIdOf(6) }));
  tick(10_000);
  await eventually(() => spans.length > 0);

  expect([spans.map(({ name }) => name), answers.length]).toEqual([["new"], 1]);
});

test("a shutdown that is out of time waits only for the one that is being judged", async () => {
  const { flush, spans, answers } = await withSlowSuspects();
  const flushed = flush(AbortSignal.abort());
  answers[0]();
  await flushed;

  expect([spans.length, answers.length]).toEqual([1, 1]);
});

test("a trace that was only held at two crashes is judged", async () => {
  const { start, send, advance, spans } = restartableEngine();
  const chain = { group_by_trace: {}, classify_layers: {} };
  await start(chain);
  await send(call("waiting", 1));
  for (const _ of [1, 2]) await start(chain);
  await advance(10_000);

  expect(verdictsOf(spans)).toEqual({ waiting: "unverified" });
});

test("a real process that is killed twice by one trace delivers it redacted at the third start", async () => {
  const module = tempFile(
    "deadly.mjs",
    `import { z } from "${pathToFileURL(packageFile("dist/src/index.js"))}";
    const trace = () => void process.kill(process.pid, "SIGKILL");
    export default { type: "deadly", description: "", config: z.object({}), onError: "mark", create: () => ({ trace }) };`,
  );
  const sink = await sinkForTest();
  const config = relayConfig(
    { otlp_http: httpTo(sink) },
    { processors: { group_by_trace: {}, deadly: { module }, redact: {} } },
  );
  const first = await serve(config);
  await first.post(traces(span({ attributes: { note: "private words" } })));
  const exitCodes = [await first.stop()];
  for (const _ of [2, 3]) exitCodes.push(await (await serve(config, { stateDir: first.stateDir })).stop());

  expect(exitCodes).toEqual([null, null, 0]);
  expect(
    sink.spans().map(({ attributes }) => [attributes.get("spanward.stage.failed"), attributes.has("note")]),
  ).toEqual([["unjudged_after_crashes", false]]);
});
