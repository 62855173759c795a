// Labels and halts, which the dashboard shares with the gates.
import type { Dashboard } from "../service/dashboard.ts";
import { readReleases, recordRelease } from "../store/releases.ts";
import { NEEDS_REVIEW } from "../store/search-index.ts";
import { labelSpanIdOf } from "../views/read-spans.ts";
import type { Label, ReviewView } from "../views/types.ts";
import { choice, HttpError, integer, PAGE_SIZE } from "./query.ts";
import { storedRun } from "./runs.ts";

/** How many runs one request looks through for calls that have no label yet. */
const MAX_SCANNED = 2000;
const RELEASES_SHOWN = 20;
const LABELS = ["right", "wrong", "none"] as const;

export async function reviewQueue(dashboard: Dashboard, query: URLSearchParams): Promise<ReviewView> {
  const { runs, database } = dashboard;
  const showsAll = choice(query, "show", ["open", "all"], "open") === "all";
  const after = integer(query, "after") ?? Infinity;
  const gate = await dashboard.gates.get();
  const releases = readReleases(database).slice(-RELEASES_SHOWN).reverse();
  const view: ReviewView = { items: [], halts: gate.halts(), releases };
  const numbers = runs.search({ ofRun: [NEEDS_REVIEW] }).filter((number) => number < after);
  let scanned = 0;
  let next: number | undefined;
  for (const { row, doubts, number } of runs.at(numbers)) {
    const calls = doubts.map((call) => ({ ...call, label: gate.labelOf(row.traceId, call.labelSpanId) }));
    const shown = calls.filter(({ label }) => showsAll || !label);
    if ((shown.length > 0 && view.items.length >= PAGE_SIZE) || ++scanned > MAX_SCANNED) return { ...view, next };
    view.items.push(...shown.map((call) => ({ ...call, run: row, arrival: number })));
    next = number;
  }
  return view;
}

/** With `was`, it acts only if the label is still the one that the caller saw. */
export async function setLabel(
  dashboard: Dashboard,
  query: URLSearchParams,
  traceId: string,
  spanId: string,
): Promise<{ label?: Label }> {
  const word = choice(query, "as", LABELS);
  const { run } = storedRun(dashboard, traceId);
  if (!run.calls.some((call) => labelSpanIdOf(call) === spanId)) throw new HttpError(404, "This run has no such call.");
  const gate = await dashboard.gates.get();
  const current = gate.labelOf(traceId, spanId) ?? "none";
  if (current !== word && current !== choice(query, "was", LABELS, current)) {
    const change = current === "none" ? "taken this call's label back" : `marked this call ${current}`;
    throw new HttpError(409, `Someone else has ${change} meanwhile. Choose again to overrule that.`);
  }
  const label = word === "none" ? undefined : word;
  gate.setLabel(traceId, spanId, label);
  return { label };
}

/** With `halted`, it ends only the halt of that time, and not a newer one that the caller has not seen. */
export async function release(dashboard: Dashboard, query: URLSearchParams, runId: string): Promise<object> {
  const gate = await dashboard.gates.get();
  const halt = gate.haltOf(runId);
  // A release also frees the run's uncertain writes, which a click on a halt that is over must not do.
  if (!halt) throw new HttpError(404, "This run is not halted.");
  const { atMs, tool, rule } = halt;
  // A halt whose record is damaged has no time of its own.
  if (rule !== "unreadable_state" && atMs !== Number(query.get("halted") ?? atMs)) {
    throw new HttpError(409, "This run has been halted again. Look at the new halt first.");
  }
  gate.release(runId);
  recordRelease(dashboard.database, { runId, tool, rule, releasedMs: dashboard.context.clock() });
  return { released: true };
}
