import { describe, expect, test } from "@jest/globals";
import { pieceOf } from "../../../src/base/otlp/pieces.ts";
import { Transaction } from "../../../src/platform/store/journal.ts";
import { logRecord, logs, metric, metrics, span, spanIdOf, toolSpan, traces } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { startCollector } from "../../support/collector.ts";
import { ANY_PORTS, httpTo } from "../../support/configs.ts";
import { down, sinkForTest } from "../../support/sink.ts";

const PRIVATE = "Jane Roe has asthma";
const attributes = { "acme.note": PRIVATE };
const everySignal = () => [
  traces(toolSpan("lookup", { result: { note: PRIVATE } }), span({ attributes })),
  logs(logRecord({ body: PRIVATE, attributes })),
  metrics(metric({ points: [{ value: 1n, attributes }] })),
];
const sentTo = (sink) => Buffer.concat(sink.requests.filter(({ accepted }) => accepted).map(({ body }) => body));
const counts = (sink) => [sink.spans(), sink.logs(), sink.metrics()].map(({ length }) => length);

/** Traces are redacted in one pipeline and exported from another. */
function configFor(sink, redact, signals = ["logs", "metrics"]) {
  const direct = { receivers: ["otlp"], processors: ["redact"], exporters: ["otlp_http"] };
  const pipelines = {
    traces: { ...direct, exporters: ["forward"] },
    "traces/out": { receivers: ["forward"], exporters: ["otlp_http"] },
    ...Object.fromEntries(signals.map((signal) => [signal, direct])),
  };
  const components = { processors: { redact }, connectors: { forward: {} }, exporters: { otlp_http: httpTo(sink) } };
  return { receivers: { otlp: ANY_PORTS }, ...components, service: { pipelines } };
}

async function afterRestart(before, after, { status = 503, signals = undefined } = {}) {
  const sink = await sinkForTest({ answer: () => ({ status }) });
  const first = await startCollector(configFor(sink, before));
  for (const batch of everySignal()) await first.post(batch);
  await first.stop();
  sink.answer = undefined;
  const second = await startCollector(configFor(sink, after, signals), first);
  await second.queue("retry");
  await second.stop();
  expect(counts(sink)).toEqual([2, 1, 1]);
  return { sink, wasRedactedAgain: second.logged("redacted again").length > 0 };
}

test.each([
  ["the tier is lowered", { tier: "full" }, { tier: "metadata" }, {}],
  ["it was parked", { tier: "full" }, { tier: "metadata" }, { status: 401 }],
  ["an allowed key is taken back", { allow: ["acme.*"] }, {}, {}],
  ["its pipeline is gone too", { tier: "full" }, { tier: "metadata" }, { signals: [] }],
])("a backlog leaves under the new settings when %s", async (_name, before, after, options) => {
  const { sink } = await afterRestart(before, after, options);

  expect(sentTo(sink).includes("asthma")).toBe(false);
  expect(sink.spans()[0].attributes.get("gen_ai.tool.name")).toBe("lookup");
});

test("under the same settings, a backlog leaves as it is", async () => {
  const { sink, wasRedactedAgain } = await afterRestart({ allow: ["acme.*"] }, { allow: ["acme.*"] });

  expect([sentTo(sink).includes("asthma"), wasRedactedAgain]).toEqual([true, false]);
});

describe("what version 0.1.0 queued, with no word of its settings,", () => {
  async function deliveredAt(tier, batches) {
    const sink = await sinkForTest();
    const collector = await startCollector(configFor(sink, { tier }));
    const transaction = new Transaction();
    for (const batch of batches) {
      const { body, items } = pieceOf(batch);
      transaction.put(collector.journal.table(`parked otlp_http ${batch.signal}`), [items, "HTTP 401"], body);
    }
    await collector.journal.commit(transaction);
    await collector.queue("retry");
    await collector.stop();
    return sink;
  }

  test.each([
    ["metadata", false],
    ["structured", false],
    ["full", true],
  ])("with no mark of a tier, leaves at %s", async (tier, hasContent) => {
    const sink = await deliveredAt(tier, everySignal());

    expect([counts(sink), sentTo(sink).includes("asthma")]).toEqual([[2, 1, 1], hasContent]);
  });

  test.each([
    ["structured", false],
    ["metadata", true],
  ])("marked %s, at metadata, is unchanged: %s", async (mark, isUnchanged) => {
    const batch = traces(span({ attributes: { ...attributes, "spanward.redact.tier": mark } }));

    expect(sentTo(await deliveredAt("metadata", [batch])).equals(pieceOf(batch).body)).toBe(isUnchanged);
  });
});

test("spans that were held behind redact pass it again at the lower tier", async () => {
  const sink = await sinkForTest();
  const at = (tier) => {
    const config = configFor(sink, { tier }, []);
    config.processors.group_by_trace = {};
    config.service.pipelines.traces.processors = ["redact", "group_by_trace"];
    return config;
  };
  const first = await serve(at("full"));
  await first.post(traces(span({ parentSpanId: spanIdOf(1), attributes })));
  await first.stop("SIGKILL");
  await (await startCollector(at("metadata"), first)).stop();

  expect([counts(sink), sentTo(sink).includes("asthma")]).toEqual([[1, 0, 0], false]);
});

test("events and metrics that were made of spans at a higher tier leave at the lower one", async () => {
  const sink = await sinkForTest({ answer: down });
  const at = (tier) => {
    const made = { receivers: ["tool_health"], exporters: ["otlp_http"] };
    const processors = { group_by_trace: {}, classify_layers: {}, redact: { tier } };
    const traces = { receivers: ["otlp"], processors: Object.keys(processors), exporters: ["tool_health"] };
    const components = { processors, connectors: { tool_health: {} }, exporters: { otlp_http: httpTo(sink) } };
    return {
      receivers: { otlp: ANY_PORTS },
      ...components,
      service: { pipelines: { traces, logs: made, metrics: made } },
    };
  };
  const first = await startCollector(at("full"));
  await first.post(
    traces(toolSpan("lookup", { attributes: { "gen_ai.agent.name": `${PRIVATE}, call her at home.` } })),
  );
  await first.stop();
  const refused = sink.requests.splice(0);
  sink.answer = undefined;
  await (await startCollector(at("metadata"), first)).stop();

  expect([refused.some(({ body }) => body.includes("asthma")), sentTo(sink).includes("asthma")]).toEqual([true, false]);
  expect(sink.logs()[0]).toMatchObject({ eventName: "spanward.tool_health" });
  const names = (items) => new Set(items.map(({ name }) => name));
  expect(names(sink.metrics())).toEqual(names(refused.find(({ signal }) => signal === "metrics").items));
});
