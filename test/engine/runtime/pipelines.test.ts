import { describe, expect, test } from "@jest/globals";
import { z } from "zod";
import { SIGNALS } from "../../../src/base/model/batch.ts";
import { registry } from "../../../src/cli/registry/registry.ts";
import { defineProcessor } from "../../../src/sdk/components/processor.ts";
import { span, toolSpan, traces } from "../../support/builders.ts";
import { runPipeline } from "../../support/pipeline.ts";

const stage = (type, hooks, extra = {}) =>
  defineProcessor({ type, description: type, config: z.strictObject({}), create: () => hooks, ...extra });
const throwOn = (name) => (item) => {
  if (item.name === name) throw new TypeError("private words");
};
const names = (spans) => spans.map(({ name }) => name);
const threeSpans = () => traces(["a", "b", "c"].map((name) => span({ name })));

describe("a stage that throws", () => {
  test("loses that item alone, by default, and its message stays out of the log", async () => {
    const run = await runPipeline({
      processors: [stage("guard", { span: throwOn("b") })],
      batches: threeSpans(),
      allowErrors: true,
    });

    expect(names(run.spans)).toEqual(["a", "c"]);
    expect(run.counts()["pipelines traces dropped:guard:error"]).toBe(1);
    expect(run.logLines).toEqual([expect.stringContaining('"error":"TypeError"')]);
    expect(run.logLines.join()).not.toContain("private");
  });

  test("on a resource loses everything that carries that resource", async () => {
    const guard = stage("guard", {
      resource: ({ attributes }) => throwOn("bad")({ name: attributes.get("service.name") }),
    });
    const batches = traces(span({ name: "a", service: "bad" }), span({ name: "b" }));

    expect(names((await runPipeline({ processors: [guard], batches, allowErrors: true })).spans)).toEqual(["b"]);
  });

  test("while judging lets the trace go on, marked and counted, and the run is not clear", async () => {
    const judge = stage("judge", { trace: () => Promise.reject(new Error("no")) }, { onError: "mark" });
    const processors = ["group_by_trace", "classify_layers", judge, "summarize_run", "redact"];
    const run = await runPipeline({
      processors,
      batches: traces(toolSpan("t", { result: { a: 1 } })),
      allowErrors: true,
    });

    expect(Object.fromEntries(run.spans[0].attributes)).toMatchObject({
      "spanward.stage.failed": "judge",
      "spanward.run.verdict": "unobserved",
    });
    expect(await run.selfMetrics()).toContain('spanward_processor_errors{processor="judge",otel_signal="traces"} 1');
  });

  test("on every item does not flood the log", async () => {
    const batches = traces(Array.from({ length: 500 }, () => span({ name: "b" })));
    const run = await runPipeline({ processors: [stage("guard", { span: throwOn("b") })], batches, allowErrors: true });

    expect(run.logLines).toHaveLength(5);
  });
});

describe("several pipelines", () => {
  const stamp = (type) =>
    stage(type, {
      resource: ({ attributes }) => void attributes.set(type, true),
      span: ({ attributes }) => void attributes.get("seen").push(type),
    });
  const run = (pipelines, batches, processors = { left: {}, right: {} }) =>
    runPipeline({
      config: {
        receivers: { otlp: { protocols: { http: {} } } },
        processors,
        connectors: { forward: {} },
        exporters: { nop: {} },
        service: { pipelines },
      },
      extra: { processors: [stamp("left"), stamp("right")] },
      batches,
    });
  const branches = (receiver) => ({
    "traces/left": { receivers: [receiver], processors: ["left"], exporters: ["nop"] },
    "traces/right": { receivers: [receiver], processors: ["right"], exporters: ["nop"] },
  });

  test.each([
    ["a receiver", branches("otlp")],
    ["a connector", { traces: { receivers: ["otlp"], exporters: ["forward"] }, ...branches("forward") }],
  ])("that share %s share no data", async (_, pipelines) => {
    const { spans, counts } = await run(pipelines, traces(span({ attributes: { seen: [] } })));

    expect(spans.map(({ attributes, resource }) => [attributes.get("seen"), [...resource.attributes.keys()]])).toEqual([
      [["left"], ["service.name", "left"]],
      [["right"], ["service.name", "right"]],
    ]);
    expect(counts()).toEqual({
      "pipelines traces accepted": 1,
      "pipelines traces created": 1,
      "pipelines traces routed": 2,
    });
  });

  test("can share the judging of one trace", async () => {
    const pipelines = {
      traces: { receivers: ["otlp"], processors: ["group_by_trace", "classify_layers"], exporters: ["forward"] },
      "traces/b": { receivers: ["forward"], processors: ["calibrate"], exporters: ["nop"] },
    };
    const processors = { group_by_trace: {}, classify_layers: {}, calibrate: {} };
    const { spans } = await run(pipelines, traces(toolSpan("t", { result: { a: 1 } })), processors);

    expect(Object.fromEntries(spans[0].attributes)).toMatchObject({
      "spanward.call.state": "unverified",
      "spanward.calibration.tier": "proceed",
    });
  });
});

test("a sender's verdicts do not survive judging, but pass through a pipeline that does not judge", async () => {
  const forged = { "spanward.call.state": "verified", "spanward.layer.rule": "private_words" };
  const batches = traces(span({ attributes: forged }));
  const [judged, relayed] = await Promise.all([
    runPipeline({ batches }),
    runPipeline({ processors: ["batch"], batches }),
  ]);

  expect([...judged.spans[0].attributes.keys()].filter((key) => key in forged)).toEqual([]);
  expect(Object.fromEntries(relayed.spans[0].attributes)).toEqual(forged);
});

test.each(registry.processors.filter(({ config }) => config.safeParse({}).success))(
  "$type takes an empty batch of each signal, and a bare span",
  async ({ type, needs = {} }) => {
    const processors = [...Object.keys(needs).sort().reverse(), type];
    const batches = [...SIGNALS.map((signal) => ({ signal, items: [] })), traces(span())];
    const { counts } = await runPipeline({ processors, batches });

    expect(counts()["pipelines traces accepted"]).toBe(1);
  },
);

test.each([null, new Map()])("a hook that returns %p by the way drops nothing", async (value) => {
  const careless = stage("careless", { span: () => value, trace: () => value });
  const run = await runPipeline({ processors: ["group_by_trace", careless], batches: threeSpans() });

  expect(names(run.spans)).toEqual(["a", "b", "c"]);
});
