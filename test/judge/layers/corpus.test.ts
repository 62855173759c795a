import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { normalizeGenai } from "../../../processors/normalize-genai/index.ts";
import { spansByTrace } from "../../../src/base/model/trace.ts";
import { traceIdOf, traces } from "../../support/builders.ts";
import { corpusSources } from "../../support/corpus.ts";
import { CLASSIFYING, verdictsIn } from "../../support/judged.ts";
import { openPipeline, runPipeline } from "../../support/pipeline.ts";

const sources = corpusSources();
const spansOf = (source) => source.batches().flatMap(({ signal, items }) => (signal === "traces" ? items : []));

async function verdictsByTrace(batches, processors) {
  const { spans } = await runPipeline({ processors, batches });
  return new Map(Array.from(spansByTrace(spans), ([traceId, members]) => [traceId, verdictsIn(members)]));
}

/** Each labelled call with its verdict, and the verdicts that no label accounts for. */
async function score(source, processors) {
  const byTrace = await verdictsByTrace(source.batches(), processors);
  const rows = [];
  const unlabelled = [];
  for (const { traceId, scenario, toolCalls } of source.manifest.traces) {
    const left = byTrace.get(traceId);
    for (const label of toolCalls) {
      const index = left.findIndex(({ isEvent, spanId, tool }) =>
        label.spanId ? !isEvent && spanId === label.spanId : isEvent && tool === label.tool,
      );
      const [verdict] = index === -1 ? [] : left.splice(index, 1);
      const layer = verdict && (verdict.failed ?? "none");
      const isRight =
        (label.acceptableLayers ?? [label.layer]).includes(layer) && (verdict.state === "waiting") === !!label.state;
      rows.push({ where: `${source.name} ${scenario}`, label, verdict, layer, isRight });
    }
    unlabelled.push(...left);
  }
  return { rows, unlabelled };
}

const named = (rows) => rows.map(({ where, layer }) => `${where}: ${layer}`);

describe.each([
  ["as sent", CLASSIFYING],
  ["normalized", [normalizeGenai, ...CLASSIFYING]],
])("the captures, %s", (_how, processors) => {
  const scores = Promise.all(sources.map((source) => score(source, processors)));
  const rowsWhere = async (holds) => (await scores).flatMap(({ rows }) => rows).filter(holds);

  test("every call whose evidence is a code gets its layer", async () => {
    const rows = await rowsWhere(({ label }) => label.evidence === "code");
    expect(rows.length).toBeGreaterThan(200);
    expect(named(rows.filter(({ isRight }) => !isRight))).toEqual([]);
  });

  test("at least 95% of calls whose evidence is text or another span get their layer", async () => {
    const rows = await rowsWhere(({ label }) => label.evidence === "text" || label.evidence === "other-span");
    expect(rows.filter(({ isRight }) => isRight).length / rows.length).toBeGreaterThanOrEqual(0.95);
  });

  test("no wrong layer is named", async () => {
    const isNamed = (layer) => ![undefined, "none", "undetermined"].includes(layer);
    expect(named(await rowsWhere(({ layer, isRight }) => isNamed(layer) && !isRight))).toEqual([]);
  });

  test("no call that succeeded is marked failed", async () => {
    expect(named(await rowsWhere(({ label, verdict }) => label.layer === "none" && verdict?.failed))).toEqual([]);
  });

  test("no call that failed passes execution", async () => {
    const passes = ({ label, verdict }) => label.layer !== "none" && verdict?.layers.execution === "passed";
    expect(named(await rowsWhere(passes))).toEqual([]);
  });

  test("each logical call has one verdict, on its outermost span", async () => {
    expect(named(await rowsWhere(({ label, verdict }) => label.spanId && !verdict))).toEqual([]);
    expect((await scores).flatMap(({ unlabelled }) => unlabelled)).toEqual([]);
  });
});

const capturedTraces = sources.flatMap((source) => [...spansByTrace(spansOf(source)).values()]);
const byCall = (a, b) => `${a.spanId} ${a.tool}`.localeCompare(`${b.spanId} ${b.tool}`);
const whole = verdictsByTrace([traces(capturedTraces.flat())], CLASSIFYING);

/** A captured trace, and its spans as requests: in any order, cut anywhere, and with some sent twice. */
const deliveries = fc.nat(capturedTraces.length - 1).chain((index) => {
  const positions = [...capturedTraces[index].keys()];
  return fc
    .subarray(positions)
    .chain((repeated) => {
      const all = [...positions, ...repeated];
      return fc.tuple(
        fc.shuffledSubarray(all, { minLength: all.length }),
        fc.array(fc.boolean(), { minLength: all.length, maxLength: all.length }),
      );
    })
    .map(([order, cuts]) => {
      const requests = [[]];
      order.forEach((position, i) => (cuts[i] ? requests.push([position]) : requests.at(-1).push(position)));
      return { index, requests: requests.filter((request) => request.length > 0) };
    });
});

test("within the wait, order, splitting and repeats change no verdict", async () => {
  const pipeline = await openPipeline({ processors: CLASSIFYING });
  let runs = 0;
  const property = fc.asyncProperty(deliveries, async ({ index, requests }) => {
    const [spans, traceId] = [capturedTraces[index], traceIdOf(++runs)];
    for (const request of requests) await pipeline.send(traces(request.map((at) => ({ ...spans[at], traceId }))));
    await pipeline.advance(130_000);
    const expected = (await whole).get(spans[0].traceId);
    expect(verdictsIn(pipeline.spans.splice(0)).sort(byCall)).toEqual(expected.toSorted(byCall));
  });
  await fc.assert(property, { seed: 4, numRuns: 150 });
});

test("released a span at a time as they end, each call counts once and ends on the same layer", async () => {
  const isRoot = (span) => Number(span.parentSpanId === "");
  const byEnd = (a, b) => isRoot(a) - isRoot(b) || Number(a.endTimeUnixNano - b.endTimeUnixNano);
  const queues = capturedTraces.map((spans) => spans.toSorted(byEnd));
  const pipeline = await openPipeline({ processors: CLASSIFYING });
  while (queues.some((queue) => queue.length > 0)) {
    await pipeline.send(traces(queues.flatMap((queue) => queue.shift() ?? [])));
    await pipeline.advance(130_000);
  }

  const summary = (verdicts) => verdicts.map(({ tool, state, failed }) => `${tool} ${state} ${failed}`).sort();
  const released = spansByTrace(pipeline.spans);
  for (const [traceId, expected] of await whole) {
    const verdicts = verdictsIn(released.get(traceId));
    const latest = verdicts
      .filter(({ countsAsCall }) => countsAsCall)
      .map((first) => verdicts.findLast(({ supersedes }) => supersedes === first.spanId) ?? first);
    expect([traceId, summary(latest)]).toEqual([traceId, summary(expected)]);
  }
});
