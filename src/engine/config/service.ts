import { z } from "zod";
import { anyMap, byteSize, duration, ignored, refused, wordInAnyCase } from "../../sdk/settings/values.ts";

const ids = z.array(z.string());
const namingStyle = ignored(z.boolean(), "names have no suffixes");
const logStyle = ignored(z.boolean(), "log lines have one style");
const standardError = z.array(z.literal("stderr")).optional().describe("Only `[stderr]`.");
const NO_LABELS = "the scraper adds the labels that tell processes apart";

const prometheus = z.strictObject({
  host: z.string().default("localhost").describe("Where self-metrics are served, at `/metrics`."),
  port: z.int().min(0).max(65535).default(8888).describe("Their port."),
  without_scope_info: namingStyle,
  without_type_suffix: namingStyle,
  without_units: namingStyle,
  with_resource_constant_labels: ignored(anyMap, NO_LABELS),
});

const reader = z.strictObject({
  pull: z.strictObject({ exporter: z.strictObject({ prometheus }) }),
  periodic: refused("Self-metrics are only pulled. Have a Collector scrape a pull reader, and push from there."),
});

const telemetry = z.strictObject({
  logs: z
    .strictObject({
      level: wordInAnyCase(["debug", "info", "warn", "error"])
        .default("info")
        .describe("The least severe level that is logged, to standard error."),
      encoding: z.enum(["json", "console"]).optional().describe("`console` at a terminal, else `json`."),
      development: logStyle,
      disable_caller: logStyle,
      disable_stacktrace: logStyle,
      disable_zap_resource: logStyle,
      sampling: ignored(anyMap, "each message is logged a few times a minute at most"),
      output_paths: standardError,
      error_output_paths: standardError,
    })
    .prefault({}),
  metrics: z
    .strictObject({
      level: wordInAnyCase(["none", "basic", "normal", "detailed"])
        .default("normal")
        .describe("`none` turns self-metrics off. The other levels are the same."),
      address: refused("Write readers: [{ pull: { exporter: { prometheus: { host, port } } } }]."),
      readers: z.array(reader).default([]).describe("Self-metrics are served only where a reader is listed."),
    })
    .prefault({}),
  traces: z
    .strictObject({
      level: ignored(z.string(), "spanward does not trace itself"),
      propagators: ignored(ids, "spanward does not trace itself"),
      processors: refused("spanward does not trace itself. Remove it."),
    })
    .optional(),
  resource: ignored(anyMap, NO_LABELS),
});

export const pipelineSection = z.strictObject({
  receivers: ids.min(1, "a pipeline needs a receiver. List one.").describe("Receivers and connectors that feed it."),
  processors: ids.default([]).describe("Stages, in order."),
  exporters: ids.min(1, "a pipeline needs an exporter. List one.").describe("Exporters and connectors that it feeds."),
});

/** All of `service` but its pipelines, which are read one by one so that a mistake in one hides nothing in another. */
export const serviceSettings = z.strictObject({
  extensions: ids.default([]).describe("The extensions to start."),
  storage: z
    .enum(["disk", "memory"])
    .default("disk")
    .describe("Where queues and held spans are kept. With `memory`, a crash loses acknowledged data."),
  memory_budget: byteSize
    .refine((bytes) => bytes >= 2 ** 20, "too small. Give a unit, as in 512MiB.")
    .optional()
    .describe("For requests in flight, held traces and trace memory. 512MiB by default."),
  shutdown_timeout: duration
    .refine((ms) => ms <= 864e5, "too long. Use at most 24h.")
    .prefault("20s")
    .describe("How long shutdown waits for destinations."),
  telemetry: telemetry.prefault({}),
});

export type ServiceSettings = z.output<typeof serviceSettings>;
