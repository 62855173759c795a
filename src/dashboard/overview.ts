import { fixFor } from "../calls/genai/fixes.ts";
import type { SealedDatabase } from "../platform/store/sealed-database.ts";
import { HOUR_MS, MINUTE_MS, readTally } from "./store/tallies.ts";
import type { Overview, Rates } from "./views/views.ts";

const MAX_FINDINGS = 200;

export const RANGES = {
  "1h": { steps: 30, stepMs: 2 * MINUTE_MS },
  "24h": { steps: 24, stepMs: HOUR_MS },
  "7d": { steps: 28, stepMs: 6 * HOUR_MS },
  "30d": { steps: 30, stepMs: 24 * HOUR_MS },
};

function ratesIn(counts: ReadonlyMap<string, number>): Rates {
  const count = (name: keyof Rates): number => counts.get(name) ?? 0;
  return { calls: count("calls"), withEnvelope: count("withEnvelope"), verified: count("verified") };
}

/** Adds up the runs that started in the range, which ends with the step that holds `nowMs`. */
export function overviewOf(
  database: SealedDatabase,
  range: keyof typeof RANGES,
  nowMs: number,
): Omit<Overview, "destinations"> {
  const { steps, stepMs } = RANGES[range];
  const widthMs = stepMs < HOUR_MS ? MINUTE_MS : HOUR_MS;
  const totals = new Map<string, number>();
  const series = Array.from({ length: steps }, (_, index) => {
    const atMs = (Math.floor(nowMs / stepMs) - steps + 1 + index) * stepMs;
    const step = new Map<string, number>();
    for (let bucketMs = atMs; bucketMs < atMs + stepMs; bucketMs += widthMs) {
      for (const [name, count] of readTally(database, widthMs, bucketMs)) {
        for (const counts of [step, totals]) counts.set(name, (counts.get(name) ?? 0) + count);
      }
    }
    return { atMs, ...ratesIn(step) };
  });

  const sorted = [...totals].sort(([, a], [, b]) => b - a);
  const ofKind = (kind: string): [string, number][] =>
    sorted
      .filter(([name]) => name.startsWith(`${kind}\n`))
      .map(([name, count]) => [name.slice(kind.length + 1), count]);
  const findings = ofKind("finding")
    .slice(0, MAX_FINDINGS)
    .map(([name, spans]) => {
      const [sdk = "", finding = ""] = name.split("\n");
      return { sdk, finding, spans, fix: fixFor(finding) };
    });
  return {
    ...ratesIn(totals),
    stepMs,
    series,
    verdicts: ofKind("verdict"),
    failures: ofKind("failure"),
    secrets: ofKind("secret"),
    findings: findings.sort((a, b) => a.sdk.localeCompare(b.sdk)),
  };
}
