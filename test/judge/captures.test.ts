// What the default chain makes of each captured source. One pass over a source serves all of its tests.
import { beforeAll, describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { z } from "zod";
import { spansByTrace } from "../../src/base/model/trace.ts";
import { registry } from "../../src/cli/registry/registry.ts";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { corpusSources } from "../support/corpus.ts";
import { runPipeline } from "../support/pipeline.ts";
import { exported, verdictsOf } from "../support/redaction.ts";
import { summaryOf } from "../support/runs.ts";
import { deliveries, judgementOf } from "./deliveries.ts";

const sources = corpusSources();
const outputs = new Map();

const verdictsBeforeRedact = new Map();
const idOf = ({ traceId, spanId }) => `${traceId}/${spanId}`;
const witness = {
  type: "witness",
  description: "Notes the verdicts that reach redact.",
  config: z.strictObject({}),
  create: () => ({ span: (item) => void verdictsBeforeRedact.set(idOf(item), exported(verdictsOf(item))) }),
};

beforeAll(async () => {
  const processors = registry.defaultChain.toSpliced(-1, 0, witness);
  for (const { name, batches } of sources) {
    const { spans, logs, metrics } = await runPipeline({ batches: batches(), processors });
    outputs.set(name, { spans, logs, metrics, judged: new Map(verdictsBeforeRedact) });
    verdictsBeforeRedact.clear();
  }
}, 180_000);

const hasPassed = ({ verdict }) => verdict.get("spanward.layer.execution") === "passed";

describe.each(sources)("$name", ({ name, manifest, batches }) => {
  const spans = () => outputs.get(name).spans;
  const callsWith = (key, value) => judgedCalls(spans()).filter(({ verdict }) => verdict.get(key) === value);

  test("no schema changes, and no call that succeeded has invalid arguments or an invalid result", () => {
    const toolsOf = (calls) => calls.map(({ tool }) => tool);

    expect(toolsOf(callsWith("spanward.tool.result_valid", false))).toEqual([]);
    expect(toolsOf(callsWith("spanward.tool.schema_changed", true))).toEqual([]);
    expect(toolsOf(callsWith("spanward.tool.arguments_valid", false).filter(hasPassed))).toEqual([]);
  });

  test("only the contradictions that its spans show are doubted", () => {
    const scenariosWith = (key, value) =>
      callsWith(`spanward.calibration.${key}`, value).map(
        ({ span }) => manifest.traces.find(({ traceId }) => traceId === span.traceId)?.scenario,
      );
    const visible = manifest.traces.filter((trace) => trace.contradiction && trace.contradictionVisibleInSpans);

    expect(scenariosWith("contradiction", true)).toEqual(visible.map(({ scenario }) => scenario));
    expect(scenariosWith("tier", "review")).toEqual(visible.map(({ scenario }) => scenario));
    expect(scenariosWith("tier", "block")).toEqual([]);
  });

  test("no failed call is scored", () => {
    const unscored = callsWith("spanward.calibration.tier", "unscored").map(({ span }) => span.spanId);
    const stopped = manifest.traces
      .flatMap(({ toolCalls }) => toolCalls)
      .filter(({ spanId, layer, state }) => spanId && (layer !== "none" || state));

    expect(stopped.filter(({ spanId }) => !unscored.includes(spanId))).toEqual([]);
  });

  test("a failure is never clear, and a success never failed", () => {
    for (const { scenario, traceId, toolCalls } of manifest.traces) {
      const { verdict = "unobserved" } = summaryOf(spans().filter((one) => one.traceId === traceId));
      const endsWell = toolCalls.every(({ tool }) => toolCalls.findLast((call) => call.tool === tool).layer === "none");
      expect({ scenario, verdict }).not.toEqual({ scenario, verdict: endsWell ? "failed" : "clear" });
    }
  });

  test("redact keeps all its verdicts, and lets no canary out", () => {
    const { logs, metrics, judged } = outputs.get(name);
    const text = exported([spans(), logs, metrics]);

    expect(new Map(spans().map((item) => [idOf(item), exported(verdictsOf(item))]))).toEqual(judged);
    expect(
      Object.values(manifest.canaries)
        .flat()
        .filter((canary) => text.includes(canary)),
    ).toEqual([]);
  });

  test("it is judged alike in any order", async () => {
    const byTrace = (judged) =>
      new Map(Array.from(spansByTrace(judged), ([id, members]) => [id, judgementOf(members)]));
    const sent = batches().flatMap(({ signal, items }) => (signal === "traces" ? items : []));
    const [shuffled] = fc.sample(deliveries(sent), { seed: 22, numRuns: 1 });

    expect(byTrace((await runPipeline({ batches: shuffled })).spans)).toEqual(byTrace(spans()));
  });
});

test("the captures hold contradictions to find, and arguments to check", () => {
  const traces = sources.flatMap(({ manifest }) => manifest.traces);
  const calls = judgedCalls([...outputs.values()].flatMap(({ spans }) => spans)).filter(hasPassed);

  expect(traces.filter((trace) => trace.contradictionVisibleInSpans).length).toBeGreaterThan(9);
  expect(calls.filter(({ verdict }) => verdict.has("spanward.tool.arguments_valid")).length).toBeGreaterThan(20);
});
