import { verifyOutcomes } from "../../processors/verify-outcomes/index.ts";
import { StatusCode } from "../../src/base/model/span.ts";
import { readLayerVerdict } from "../../src/sdk/attributes/layers.ts";
import { toolSpan, traces } from "./builders.ts";
import { runPipeline } from "./pipeline.ts";

export const verifyingChain = (settings = {}) => ["group_by_trace", "classify_layers", [verifyOutcomes, settings]];

/** A call that returned just now: files carry the real time, so these tests run on it. */
export const recentCall = (tool, fields = {}) =>
  toolSpan(tool, { startMs: Date.now(), result: { status: "done" }, ...fields });

export const TIMED_OUT = {
  result: undefined,
  statusCode: StatusCode.error,
  attributes: { "mcp.method.name": "tools/call", "error.type": "ECONNRESET" },
};

export const verdictOf = (attributes) => ({
  ...readLayerVerdict(attributes),
  reason: attributes.get("spanward.outcome.reason"),
});

/** The verdict of each of the spans, in their order. */
export async function verified(tools, spans, { settings = {}, startMs = Date.now() + 1000 } = {}) {
  const run = await runPipeline({ processors: verifyingChain(settings), tools, startMs, batches: [traces(spans)] });
  const byId = new Map(run.spans.map((span) => [span.spanId, span]));
  return spans.map(({ spanId }) => verdictOf(byId.get(spanId).attributes));
}
