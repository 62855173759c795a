import { z } from "zod";
import { byteSize, duration, wordInAnyCase } from "../../sdk/settings/values.ts";

const ids = z.array(z.string());
const ignored = z.boolean().optional().describe("Accepted so that a Collector config loads. Names have no suffixes.");
const logStyle = z
  .boolean()
  .optional()
  .describe("Accepted so that a Collector config loads. Log lines have one style.");

const prometheus = z.strictObject({
  host: z.string().default("localhost").describe("Where self-metrics are served, at `/metrics`."),
  port: z.int().min(0).max(65535).default(8888).describe("Their port."),
  without_scope_info: ignored,
  without_type_suffix: ignored,
  without_units: ignored,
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
    })
    .prefault({}),
  metrics: z
    .strictObject({
      level: wordInAnyCase(["none", "basic", "normal", "detailed"])
        .default("normal")
        .describe("`none` turns self-metrics off. The other levels are the same."),
      address: z
        .never({ error: "unsupported key. Write readers: [{ pull: { exporter: { prometheus: { host, port } } } }]." })
        .optional(),
      readers: z
        .array(z.strictObject({ pull: z.strictObject({ exporter: z.strictObject({ prometheus }) }) }))
        .default([])
        .describe("Self-metrics are served only where a reader is listed."),
    })
    .prefault({}),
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
