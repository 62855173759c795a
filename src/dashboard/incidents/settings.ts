import { z } from "zod";
import { headerSettings } from "../../sdk/settings/headers.ts";
import { duration, endpointUrl, positiveTimer } from "../../sdk/settings/values.ts";

const webhook = z.strictObject({
  url: endpointUrl.describe("Where to POST when an incident opens or closes."),
  headers: headerSettings.describe("Headers to send, such as `authorization`."),
  timeout: positiveTimer.prefault("10s").describe("How long one attempt may take."),
  retry_interval: positiveTimer.prefault("1s").describe("The first wait after a failure. It doubles up to 5 minutes."),
  give_up_after: duration.prefault("24h").describe("A notice that fails at this age is dropped."),
});

export const incidentSettings = z.strictObject({
  stuck_after: duration
    .prefault("15m")
    .describe("How long a call may wait, as for approval, before it is an incident."),
  grace: duration
    .prefault("2m")
    .describe("How long a first 401, a refused protocol version or a failed run with no root has to be resolved."),
  webhook: webhook.optional().describe("Tell another system."),
});

export type WebhookSettings = z.output<typeof webhook>;
