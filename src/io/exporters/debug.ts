import { z } from "zod";
import { countItems, type Batch, type Item } from "../../base/model/batch.ts";
import { encodeJson } from "../../base/otlp/codec.ts";
import { printable } from "../../base/text/printable.ts";
import { runLines } from "../../judge/verdicts/run-line.ts";
import { ITEM_NAMES } from "../../platform/telemetry/metrics.ts";
import { writeOrSkip } from "../../platform/telemetry/output.ts";
import { defineExporter } from "../../sdk/components/exporter.ts";
import { ignored, wordInAnyCase } from "../../sdk/settings/values.ts";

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

/** A reader that has gone is no reason to keep data, or to hold up shutdown. */
function writeAndWait(text: string, abort: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      abort.removeEventListener("abort", done);
      resolve();
    };
    abort.addEventListener("abort", done);
    process.stdout.write(text, done);
  });
}

export const debugExporter = defineExporter({
  type: "debug",
  description: "Prints to standard output.",
  local: true,
  config: z.strictObject({
    verbosity: wordInAnyCase(["basic", "normal", "detailed", "runs"])
      .default("basic")
      .describe("A line per batch, a line per item, whole OTLP/JSON, or a line per run with its verdict."),
    sampling_initial: ignored(z.int(), "lines are not sampled"),
    sampling_thereafter: ignored(z.int(), "lines are not sampled"),
    output_paths: z
      .array(z.literal("stdout"))
      .optional()
      .describe("Only `[stdout]`. The `file` exporter writes files."),
    use_internal_logger: ignored(z.boolean(), "it prints apart from the log"),
  }),
  carriesNoContent: ({ verbosity }) => verbosity === "basic",
  create: ({ verbosity }) => ({
    async send({ batch, abort }) {
      const data = batch();
      const text = LINES[verbosity](data)
        .map((line) => `${line}\n`)
        .join("");
      // Whole OTLP in a pipe is another program's input, so it waits in the queue. All else is only for people to watch.
      if (verbosity === "detailed" && !process.stdout.isTTY) return writeAndWait(text, abort);
      return { rejected: writeOrSkip(process.stdout, text) ? 0 : countItems(data) };
    },
  }),
});
