import { unescape } from "node:querystring";
import { VERSION } from "../base/util/package.ts";
import { viewsOf } from "../calls/profile/learned-tools.ts";
import { Refusal } from "./access.ts";
import type { Dashboard } from "./dashboard.ts";
import { overviewOf, RANGES } from "./overview.ts";
import { TRACE_ID_SLOT } from "./settings.ts";
import { AGENT_RUN, NEEDS_REVIEW } from "./store/terms.ts";
import { detailsOf, NO_SERVER, summaryOf } from "./tools.ts";
import { viewOf } from "./views/describe-run.ts";
import type { IncidentsView, Label, Overview, Page, ReviewView, RunRow, RunView, Status } from "./views/views.ts";

const PAGE_SIZE = 50;
/** How many runs one request looks through for calls that have no label yet. */
const MAX_REVIEW_SCAN = 2000;
const RECENT_CALLS = 3;
const FILTER = /^(?:verdict|tool|layer|finding|service|eval\..+)$/;

type Handler = (dashboard: Dashboard, query: URLSearchParams, ...ids: string[]) => unknown;

function choice<Word extends string>(query: URLSearchParams, key: string, words: readonly Word[], usual?: Word): Word {
  const found = words.find((word) => word === (query.get(key) ?? usual));
  if (found === undefined) throw new Refusal(400, `${key} must be one of: ${words.join(", ")}.`);
  return found;
}

function cursorIn(query: URLSearchParams): number | undefined {
  const after = query.get("after");
  if (after === null) return undefined;
  if (/^\d{1,15}$/.test(after)) return Number(after);
  throw new Refusal(400, "after must be the next of an earlier answer.");
}

const status = ({ runs, incidents, context }: Dashboard): Status => ({
  version: VERSION,
  traces: runs.size.traces,
  storedBytes: runs.size.bytes,
  openIncidents: incidents.list().filter((incident) => incident.status === "open").length,
  tracksIncidents: context.typesInUse.has("tool_health"),
  receivers: context.status().receivers,
});

const overview = ({ database, context }: Dashboard, query: URLSearchParams): Overview => ({
  ...overviewOf(
    database,
    choice(query, "range", Object.keys(RANGES) as (keyof typeof RANGES)[], "24h"),
    context.clock(),
  ),
  destinations: context.status().destinations,
});

const listIncidents = ({ incidents }: Dashboard): IncidentsView => ({
  items: incidents.list().map((incident) => ({ ...incident, recent: incident.recent.slice(-RECENT_CALLS) })),
});

function listRuns({ runs }: Dashboard, query: URLSearchParams): Page<RunRow> {
  const terms = choice(query, "show", ["agents", "all"], "agents") === "all" ? [] : [AGENT_RUN];
  for (const [key, value] of query) {
    if (FILTER.test(key)) terms.unshift(`${key}=${value.trim()}`);
    else if (key !== "after" && key !== "show")
      throw new Refusal(400, "Search by verdict, tool, layer, finding, service or eval.*.");
  }
  const items: RunRow[] = [];
  let next: number | undefined;
  for (const { row, number } of runs.search(terms, cursorIn(query))) {
    if (items.length === PAGE_SIZE) return { items, next };
    items.push(row);
    next = number;
  }
  return { items };
}

function storedRun({ runs }: Dashboard, traceId: string): Omit<RunView, "links" | "halt"> {
  const stored = runs.get(traceId);
  if (!stored)
    throw new Refusal(404, "This run is not here. It may still be held, or be sampled out, or have expired.");
  return viewOf(stored.run, stored.isCut);
}

async function showRun(dashboard: Dashboard, _query: URLSearchParams, traceId: string): Promise<RunView> {
  const view = storedRun(dashboard, traceId);
  const gate = await dashboard.gate().catch(() => void view.gaps.push("Labels and halts cannot be read."));
  for (const call of view.calls) call.label = gate?.labelOf(traceId, call.labelSpanId);
  const links = Object.entries(dashboard.settings.links).map(([name, url]) => ({
    name,
    url: url.replaceAll(TRACE_ID_SLOT, traceId),
  }));
  return { ...view, links, halt: gate?.haltOf(traceId) };
}

async function reviewQueue(dashboard: Dashboard, query: URLSearchParams): Promise<ReviewView> {
  const showsAll = choice(query, "show", ["open", "all"], "open") === "all";
  const gate = await dashboard.gate();
  const view: ReviewView = { items: [], halts: gate.halts() };
  let scanned = 0;
  let next: number | undefined;
  for (const { row, doubts, number } of dashboard.runs.search([NEEDS_REVIEW], cursorIn(query))) {
    if (view.items.length >= PAGE_SIZE || ++scanned > MAX_REVIEW_SCAN) return { ...view, next };
    for (const call of doubts) {
      const label = gate.labelOf(row.traceId, call.labelSpanId);
      if (showsAll || !label) view.items.push({ ...call, label, run: row });
    }
    next = number;
  }
  return view;
}

async function setLabel(
  dashboard: Dashboard,
  query: URLSearchParams,
  traceId: string,
  spanId: string,
): Promise<{ label?: Label }> {
  const word = choice(query, "as", ["right", "wrong", "none"]);
  const label = word === "none" ? undefined : word;
  if (!storedRun(dashboard, traceId).calls.some(({ labelSpanId }) => labelSpanId === spanId)) {
    throw new Refusal(404, "This run has no such call.");
  }
  (await dashboard.gate()).setLabel(traceId, spanId, label);
  return { label };
}

async function release(dashboard: Dashboard, _query: URLSearchParams, runId: string): Promise<object> {
  if (!(await dashboard.gate()).release(runId)) throw new Refusal(404, "This run is not halted.");
  return { released: true };
}

function dismiss({ incidents }: Dashboard, _query: URLSearchParams, id: string): object {
  if (!incidents.dismiss(id)) throw new Refusal(404, "No such incident is open.");
  return { dismissed: true };
}

const listTools = async (dashboard: Dashboard): Promise<object> => ({
  items: viewsOf(await dashboard.tools(), summaryOf),
});

async function showTool(dashboard: Dashboard, _query: URLSearchParams, ...path: string[]): Promise<object> {
  const [server, name] = path.map((part) => unescape(part));
  const [details] = viewsOf(await dashboard.tools(), (tool) =>
    tool.name === name && (tool.server || NO_SERVER) === server ? detailsOf(tool) : undefined,
  );
  if (!details) throw new Refusal(404, "This tool has not been seen.");
  return details;
}

const ROUTES: [method: string, path: RegExp, handler: Handler][] = [
  ["GET", /^status$/, status],
  ["GET", /^overview$/, overview],
  ["GET", /^incidents$/, listIncidents],
  ["POST", /^incidents\/([\da-f]{16})\/dismiss$/, dismiss],
  ["GET", /^runs$/, listRuns],
  ["GET", /^runs\/([\da-f]{32})$/, showRun],
  ["POST", /^runs\/([\da-f]{32})\/calls\/([\da-f]{16})\/label$/, setLabel],
  ["POST", /^runs\/([\da-f]{32})\/release$/, release],
  ["GET", /^review$/, reviewQueue],
  ["GET", /^tools$/, listTools],
  ["GET", /^tools\/([^/]+)\/(.+)$/, showTool],
];

export function callApi(dashboard: Dashboard, method: string, path: string, query: URLSearchParams): unknown {
  for (const [expected, pattern, handler] of ROUTES) {
    // An id may be typed in capitals, but a name keeps its case.
    const match = pattern.exec(path) ?? pattern.exec(path.toLowerCase());
    if (!match) continue;
    if (method !== expected) throw new Refusal(405, `Use ${expected}.`);
    return handler(dashboard, query, ...match.slice(1));
  }
  throw new Refusal(404, "There is no such page.");
}
