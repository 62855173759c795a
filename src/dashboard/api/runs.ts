import type { Dashboard } from "../service/dashboard.ts";
import { TRACE_ID_SLOT } from "../service/settings.ts";
import { readReleases } from "../store/releases.ts";
import { AGENT_RUN, type RunFilter } from "../store/search-index.ts";
import { viewOf } from "../views/run-view.ts";
import type { ContentView, RunsView, RunView } from "../views/types.ts";
import { RANGES } from "./overview.ts";
import { choice, HttpError, integer, keysOf, PAGE_SIZE } from "./query.ts";

const RUN_FILTER = /^(?:verdict|finding|service|secret|genai|eval\..+)$/;
const CALL_FILTER = /^(?:tool|server|layer|reason)$/;
const OTHER_PARAMETER = /^(?:after|show|range|from|to|trace)$/;
const MIN_ID_DIGITS = 4;

function searchIn(query: URLSearchParams, nowMs: number): RunFilter {
  if ([...query.keys()].some((key) => ![RUN_FILTER, CALL_FILTER, OTHER_PARAMETER].some((known) => known.test(key)))) {
    const filters = "verdict, finding, service, secret, genai, tool, server, layer, reason, range, from, to, trace";
    throw new HttpError(400, `Search by ${filters} or eval.*.`);
  }
  const terms = (filter: RegExp): string[] =>
    [...query].filter(([key]) => filter.test(key)).map(([key, value]) => `${key}=${value.trim()}`);
  const showsAll = choice(query, "show", ["agents", "all"], "agents") === "all";
  const range = query.has("range") ? RANGES[choice(query, "range", keysOf(RANGES))] : undefined;
  return {
    ofRun: [...terms(RUN_FILTER), ...(showsAll ? [] : [AGENT_RUN])],
    ofCall: terms(CALL_FILTER),
    fromMs: range ? nowMs - range.steps * range.stepMs : integer(query, "from"),
    toMs: integer(query, "to"),
  };
}

/** Runs by an id as people paste it: quoted, dashed, cut short, without its leading zeros, or in a traceparent or a URL. */
function runsWithId({ runs }: Dashboard, pasted: string): number[] {
  const text = pasted.toLowerCase();
  const digits = /[\da-f]{32}/.exec(text)?.[0] ?? text.replace(/^\W*0x|\W/g, "");
  if (!/^[\da-f]+$/.test(digits) || digits.length < MIN_ID_DIGITS) {
    throw new HttpError(400, `A trace id has 32 hex digits. Give at least its first ${MIN_ID_DIGITS}.`);
  }
  const numbers = [digits, digits.padStart(32, "0")].flatMap((start) => runs.startingWith(start, PAGE_SIZE));
  return [...new Set(numbers)].sort((a, b) => b - a);
}

export function listRuns(dashboard: Dashboard, query: URLSearchParams): RunsView {
  const { runs, context } = dashboard;
  const search = searchIn(query, context.clock());
  const pasted = query.get("trace");
  const numbers = pasted === null ? runs.search(search) : runsWithId(dashboard, pasted);
  const after = integer(query, "after") ?? Infinity;
  const older = numbers.filter((number) => number < after);
  return {
    items: Array.from(runs.at(older.slice(0, PAGE_SIZE)), ({ row }) => row),
    total: numbers.length,
    next: older.length > PAGE_SIZE ? older[PAGE_SIZE - 1] : undefined,
  };
}

export function storedRun({ runs }: Dashboard, traceId: string): NonNullable<ReturnType<typeof runs.get>> {
  const stored = runs.get(traceId);
  if (stored) return stored;
  throw new HttpError(
    404,
    "This run is not here yet. It shows once it has ended, unless it was sampled out or has expired.",
  );
}

export async function showRun(dashboard: Dashboard, _query: URLSearchParams, traceId: string): Promise<RunView> {
  const { run, isCut } = storedRun(dashboard, traceId);
  const view = viewOf(run, isCut);
  const gate = await dashboard.gates.get().catch(() => void view.gaps.push("Labels and halts cannot be read."));
  for (const call of view.calls) call.label = gate?.labelOf(traceId, call.labelSpanId);
  const links = Object.entries(dashboard.settings.links).map(([name, url]) => ({
    name,
    url: url.replaceAll(TRACE_ID_SLOT, traceId),
  }));
  const release = readReleases(dashboard.database).findLast(({ runId }) => runId === traceId);
  return { ...view, links, halt: gate?.haltOf(traceId), release };
}

export async function revealContent(
  dashboard: Dashboard,
  query: URLSearchParams,
  runId: string,
  spanId: string,
): Promise<ContentView> {
  const { readContent } = dashboard.vault;
  if (!readContent) throw new HttpError(404, "Content is not kept. Start spanward with --keep-content.");
  const onSpan = storedRun(dashboard, runId).run.calls.filter(({ span }) => span.spanId === spanId);
  const call = onSpan.find(({ tool }) => tool === query.get("tool")) ?? onSpan[0];
  if (!call) throw new HttpError(404, "This run has no such call.");
  const { shownContent } = await import("../views/call-content.ts");
  const content = shownContent(readContent(call.span.traceId, spanId), call, dashboard.context.tools);
  if (!content)
    throw new HttpError(404, "The vault does not have this call. It came before content was kept, or has expired.");
  return content;
}
