import { z } from "zod";
import { listenAddress } from "../../platform/net/address.ts";
import { serverTls } from "../../platform/net/tls.ts";
import { headerValue } from "../../sdk/settings/headers.ts";
import { byteSize, duration } from "../../sdk/settings/values.ts";
import { incidentSettings } from "../incidents/settings.ts";

const MIN_TOKEN_LENGTH = 16;
export const TRACE_ID_SLOT = "{trace_id}";

const traceLink = z
  .string()
  .refine(
    (url) => /^https?:\/\//i.test(url) && URL.canParse(url) && url.includes(TRACE_ID_SLOT),
    `expected an http:// or https:// URL with ${TRACE_ID_SLOT} in it`,
  );

export const dashboardSettings = z.strictObject({
  endpoint: listenAddress
    .optional()
    .describe("Where to listen. By default `localhost:4319`, or a free port if that one is taken."),
  token: headerValue
    .refine(
      (token) => token.reveal().length >= MIN_TOKEN_LENGTH,
      `a token needs at least ${MIN_TOKEN_LENGTH} characters. Make one with: openssl rand -hex 32`,
    )
    .optional()
    .describe("What readers must give. Required when `endpoint` is not on loopback."),
  allowed_hosts: z
    .array(
      z
        .string()
        .regex(/^[\w.-]+$/, "expected a host name, with no scheme or port")
        .toLowerCase(),
    )
    .default([])
    .describe("Host names under which the dashboard is opened, besides `localhost` and IP addresses."),
  tls: serverTls.optional().describe("Serve TLS in place of plain text."),
  retention: duration
    .refine((ms) => ms >= 1000, "too short. Use at least 1s.")
    .prefault("7d")
    .describe("How long runs and closed incidents are kept."),
  max_size: byteSize
    .refine((bytes) => bytes >= 2 ** 20, "too small. Use at least 1MiB.")
    .prefault("1GiB")
    .describe("Past this, or past a third of the free disk, the oldest runs are deleted."),
  links: z
    .record(z.string().min(1), traceLink)
    .default({})
    .describe("Links from a run into other tools, by name. `{trace_id}` stands for the run's trace."),
  incidents: incidentSettings.prefault({}).describe("When an incident opens, and who is told."),
});

export type DashboardSettings = z.output<typeof dashboardSettings>;
