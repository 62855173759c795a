// The overview's counts, added up by minute and by hour as runs are stored, so that no page reads every run.
import { stringAt } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import { truncateText } from "../../base/text/truncate.ts";
import type { FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { countCalls } from "../../judge/verdicts/rates.ts";
import { ordinal, type SealedDatabase } from "../../platform/store/sealed-database.ts";
import { failedLayerOf, secretRulesOf, strings } from "../views/describe-run.ts";

export const MINUTE_MS = 60_000;
export const HOUR_MS = 3_600_000;
/** Senders choose the names in findings. Past this many counts, no further finding gets one. */
const MAX_COUNTS = 200;
const MAX_NAME_BYTES = 300;

/** Counts by name. A name is a kind and its details, one to a line. */
export type Tally = [name: string, count: number][];

function sdkOf({ scope, resource }: Span): string {
  const name = scope.name || (stringAt(resource.attributes, "telemetry.sdk.name") ?? "unknown");
  return truncateText(`${name} ${scope.version}`.trim().replaceAll("\n", " "), 100);
}

function add(counts: Map<string, number>, name: string, amount: number): void {
  if (counts.size >= MAX_COUNTS && name.startsWith("finding") && !counts.has(name)) return;
  counts.set(name, (counts.get(name) ?? 0) + amount);
}

export function tallyOf({ calls, spans }: FinishedRun, verdict: string | undefined): Tally {
  const { attempted, withEnvelope, verified } = countCalls(calls);
  const counts = new Map(Object.entries({ calls: attempted, withEnvelope, verified }));
  if (verdict) add(counts, `verdict\n${verdict}`, 1);
  for (const layer of calls.map(failedLayerOf)) if (layer) add(counts, `failure\n${layer}`, 1);
  for (const span of spans) {
    for (const rule of secretRulesOf(span)) add(counts, `secret\n${rule}`, 1);
    for (const finding of strings(span.attributes.get("spanward.genai.findings"))) {
      add(counts, truncateText(`finding\n${sdkOf(span)}\n${finding}`, MAX_NAME_BYTES), 1);
    }
  }
  return [...counts].filter(([, count]) => count > 0);
}

const keyOf = (widthMs: number, atMs: number): string => `tally/${widthMs}/${ordinal(Math.floor(atMs / widthMs))}`;

export const readTally = (database: SealedDatabase, widthMs: number, atMs: number): Tally =>
  database.getJson<Tally>(keyOf(widthMs, atMs)) ?? [];

/** Collects one transaction's changes, so that each bucket is written once. */
export class TallyChanges {
  readonly #buckets = new Map<string, Map<string, number>>();
  readonly #database: SealedDatabase;

  constructor(database: SealedDatabase) {
    this.#database = database;
  }

  add(atMs: number, tally: Tally, sign: 1 | -1): void {
    if (tally.length === 0) return;
    for (const widthMs of [MINUTE_MS, HOUR_MS]) {
      const key = keyOf(widthMs, atMs);
      const counts = this.#buckets.get(key) ?? new Map(readTally(this.#database, widthMs, atMs));
      this.#buckets.set(key, counts);
      for (const [name, count] of tally) add(counts, name, sign * count);
    }
  }

  write(): void {
    for (const [key, counts] of this.#buckets) {
      const tally = [...counts].filter(([, count]) => count > 0);
      if (tally.length > 0) this.#database.putJson(key, tally);
      else this.#database.remove(key);
    }
  }
}
