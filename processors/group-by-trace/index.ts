import { z } from "zod";
import { inseparableSpans } from "../../src/calls/model/inseparable.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { duration } from "../../src/sdk/settings/values.ts";

export const groupByTrace = defineProcessor({
  type: "group_by_trace",
  description: "Holds spans until their trace is complete, so that later stages judge it whole.",
  signals: ["traces"],
  config: z.strictObject({
    settle: duration.prefault("6s").describe("How long to wait after the root arrives. SDKs flush every 5 seconds."),
    max_wait: duration.prefault("2m").describe("With no root yet, spans older than this go on, and newer ones stay."),
    remember: duration.prefault("1h").describe("How long a trace's memory outlives its latest spans."),
  }),
  create: ({ settle, max_wait, remember }) => ({
    hold: { settleMs: settle, maxWaitMs: max_wait, rememberMs: remember, inseparable: inseparableSpans },
  }),
});
