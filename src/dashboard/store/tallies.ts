// The overview's counts, added up by minute and by hour as runs are stored, so that no page reads every run.
import { numberAt, stringAt, stringsAt } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import { truncateText } from "../../base/text/truncate.ts";
import { isAgentRun, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { countCalls } from "../../judge/verdicts/rates.ts";
import { ordinal, type SealedDatabase } from "../../platform/store/sealed-database.ts";
import { runKey } from "../../sdk/attributes/run.ts";
import { errorReasonOf, failedLayerOf, runAttributesOf, secretRulesOf } from "../views/read-spans.ts";
import type { RunRow } from "../views/types.ts";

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

export function tallyOf(run: FinishedRun, row: RunRow): Tally {
  const { calls, spans } = run;
  const { attempted, withEnvelope, verified } = countCalls(calls);
  const totals = runAttributesOf(run);
  const inputTokens = numberAt(totals, runKey("input_tokens")) ?? 0;
  const outputTokens = numberAt(totals, runKey("output_tokens")) ?? 0;
  const counts = new Map(Object.entries({ calls: attempted, withEnvelope, verified, inputTokens, outputTokens }));
  if (isAgentRun(run)) add(counts, `verdict\n${row.verdict ?? "none"}`, 1);
  for (const finding of row.findings ?? []) add(counts, `run finding\n${finding}`, 1);
  for (const call of calls.filter(failedLayerOf)) {
    add(counts, `failure\n${failedLayerOf(call)}`, 1);
    add(counts, `reason\n${errorReasonOf(call)}`, 1);
  }
  for (const span of spans) {
    for (const rule of secretRulesOf(span)) add(counts, `secret\n${rule}`, 1);
    for (const finding of stringsAt(span.attributes, "spanward.genai.findings")) {
      add(counts, truncateText(`finding\n${sdkOf(span)}\n${finding}`, MAX_NAME_BYTES), 1);
    }
  }
  return [...counts].filter(([, count]) => count > 0);
}

const keyOf = (widthMs: number, atMs: number): string => `tally/${widthMs}/${ordinal(Math.floor(atMs / widthMs))}`;

/** The start of each minute or hour that has counts, from `fromMs` on. */
export function* bucketsFrom(database: SealedDatabase, widthMs: number, fromMs: number): Generator<number> {
  const prefix = `tally/${widthMs}/`;
  for (const key of database.keys(prefix, keyOf(widthMs, Math.max(0, fromMs)))) {
    yield Number.parseInt(key.slice(prefix.length), 16) * widthMs;
  }
}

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
