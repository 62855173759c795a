import type { IncomingMessage, ServerResponse } from "node:http";
import { globMatcher } from "../../../base/text/glob.ts";
import type { CorsSettings } from "./config.ts";

const ALWAYS_ALLOWED = ["accept", "content-type", "content-encoding", "x-requested-with"];

/** Returns a function that adds the CORS headers, for a request from an allowed origin. */
export function corsHeaders(settings: CorsSettings): (request: IncomingMessage, response: ServerResponse) => void {
  const origins = settings.allowed_origins.map((pattern) => globMatcher(pattern.toLowerCase()));
  return ({ method, headers }, response) => {
    const { origin } = headers;
    response.setHeader("vary", "Origin");
    if (origin === undefined || !origins.some((matches) => matches(origin.toLowerCase()))) return;
    response.setHeader("access-control-allow-origin", origin);
    // The browser SDK sends with `sendBeacon`, whose requests always count as having credentials.
    response.setHeader("access-control-allow-credentials", "true");
    response.setHeader("access-control-expose-headers", ["retry-after", ...settings.exposed_headers].join(", "));
    if (method !== "OPTIONS") return;
    const allowed = settings.allowed_headers.includes("*")
      ? (headers["access-control-request-headers"] ?? "")
      : [...ALWAYS_ALLOWED, ...settings.allowed_headers].join(", ");
    response.setHeader("access-control-allow-methods", "POST");
    response.setHeader("access-control-allow-headers", allowed);
    if (settings.max_age !== undefined) response.setHeader("access-control-max-age", settings.max_age);
  };
}
