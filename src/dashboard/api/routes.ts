import type { Dashboard } from "../service/dashboard.ts";
import { dismiss, listIncidents, reopen } from "./incidents.ts";
import { overview } from "./overview.ts";
import { HttpError } from "./query.ts";
import { release, reviewQueue, setLabel } from "./review.ts";
import { listRuns, revealContent, showRun } from "./runs.ts";
import { status } from "./status.ts";
import { listTools, showTool } from "./tools.ts";

type Handler = (dashboard: Dashboard, query: URLSearchParams, ...ids: string[]) => unknown;

/** Every POST needs the token. */
const ROUTES: [method: string, path: RegExp, handler: Handler][] = [
  ["GET", /^status$/, status],
  ["GET", /^overview$/, overview],
  ["GET", /^incidents$/, listIncidents],
  ["POST", /^incidents\/([\da-f]{16})\/dismiss$/, dismiss],
  ["POST", /^incidents\/([\da-f]{16})\/reopen$/, reopen],
  ["GET", /^runs$/, listRuns],
  ["GET", /^runs\/([\da-f]{32})$/, showRun],
  ["POST", /^runs\/([\da-f]{32})\/calls\/([\da-f]{16})\/label$/, setLabel],
  ["POST", /^runs\/([\da-f]{32})\/calls\/([\da-f]{16})\/content$/, revealContent],
  ["POST", /^runs\/([\da-f]{32})\/release$/, release],
  ["GET", /^review$/, reviewQueue],
  ["GET", /^tools$/, listTools],
  ["GET", /^tools\/([^/]+)\/(.+)$/, showTool],
];

export async function callApi(
  dashboard: Dashboard,
  method: string,
  path: string,
  query: URLSearchParams,
): Promise<unknown> {
  for (const [expected, pattern, handler] of ROUTES) {
    // An id may be typed in capitals, but a name keeps its case.
    const match = pattern.exec(path) ?? pattern.exec(path.toLowerCase());
    if (!match) continue;
    if (method !== expected) throw new HttpError(405, `Use ${expected}.`);
    const answer = await handler(dashboard, query, ...match.slice(1));
    if (method === "POST") dashboard.changes++;
    return answer;
  }
  throw new HttpError(404, "There is no such page.");
}
