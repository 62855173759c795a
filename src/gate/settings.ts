import { z } from "zod";
import { oneOrMore } from "../base/cel/settings.ts";
import { otlpHttpExporter } from "../io/exporters/otlp/http.ts";
import { headerSettings } from "../sdk/settings/headers.ts";
import { byteSize, duration, endpointUrl, positiveTimer } from "../sdk/settings/values.ts";

const positive = duration.refine((ms) => ms > 0, "expected a duration above 0s");
const retries = z.int().min(0);

const reviewer = z.strictObject({
  url: endpointUrl.describe("Where to POST each call. The endpoint gets arguments and results, with secrets scrubbed."),
  headers: headerSettings.describe("Headers for every request, such as `authorization`."),
  mode: z
    .enum(["shadow", "enforce"])
    .default("shadow")
    .describe("`enforce` lets it refuse calls of `irreversible` or `outbound` tools. `shadow` only records."),
  timeout: positiveTimer.prefault("10s").describe("How long one opinion may take."),
  sample: z.number().min(0).max(1).default(0.05).describe("The share of results it sees, beside all at `review`."),
});

/** The `gate` section. */
export const gateSettings = z.strictObject({
  shadow: z.boolean().default(false).describe("Only record what would have been done, as `--shadow` does."),
  allow: oneOrMore.optional().describe("The only tools that may be called, by name or glob."),
  deny: oneOrMore.default([]).describe("Tools that may not be called, by name or glob. It wins over `allow`."),
  scopes: oneOrMore.optional().describe("The scopes that callers have, where no JWT says. With a JWT, the most."),
  refuse_when: oneOrMore.default([]).describe("CEL rules that refuse a call before it runs."),
  refuse_files: oneOrMore.default([]).describe("Files of such rules."),
  shadow_when: oneOrMore.default([]).describe("Rules like `refuse_when` that are only recorded, for the report."),
  shadow_files: oneOrMore.default([]).describe("Files of such rules."),
  on_finding: z
    .enum(["record", "confirm", "refuse"])
    .default("record")
    .describe("What to do before a call with the finding `untrusted_destination` or `secret_sent`."),
  retries: z
    .strictObject({
      transport: retries.default(3).describe("Retries of one call that failed at `transport`."),
      protocol: retries.default(3).describe("Retries of one call that failed at `protocol`."),
      execution: retries.optional().describe("Retries of one call that failed at `execution`. No limit by default."),
      reset_after: positive.prefault("1m").describe("These three counts start again this long after a failure."),
    })
    .prefault({})
    .describe("How often the same tool may be called again with the same arguments after a failure."),
  enforce: z
    .enum(["declared", "all"])
    .default("declared")
    .describe("Which blocks are enforced: those whose basis is `declared`, or the `inferred` ones too."),
  calibrate: z.string().optional().describe("The id of the `calibrate` processor to follow, where there are several."),
  halt_for: positive.prefault("1h").describe("How long a run stays halted when nobody releases it."),
  remember: positive.prefault("1h").describe("How long a run's calls are remembered."),
  window: positive.prefault("5m").describe("How long a connection counts as one run, for calls with no `traceparent`."),
  max_message_size: byteSize
    .refine((bytes) => bytes <= 2 ** 28, "expected at most 256MiB")
    .prefault("32MiB")
    .describe("The largest message, in either direction."),
  allowed_origins: oneOrMore.default([]).describe("The web origins that may call `--listen`, by name or glob."),
  scrub_results: z.boolean().default(false).describe("Mask secrets in results and errors before the model sees them."),
  capture_content: z.boolean().default(false).describe("Put arguments, results and error messages on spans, scrubbed."),
  export: z
    .union([z.literal(false), otlpHttpExporter.config], { error: "expected false, or the settings of otlp_http" })
    .optional()
    .describe("`false`, or `otlp_http` settings. By default `OTEL_EXPORTER_OTLP_ENDPOINT`, else the local collector."),
  reviewer: reviewer.optional().describe("An HTTP endpoint of yours that gives an opinion on calls."),
});

export type GateSettings = z.output<typeof gateSettings>;
export type ReviewerSettings = z.output<typeof reviewer>;
