import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { addressOfUrl } from "../../platform/net/address.ts";
import type { DashboardSettings } from "../service/settings.ts";
import { HttpError } from "./query.ts";

/** Guards against DNS rebinding, in which another site points a name of its own at this machine. An IP address is safe. */
export function checkHost({ host = "" }: IncomingHttpHeaders, { allowed_hosts, endpoint }: DashboardSettings): void {
  const url = /^[\w.:[\]-]+$/.test(host) ? URL.parse(`http://${host}`) : null;
  const name = url && addressOfUrl(url).host;
  if (name && (isIP(name) || name === "localhost" || name === endpoint?.host || allowed_hosts.includes(name))) return;
  throw new HttpError(403, "This host name is not allowed. Add it to the dashboard's allowed_hosts.");
}

// Equal lengths for timingSafeEqual.
const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

export function checkOrigin(headers: IncomingHttpHeaders, { allowed_hosts }: DashboardSettings): void {
  const { origin, host = "" } = headers;
  const from = origin === undefined ? undefined : URL.parse(origin);
  // A reverse proxy may put its own Host on a request, and leaves the Origin as it was.
  const isOwnOrigin =
    from === undefined || from?.host === host.toLowerCase() || allowed_hosts.includes(from?.hostname ?? "");
  if (!isOwnOrigin || headers["sec-fetch-site"]?.endsWith("-site")) {
    throw new HttpError(403, "Pages from other origins may not use this API.");
  }
}

export function checkToken({ authorization = "" }: IncomingHttpHeaders, token: string): void {
  const offered = /^bearer /i.test(authorization) ? authorization.slice("bearer ".length).trim() : "";
  if (timingSafeEqual(digest(offered), digest(token))) return;
  const where = "It is the dashboard's token in the config, or else the file dashboard-token in the state folder.";
  throw new HttpError(401, `This needs a token, as Authorization: Bearer <token>. ${where}`);
}
