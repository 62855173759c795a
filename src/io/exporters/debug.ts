import { z } from "zod";
import { countItems, type Batch, type Item } from "../../base/model/batch.ts";
import { encodeJson } from "../../base/otlp/codec.ts";
import { printable } from "../../base/text/printable.ts";
import { runLines } from "../../judge/verdicts/run-line.ts";
import { ITEM_NAMES } from "../../platform/telemetry/metrics.ts";
import { defineExporter } from "../../sdk/components/exporter.ts";
import { wordInAnyCase } from "../../sdk/settings/values.ts";

const IGNORED = "Accepted so that a Collector config loads. It has no effect.";

function itemLine(item: Item): string {
  if ("points" in item) return `metric ${item.name} (${item.points.length} points)`;
  if ("body" in item) return `log ${[item.severityText, item.eventName, item.traceId].filter(Boolean).join(" ")}`;
  return `span ${item.traceId} ${item.spanId} ${item.name}`;
}

const LINES = {
  basic: (batch: Batch) => [`${batch.signal}: ${countItems(batch)} ${ITEM_NAMES[batch.signal].replace("_", " ")}`],
  normal: (batch: Batch) => batch.items.map((item) => printable(itemLine(item))),
  // Outside its strings, JSON has nothing that this would escape, so the line stays valid.
  detailed: (batch: Batch) => [printable(encodeJson(batch), Infinity)],
  runs: (batch: Batch) => (batch.signal === "traces" ? runLines(batch.items) : []),
};

export const debugExporter = defineExporter({
  type: "debug",
  description: "Prints to standard output.",
  local: true,
  config: z.strictObject({
    verbosity: wordInAnyCase(["basic", "normal", "detailed", "runs"])
      .default("basic")
      .describe("A line per batch, a line per item, whole OTLP/JSON, or a line per run with its verdict."),
    sampling_initial: z.int().optional().describe(IGNORED),
    sampling_thereafter: z.int().optional().describe(IGNORED),
    use_internal_logger: z.boolean().optional().describe(IGNORED),
  }),
  create: ({ verbosity }) => ({
    send: ({ batch, abort }) =>
      new Promise<void>((resolve) => {
        const text = LINES[verbosity](batch()).map((line) => `${line}\n`);
        // A reader that has gone is no reason to keep data, or to hold up shutdown.
        const done = (): void => {
          abort.removeEventListener("abort", done);
          resolve();
        };
        abort.addEventListener("abort", done);
        process.stdout.write(text.join(""), done);
      }),
  }),
});
