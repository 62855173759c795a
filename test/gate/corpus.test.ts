// Every captured call is played through the gate as MCP messages, and through the collector as the spans it came in.
import { expect, test } from "@jest/globals";
import { z } from "zod";
import { stringifyJson } from "../../src/base/json/json.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { callsOf } from "../support/calls.ts";
import { corpusSources } from "../support/corpus.ts";
import { tempDir } from "../support/files.ts";
import { data, openWire, toolError } from "../support/gate/wire.ts";
import { runPipeline } from "../support/pipeline.ts";

async function judgedByCollector(config) {
  const calls = [];
  const reader = defineProcessor({
    type: "reader",
    description: "Keeps the judged calls.",
    signals: ["traces"],
    config: z.strictObject({}),
    create: () => ({ trace: (trace) => void calls.push(...callsOf(trace)) }),
  });
  const processors = ["group_by_trace", "classify_layers", ["calibrate", config.processors.calibrate], reader];
  const batches = corpusSources().flatMap((source) => source.batches());
  await runPipeline({ processors, tools: config.tools, batches: batches.filter(({ signal }) => signal === "traces") });
  return calls;
}

/** What the server must have sent. Where the spans do not show a result, the gate is not shown one either. */
function replyOf({ ending, result }) {
  if (ending === "failed") return toolError("failed");
  if (ending === "waiting") return { result: { resultType: "input_required", requestState: "1" } };
  if (ending === "cancelled") return { lost: "cancelled" };
  if (result === undefined) return { unseen: true };
  if (ending === "returned") return { result: { content: [], structuredContent: result } };
  return { result: data(result).result.content };
}

const ENTITIES = ["member_id", "order_id", "shipment_id"];

test.each([
  { name: "no contracts", tools: {}, calibrate: {}, tiers: ["proceed", "review", "unscored"] },
  {
    name: "contracts and a rule of the user's",
    tools: {
      "*": { horizon: "30d" },
      "*claim*": { entity: [ENTITIES[0]], fields: ["member_id", "claim_status", "adjudication_date"] },
      "*eligibility*": { entity: [ENTITIES[0]] },
      "*order*": { entity: [ENTITIES[1]], fields: ["order_id", "status", "carrier"] },
      "*shipment*": { entity: [ENTITIES[2]], timestamp: "as_of" },
    },
    calibrate: { review_when: "size(flows) > 0" },
    tiers: ["block", "proceed", "review", "unscored"],
  },
])("the gate and calibrate give every corpus call the same tier, with $name", async ({ tools, calibrate, tiers }) => {
  const config = { tools, processors: { calibrate }, gate: { shadow: true } };
  const calls = await judgedByCollector(config);
  // Two gates take the calls in turn, so each run's memory passes through the shared state.
  const shared = { dir: tempDir(), time: { ms: 0 } };
  const gates = [await openWire(config, shared), await openWire(config, shared)];
  for (const [turn, call] of calls.entries()) {
    const wire = gates[turn % 2];
    const { name, server, definition = {}, hints, span, startMs, endMs } = call;
    const serverInfo = server === undefined ? {} : { name: server };
    await wire.request("initialize", {}, { result: { serverInfo } });
    await wire.request("tools/list", {}, { result: { tools: [{ name, ...JSON.parse(stringifyJson(definition)) }] } });
    const meta = Object.fromEntries(
      Object.entries(hints).map(([key, value]) => [
        `spanward.hint.${key.replace(/[A-Z]/g, "_$&").toLowerCase()}`,
        value,
      ]),
    );
    const sent = typeof call.arguments === "object" ? call.arguments : { input: call.arguments ?? null };
    const traceparent = `00-${span.traceId}-${(turn + 1).toString(16).padStart(16, "0")}-01`;
    shared.time.ms = startMs;
    await wire.call(name, sent, () => ((shared.time.ms = endMs), replyOf(call)), { traceparent, meta });
  }

  const spans = (await Promise.all(gates.map((wire) => wire.spans()))).flat();
  const byTurn = new Map(spans.map((span) => [Number.parseInt(span.parentSpanId, 16) - 1, span.attributes]));
  const rows = (tierOf) =>
    calls.map((call, turn) => `${call.spanId} ${call.name} ${call.ending} ${tierOf(call, turn)}`);
  const byCollector = ({ verdict }) => verdict.calibration?.tier;
  expect(rows((_, turn) => byTurn.get(turn)?.get("spanward.gate.calibration.tier"))).toEqual(rows(byCollector));
  expect(calls.length).toBeGreaterThan(200);
  expect([...new Set(calls.map(byCollector))].sort()).toEqual(tiers);
});
