import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { extname } from "node:path";
import { errorCode, UserError } from "../../base/util/errors.ts";
import { packageFile } from "../../base/util/package.ts";
import type { Logger } from "../../sdk/components/context.ts";
import type { Dashboard } from "../service/dashboard.ts";
import type { DashboardSettings } from "../service/settings.ts";
import { checkHost, checkOrigin, checkToken } from "./access.ts";
import { HttpError } from "./query.ts";
import { callApi } from "./routes.ts";

const HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // No text can be turned into markup, even by a mistake of ours.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; "),
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

const STATIC = ["src", "dashboard", "static"];
const FILES: Record<string, [type: string, folder: string[]]> = {
  ".html": ["text/html; charset=utf-8", STATIC],
  ".css": ["text/css; charset=utf-8", STATIC],
  ".svg": ["image/svg+xml", STATIC],
  ".js": ["text/javascript; charset=utf-8", ["dist", "dashboard"]],
};
const JSON_TYPE = "application/json";

interface Served {
  /** The configured one, or else the state folder's. */
  readonly token: string;
  readonly settings: DashboardSettings;
  readonly logger: Logger;
  readonly opened: Promise<Dashboard | undefined>;
}

/** The files hold no data, so they need no token. */
async function fileAt(path: string): Promise<[type: string, body: Buffer]> {
  const name = path.slice(1) || "index.html";
  const [type, folder] = (/^[a-z-]+\.[a-z]+$/.test(name) && FILES[extname(name)]) || [];
  const body = folder && (await readFile(packageFile(...folder, name)).catch(() => undefined));
  if (!type || !body) throw new HttpError(404, "There is no such page.");
  return [type, body];
}

async function answer(
  { method = "", url = "", headers }: IncomingMessage,
  site: Served,
): Promise<[string, Buffer | string]> {
  checkHost(headers, site.settings);
  const { pathname, searchParams } = URL.parse(url, "http://dashboard") ?? new URL("http://dashboard/unknown");
  if (!pathname.startsWith("/api/")) {
    if (method !== "GET" && method !== "HEAD") throw new HttpError(405, "Use GET.");
    return fileAt(pathname);
  }
  checkOrigin(headers, site.settings);
  // With no token in the config, the dashboard is on loopback, and reading is open.
  if (method !== "GET" || site.settings.token) checkToken(headers, site.token);
  const dashboard = await site.opened;
  if (!dashboard) throw new HttpError(503, "The dashboard's store cannot be opened. The collector's log says why.");
  return [JSON_TYPE, JSON.stringify(await callApi(dashboard, method, pathname.slice("/api/".length), searchParams))];
}

export async function respond(request: IncomingMessage, response: ServerResponse, site: Served): Promise<void> {
  try {
    const [type, body] = await answer(request, site);
    response.writeHead(200, { ...HEADERS, "content-type": type }).end(body);
  } catch (error) {
    const status = error instanceof HttpError ? error.status : 500;
    if (status === 500) site.logger.error("a dashboard request failed", { error: errorCode(error) });
    const message =
      error instanceof HttpError || error instanceof UserError
        ? error.message
        : "That failed. See the collector's log.";
    const challenge = status === 401 && { "www-authenticate": "Bearer" };
    response
      .writeHead(status, { ...HEADERS, ...challenge, "content-type": JSON_TYPE })
      .end(JSON.stringify({ error: message }));
  }
}
