import { z } from "zod";
import { JOINED_RUN_ATTRIBUTES } from "../../src/sdk/attributes/log-calls.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { duration } from "../../src/sdk/settings/values.ts";
import { endedSpans } from "./ending.ts";
import { inseparableWithRecords } from "./merge.ts";
import { runsOf } from "./runs.ts";

export const groupByTrace = defineProcessor({
  type: "group_by_trace",
  description:
    "Holds spans until their trace is complete, so that later stages judge it whole. It joins the logs and traces of a coding agent's prompt into one run.",
  signals: ["traces"],
  config: z.strictObject({
    settle: duration.prefault("6s").describe("How long to wait after the root arrives. SDKs flush every 5 seconds."),
    max_wait: duration.prefault("2m").describe("With no root yet, spans older than this go on, and newer ones stay."),
    remember: duration.prefault("1h").describe("How long a trace's memory outlives its latest spans."),
  }),
  writes: JOINED_RUN_ATTRIBUTES,
  create: ({ settle, max_wait, remember }) => ({
    hold: {
      settleMs: settle,
      maxWaitMs: max_wait,
      rememberMs: remember,
      inseparable: inseparableWithRecords,
      ended: endedSpans,
      runsOf,
    },
  }),
});
