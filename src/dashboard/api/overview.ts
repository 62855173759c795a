import { fixFor } from "../../calls/genai/fixes.ts";
import type { SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { Dashboard } from "../service/dashboard.ts";
import { bucketsFrom, HOUR_MS, MINUTE_MS, readTally } from "../store/tallies.ts";
import type { Overview, Rates } from "../views/types.ts";
import { urgentIncidents } from "./incidents.ts";
import { choice, integer, keysOf } from "./query.ts";

const MAX_FINDINGS = 200;
const DAY_MS = 24 * HOUR_MS;

export const RANGES = {
  "1h": { steps: 30, stepMs: 2 * MINUTE_MS },
  "24h": { steps: 24, stepMs: HOUR_MS },
  "7d": { steps: 28, stepMs: 6 * HOUR_MS },
  "30d": { steps: 30, stepMs: DAY_MS },
};

type Range = keyof typeof RANGES | "all";
type Counts = Map<string, number>;

interface Period {
  readonly range: Range;
  readonly fromMs: number;
  readonly toMs: number;
  readonly stepMs: number;
}

/** It ends with the step that holds `nowMs`, or for `all` the last run. Steps start on the reader's own hours and days. */
function periodOf(database: SealedDatabase, range: Range, nowMs: number, offsetMs: number): Period {
  const hours = range === "all" ? [...bucketsFrom(database, HOUR_MS, 0)] : [];
  const lastMs = Math.max(nowMs, hours.at(-1) ?? 0);
  const days = Math.floor((lastMs - (hours[0] ?? lastMs)) / DAY_MS / 29) + 1;
  const { steps, stepMs } = range === "all" ? { steps: 30, stepMs: days * DAY_MS } : RANGES[range];
  const toMs = (Math.floor((lastMs + offsetMs) / stepMs) + 1) * stepMs - offsetMs;
  return { range, fromMs: toMs - steps * stepMs, toMs, stepMs };
}

/** The counts of the runs that started in the period: for each step, and in all. */
function countsIn(database: SealedDatabase, period: Period): Period & { steps: Counts[]; totals: Counts } {
  const { fromMs, toMs, stepMs } = period;
  const widthMs = stepMs < HOUR_MS ? MINUTE_MS : HOUR_MS;
  const steps = Array.from({ length: (toMs - fromMs) / stepMs }, (): Counts => new Map());
  const totals: Counts = new Map();
  for (const bucketMs of bucketsFrom(database, widthMs, fromMs)) {
    const step = steps[Math.floor((bucketMs - fromMs) / stepMs)];
    if (!step) break;
    for (const [name, count] of readTally(database, widthMs, bucketMs)) {
      for (const counts of [step, totals]) counts.set(name, (counts.get(name) ?? 0) + count);
    }
  }
  return { ...period, steps, totals };
}

function ratesIn(counts: Counts): Rates {
  const count = (name: keyof Rates): number => counts.get(name) ?? 0;
  return { calls: count("calls"), withEnvelope: count("withEnvelope"), verified: count("verified") };
}

/** The largest first. */
const ofKind = (counts: Counts, kind: string): [string, number][] =>
  [...counts]
    .filter(([name]) => name.startsWith(`${kind}\n`))
    .sort(([nameA, a], [nameB, b]) => b - a || nameA.localeCompare(nameB))
    .map(([name, count]) => [name.slice(kind.length + 1), count]);

function genaiFindings(totals: Counts): Overview["findings"] {
  const findings = ofKind(totals, "finding").slice(0, MAX_FINDINGS);
  return findings
    .map(([name, spans]) => {
      const [sdk = "", finding = ""] = name.split("\n");
      return { sdk, finding, spans, fix: fixFor(finding) };
    })
    .sort((a, b) => a.sdk.localeCompare(b.sdk));
}

export function overview(dashboard: Dashboard, query: URLSearchParams): Overview {
  const { database, context } = dashboard;
  const asked = choice(query, "range", [...keysOf(RANGES), "all", "auto"], "24h");
  // Counts are kept by the hour, so a zone that is half an hour off has its days start at 00:30.
  const offsetMs = Math.floor(((integer(query, "utc_offset") ?? 0) % 1440) / 60) * HOUR_MS;
  const count = (range: Range) => countsIn(database, periodOf(database, range, context.clock(), offsetMs));
  let counted = count(asked === "auto" ? "24h" : asked);
  for (const range of asked === "auto" ? (["7d", "30d", "all"] as const) : []) {
    if (ofKind(counted.totals, "verdict").length === 0) counted = count(range);
  }
  const { steps, totals, ...period } = counted;
  const always = counted.range === "all" ? counted : count("all");
  const runFindings = ofKind(totals, "run finding");
  return {
    ...period,
    ...ratesIn(totals),
    series: steps.map((step, index) => ({
      atMs: period.fromMs + index * period.stepMs,
      ...ratesIn(step),
      verdicts: ofKind(step, "verdict"),
    })),
    storedRuns: ofKind(always.totals, "verdict").reduce((total, [, runs]) => total + runs, 0),
    inputTokens: totals.get("inputTokens") ?? 0,
    outputTokens: totals.get("outputTokens") ?? 0,
    verdicts: ofKind(totals, "verdict"),
    runFindings,
    failures: ofKind(totals, "failure"),
    reasons: ofKind(totals, "reason"),
    secrets: ofKind(totals, "secret"),
    incidents: urgentIncidents(dashboard, new Map(runFindings)),
    findings: genaiFindings(totals),
    destinations: context.status().destinations,
  };
}
