import { hash } from "node:crypto";
import { z } from "zod";
import type { Attributes, Value } from "../../src/base/model/common.ts";
import { StatusCode, type Span } from "../../src/base/model/span.ts";
import { TOOL_CHANGES } from "../../src/sdk/attributes/calibration.ts";
import { CALL_FINDINGS, RUN_FINDINGS } from "../../src/sdk/attributes/findings.ts";
import { CALL_EVENT } from "../../src/sdk/attributes/judged-calls.ts";
import { STAGE_FAILED } from "../../src/sdk/attributes/runtime.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";

const INCOMPLETE = "spanward.sample.incomplete";

const PAST = z.object({ flagged: z.boolean(), dropped: z.boolean() });

/** A trace in which one of these attributes has one of these values is always kept. */
const FLAGS: readonly [key: string, values: readonly Value[]][] = [
  ["spanward.run.verdict", ["failed", "blocked", "review", "degraded"]],
  ["spanward.call.state", ["failed", "uncertain"]],
  ["spanward.calibration.tier", ["block", "review"]],
  ["spanward.calibration.change", TOOL_CHANGES],
  ["spanward.tool.arguments_valid", [false]],
  ["spanward.tool.result_valid", [false]],
  ["spanward.tool.schema_changed", [true]],
  ["eval.passed", [false, "false"]],
];

const JUDGES = ["check_schemas", "classify_layers", "verify_outcomes", "calibrate", "track_flow", "summarize_run"];

const hasFlag = (attributes: Attributes): boolean =>
  attributes.has(RUN_FINDINGS.key) ||
  attributes.has(CALL_FINDINGS.key) ||
  FLAGS.some(([key, values]) => values.includes(attributes.get(key) ?? null));

const isFlagged = ({ statusCode, attributes, events }: Span): boolean =>
  statusCode === StatusCode.error ||
  attributes.has(STAGE_FAILED) ||
  hasFlag(attributes) ||
  events.some((event) => event.name === CALL_EVENT && hasFlag(event.attributes));

/** From 0 to 100. Hashed because not every sender's ids are random, and with no key so that replicas agree. */
const percentileOf = (traceId: string): number => (hash("sha256", traceId, "buffer").readUInt32BE() / 2 ** 32) * 100;

export const sample = defineProcessor({
  type: "sample",
  description:
    "Keeps every run that failed, was blocked or flagged, or has a finding, and a share of the others, chosen by trace id.",
  signals: ["traces"],
  config: z.strictObject({
    sampling_percentage: z.number().min(0).max(100).default(10).describe("The share of unflagged traces to keep."),
  }),
  needs: { group_by_trace: "a trace is kept or dropped whole" },
  after: Object.fromEntries(JUDGES.map((type) => [type, "it keeps a trace for the verdicts on it"])),
  onError: "mark",
  writes: [{ key: INCOMPLETE, shape: "boolean", description: "Earlier parts of this trace were sampled out." }],
  create: ({ sampling_percentage }, { id }) => ({
    trace({ traceId, spans, memory }) {
      if (percentileOf(traceId) < sampling_percentage) return undefined;
      // A trace whose past is forgotten may have been flagged.
      const past = memory.open({
        name: id,
        version: 1,
        schema: PAST,
        create: () => ({ flagged: memory.lost, dropped: false }),
      });
      past.flagged ||= spans.some(isFlagged);
      past.dropped ||= !past.flagged;
      if (!past.flagged) return "drop";
      if (past.dropped) for (const span of spans) span.attributes.set(INCOMPLETE, true);
      return undefined;
    },
  }),
});
