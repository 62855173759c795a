import { z } from "zod";
import { headerSettings } from "../../sdk/settings/headers.ts";
import { duration, secret, timerDuration } from "../../sdk/settings/values.ts";

function isWebUrl(text: string): boolean {
  const url = URL.parse(text);
  return /^https?:$/.test(url?.protocol ?? "") && !url?.username && !url?.password;
}

const positiveTimer = timerDuration.refine((ms) => ms > 0, "expected more than 0");

const webhook = z.strictObject({
  url: secret
    .refine((url) => isWebUrl(url.reveal()), "expected an http:// or https:// URL; put credentials under headers")
    .describe("Where to POST when an incident opens or closes."),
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
