import { expect, test } from "@jest/globals";
import { calibrate } from "../../processors/calibrate/index.ts";
import { classifyLayers } from "../../processors/classify-layers/index.ts";
import { redact } from "../../processors/redact/index.ts";
import { sample } from "../../processors/sample/index.ts";
import { StatusCode } from "../../src/base/model/span.ts";
import { span, spanIdOf, toolSpan, traceIdOf, traces } from "../support/builders.ts";
import { openPipeline, runPipeline } from "../support/pipeline.ts";

const chain = (sampling_percentage, grouping = {}) => [
  ["group_by_trace", grouping],
  classifyLayers,
  calibrate,
  redact,
  [sample, { sampling_percentage }],
];
const result = (plan) => ({ member_id: 1, plan });

test.each([
  ["a clean run", () => [toolSpan("get_a", { result: result("gold") })], false],
  ["a green span that holds an error", () => [toolSpan("get_a", { result: { isError: true, content: [] } })], true],
  [
    "a contradiction",
    () => [toolSpan("get_a", { result: result("gold") }), toolSpan("get_b", { result: result("iron") })],
    true,
  ],
  [
    "a result for review",
    () => [
      toolSpan("get_a", { result: result("gold"), attributes: { "spanward.hint.fields_requested": ["plan", "zip"] } }),
    ],
    true,
  ],
  ["an error outside any call", () => [span({ statusCode: StatusCode.error })], true],
  ["a failed evaluation", () => [span({ attributes: { "eval.passed": false } })], true],
])("at 0%%, after redact, %s is kept or dropped whole", async (_name, build, isKept) => {
  const sent = [span(), ...build()];
  const { spans } = await runPipeline({ processors: chain(0), batches: [traces(sent)] });

  expect(spans).toHaveLength(isKept ? sent.length : 0);
});

test("at 0%, the one trace that reports a tool's change is kept", async () => {
  const batches = ["old", "new", "new"].map((description, at) => {
    const root = span({ traceId: traceIdOf(at + 1) });
    const attributes = { "gen_ai.tool.description": description };
    return traces([root, toolSpan("get_a", { parent: root, result: result("gold"), attributes })]);
  });
  const { spans } = await runPipeline({ processors: chain(0), batches });

  expect(spans.map(({ traceId }) => traceId)).toEqual([traceIdOf(2), traceIdOf(2)]);
});

test("the rest are chosen by trace id, and a larger share holds the smaller one", async () => {
  const batches = [traces(Array.from({ length: 1000 }, (_, index) => span({ traceId: traceIdOf(index + 1) })))];
  const keptAt = async (percentage) =>
    (await runPipeline({ processors: chain(percentage), batches })).spans.map(({ traceId }) => traceId);
  const [tenth, half] = [await keptAt(10), await keptAt(50)];

  expect(Math.abs(tenth.length - 100)).toBeLessThan(30);
  expect(Math.abs(half.length - 500)).toBeLessThan(50);
  expect(half).toEqual(expect.arrayContaining(tenth));
  expect(await keptAt(100)).toHaveLength(1000);
});

async function keptParts(statuses, { remember = "1h", gapMs = 0 } = {}) {
  const pipeline = await openPipeline({ processors: chain(0, { settle: "1s", max_wait: "1s", remember }) });
  const parts = statuses.map((statusCode) => span({ statusCode, parentSpanId: spanIdOf(1) }));
  for (const part of parts) {
    await pipeline.send(traces(part));
    await pipeline.advance(3000);
    await pipeline.advance(gapMs);
  }
  await pipeline.finish();
  return pipeline.spans.map(({ spanId, attributes }) => [
    parts.findIndex((part) => part.spanId === spanId),
    attributes.get("spanward.sample.incomplete"),
  ]);
}

test("a flagged part and all after it are kept, and say when earlier ones are gone", async () => {
  const { ok, error } = StatusCode;

  expect(await keptParts([ok, ok])).toEqual([]);
  expect(await keptParts([error, ok])).toEqual([
    [0, undefined],
    [1, undefined],
  ]);
  expect(await keptParts([ok, error, ok])).toEqual([
    [1, true],
    [2, true],
  ]);
});

test("a trace whose memory is gone is kept, as it may have been flagged", async () => {
  expect(await keptParts([StatusCode.ok, StatusCode.ok], { remember: "10s", gapMs: 600_000 })).toEqual([
    [1, undefined],
  ]);
});

test("sampling ahead of a judging stage is a config error", async () => {
  await expect(openPipeline({ processors: ["group_by_trace", sample, calibrate] })).rejects.toThrow(
    /calibrate.*sample|sample.*calibrate/,
  );
});
