import { z } from "zod";
import { SIGNALS } from "../../../base/model/batch.ts";
import { addressOfUrl, type Address } from "../../../platform/net/address.ts";
import type { ConfigView, Problem } from "../../../sdk/components/definition.ts";
import { defineExporter } from "../../../sdk/components/exporter.ts";
import { ignored, Secret, timerDuration } from "../../../sdk/settings/values.ts";
import { checkDestination, connectingExporter, destinationSettings } from "./destination.ts";
import { confirmingNotFound } from "./not-found.ts";

// A secret, as a URL may hold a password or a key.
const httpUrl = z
  .string()
  .trim()
  .refine(
    (text) => /^https?:\/\//i.test(text) && URL.canParse(text),
    "expected a URL that starts with http:// or https://",
  )
  .transform((text) => new Secret(text))
  .optional();

const signalEndpoint = (signal: string) => httpUrl.describe(`The whole URL for ${signal}, used as given.`);
const POOLED = "connections are opened as the queue needs them";
const HTTP_1 = "requests use HTTP/1.1";
const idleConnections = {
  max_idle_conns: ignored(z.int(), POOLED),
  max_idle_conns_per_host: ignored(z.int(), POOLED),
  idle_conn_timeout: ignored(timerDuration, "an idle connection is kept as long as the destination advises, or 4s"),
};

const config = z.strictObject({
  endpoint: httpUrl.describe("The base URL. `/v1/traces`, `/v1/logs` or `/v1/metrics` is added to it."),
  traces_endpoint: signalEndpoint("traces"),
  logs_endpoint: signalEndpoint("logs"),
  metrics_endpoint: signalEndpoint("metrics"),
  profiles_endpoint: ignored(z.string(), "no pipeline carries profiles"),
  encoding: z.enum(["proto", "json"]).default("proto").describe("How requests are encoded."),
  timeout: timerDuration.prefault("30s").describe("How long one attempt may take. 0s means forever."),
  ...destinationSettings,
  compression_params: z
    .strictObject({
      level: z.int().min(-1).max(22).default(1).describe("From 1 (fastest) to 9 (smallest). -1 is zlib's own default."),
    })
    .prefault({})
    .describe("How hard gzip works."),
  proxy_url: httpUrl.describe("The proxy to use, in place of `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`."),
  disable_keep_alives: z.boolean().default(false).describe("Open a new connection for every request."),
  max_conns_per_host: z.int().min(0).default(0).describe("The most connections at once, per signal. 0 means no limit."),
  keepalive: z
    .strictObject({
      enabled: z.boolean().default(true).describe("`false` opens a new connection for every request."),
      ...idleConnections,
    })
    .prefault({}),
  ...idleConnections,
  force_attempt_http2: ignored(z.boolean(), HTTP_1),
  http2_read_idle_timeout: ignored(timerDuration, HTTP_1),
  http2_ping_timeout: ignored(timerDuration, HTTP_1),
});
export type HttpExporterConfig = z.output<typeof config>;

const URL_KEYS = ["endpoint", ...SIGNALS.map((signal) => `${signal}_endpoint` as const)] as const;

function check(settings: HttpExporterConfig, view: ConfigView): Problem[] {
  const targets = URL_KEYS.flatMap((key): [string, Address][] => {
    const url = settings[key]?.reveal();
    return url ? [[key, addressOfUrl(new URL(url))]] : [];
  });
  const problems = checkDestination(settings, targets, view);
  if (targets.length === 0) {
    problems.push({ path: [], problem: "endpoint is missing", fix: "Set it to a URL, such as http://tempo:4318." });
  }
  return problems;
}

export const otlpHttpExporter = defineExporter({
  type: "otlp_http",
  aliases: ["otlphttp"],
  description: "Sends OTLP over HTTP, as protobuf or JSON.",
  config,
  check,
  missingFor(signal, settings) {
    const hasOnlyOthers =
      !settings.endpoint && !settings[`${signal}_endpoint`] && URL_KEYS.some((key) => settings[key]);
    return hasOnlyOthers ? `Give it endpoint or ${signal}_endpoint.` : undefined;
  },
  create: (settings, context) =>
    connectingExporter(settings, context, async () => {
      const { connectHttp } = await import("./http-connection.ts");
      const atEndpoint = { ...settings, traces_endpoint: undefined };
      return (secure) =>
        confirmingNotFound(connectHttp(settings, secure, context), connectHttp(atEndpoint, secure, context));
    }),
});
