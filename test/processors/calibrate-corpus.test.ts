import { expect, test } from "@jest/globals";
import { calibrate } from "../../processors/calibrate/index.ts";
import { scrubSecrets } from "../../processors/scrub-secrets/index.ts";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { corpusSources } from "../support/corpus.ts";
import { runPipeline } from "../support/pipeline.ts";

test.each(corpusSources())(
  "$name: only the contradictions that its spans show are doubted, and no failed call is scored",
  async ({ manifest, batches }) => {
    const { spans } = await runPipeline({
      processors: [scrubSecrets, "group_by_trace", calibrate],
      batches: batches(),
    });
    const calls = judgedCalls(spans);
    const scenariosWith = (key, value) =>
      calls
        .filter(({ verdict }) => verdict.get(`spanward.calibration.${key}`) === value)
        .map(({ span }) => manifest.traces.find(({ traceId }) => traceId === span.traceId)?.scenario);
    const visible = manifest.traces.filter((trace) => trace.contradiction && trace.contradictionVisibleInSpans);

    expect(scenariosWith("contradiction", true)).toEqual(visible.map(({ scenario }) => scenario));
    expect(scenariosWith("tier", "review")).toEqual(visible.map(({ scenario }) => scenario));
    expect(scenariosWith("tier", "block")).toEqual([]);

    const stopped = manifest.traces
      .flatMap(({ toolCalls }) => toolCalls)
      .filter(({ spanId, layer, state }) => spanId && (layer !== "none" || state));
    const tierOf = (spanId) => spans.find((span) => span.spanId === spanId).attributes.get("spanward.calibration.tier");
    expect(stopped.filter(({ spanId }) => tierOf(spanId) !== "unscored")).toEqual([]);
  },
);

test("the captures hold contradictions to find", () => {
  const traces = corpusSources().flatMap(({ manifest }) => manifest.traces);

  expect(traces.filter((trace) => trace.contradictionVisibleInSpans).length).toBeGreaterThan(9);
});
