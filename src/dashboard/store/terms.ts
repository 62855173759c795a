// What each run can be found by. One record holds the terms of many runs, so that a search of them all opens few.
import { hash } from "node:crypto";
import { isAgentRun, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import type { SealedDatabase } from "../../platform/store/sealed-database.ts";
import { readFindings } from "../../sdk/attributes/findings.ts";
import { failedLayerOf } from "../views/describe-run.ts";
import type { RunRow } from "../views/views.ts";
import { LineBlocks } from "./line-blocks.ts";

const RUNS_PER_BLOCK = 128;
const MAX_TERMS = 500;

export const AGENT_RUN = "agent run";
export const NEEDS_REVIEW = "needs review";

const hashOf = (term: string): string => `.${hash("sha256", term.toLowerCase(), "base64url").slice(0, 8)}`;

export const termLines = (database: SealedDatabase): LineBlocks => new LineBlocks(database, "terms/", RUNS_PER_BLOCK);

export function termsOf(run: FinishedRun, row: RunRow, hasDoubts: boolean): string[] {
  return [
    isAgentRun(run) && AGENT_RUN,
    hasDoubts && NEEDS_REVIEW,
    row.verdict && `verdict=${row.verdict}`,
    `service=${row.service}`,
    ...readFindings(run.summary, "findings").map((finding) => `finding=${finding}`),
    ...row.evals.map(([key, value]) => `${key}=${value}`),
    ...run.calls.map(failedLayerOf).map((layer) => layer && `layer=${layer}`),
    ...run.calls.map(({ tool }) => tool && `tool=${tool}`),
  ].filter((term) => typeof term === "string");
}

export const lineOf = (terms: readonly string[]): string =>
  [...new Set(terms)].slice(0, MAX_TERMS).map(hashOf).join("");

/** The numbers from `last` down to `first` of the runs that have all the terms, in any letter case. */
export function* runsWith(
  database: SealedDatabase,
  terms: readonly string[],
  first: number,
  last: number,
): Generator<number> {
  const wanted = terms.map(hashOf);
  const hasAll = (text: string): boolean => wanted.every((hashed) => text.includes(hashed));
  const stored = termLines(database);
  for (let block = stored.blockOf(last); block >= stored.blockOf(first); block--) {
    const text = stored.textOf(block);
    const lines = hasAll(text) ? text.split("\n") : [];
    const start = block * RUNS_PER_BLOCK;
    for (let at = Math.min(lines.length - 1, last - start); at >= 0; at--) if (hasAll(lines[at]!)) yield start + at;
  }
}
