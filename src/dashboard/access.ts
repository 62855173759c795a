import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { addressOfUrl } from "../platform/net/address.ts";
import type { DashboardSettings } from "./settings.ts";

/** An answer other than 200. Its message is shown to the reader. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Another site can point a name of its own at this machine, and so read it as its own. It cannot do that with an IP. */
export function checkHost({ host = "" }: IncomingHttpHeaders, { allowed_hosts, endpoint }: DashboardSettings): void {
  const url = /^[\w.:[\]-]+$/.test(host) ? URL.parse(`http://${host}`) : null;
  const name = url && addressOfUrl(url).host;
  if (name && (isIP(name) || name === "localhost" || name === endpoint?.host || allowed_hosts.includes(name))) return;
  throw new Refusal(403, "This host name is not allowed. Add it to the dashboard's allowed_hosts.");
}

// Equal lengths for timingSafeEqual.
const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

export function checkCaller(headers: IncomingHttpHeaders, { token, allowed_hosts }: DashboardSettings): void {
  const { origin, host = "", authorization = "" } = headers;
  const from = origin === undefined ? undefined : URL.parse(origin);
  // A reverse proxy may put its own Host on a request, and leaves the Origin as it was.
  const isOwnOrigin =
    from === undefined || from?.host === host.toLowerCase() || allowed_hosts.includes(from?.hostname ?? "");
  if (!isOwnOrigin || headers["sec-fetch-site"]?.endsWith("-site")) {
    throw new Refusal(403, "Pages from other origins may not use this API.");
  }
  const offered = /^bearer /i.test(authorization) ? authorization.slice("bearer ".length).trim() : "";
  if (token && !timingSafeEqual(digest(offered), digest(token.reveal()))) {
    throw new Refusal(401, "This dashboard needs its token, as Authorization: Bearer <token>.");
  }
}
