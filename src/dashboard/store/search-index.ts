// The search index: the terms that each run can be found by. One record holds those of many runs, so a search opens few.
// A run's line has its start, the hashes of its own terms, and then those of each kind of call: `start.a.b|.c.d|.c.e`.
import { hash } from "node:crypto";
import { stringAt, stringsAt } from "../../base/model/common.ts";
import { isAgentRun, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import type { SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { errorReasonOf, failedLayerOf, isDoubted, secretRulesOf } from "../views/read-spans.ts";
import type { RunRow } from "../views/types.ts";
import { LineBlocks } from "./line-blocks.ts";

const RUNS_PER_BLOCK = 128;
const MAX_RUN_TERMS = 100;
const MAX_KINDS_OF_CALL = 450;

export const AGENT_RUN = "agent run";
export const NEEDS_REVIEW = "needs review";

export interface RunFilter {
  readonly ofRun: readonly string[];
  /** All must hold for one and the same call. */
  readonly ofCall?: readonly string[];
  /** The run started in this time, `toMs` excluded. */
  readonly fromMs?: number;
  readonly toMs?: number;
}

const hashOf = (term: string): string => `.${hash("sha256", term.toLowerCase(), "base64url").slice(0, 8)}`;

export const termLines = (database: SealedDatabase): LineBlocks => new LineBlocks(database, "terms/", RUNS_PER_BLOCK);

const given = (terms: (string | false | undefined)[]): string[] =>
  [...new Set(terms.filter((term) => !!term))] as string[];

function termsOfRun(run: FinishedRun, row: RunRow): string[] {
  return given([
    isAgentRun(run) && AGENT_RUN,
    run.calls.some(isDoubted) && NEEDS_REVIEW,
    isAgentRun(run) && `verdict=${row.verdict ?? "none"}`,
    `service=${row.service}`,
    ...(row.findings ?? []).map((finding) => `finding=${finding}`),
    ...row.evals.map(([key, value]) => `${key}=${value}`),
    ...run.spans.flatMap(secretRulesOf).map((rule) => `secret=${rule}`),
    ...run.spans
      .flatMap(({ attributes }) => stringsAt(attributes, "spanward.genai.findings"))
      .map((one) => `genai=${one}`),
  ]);
}

function termsOfCall(call: JudgedCall): string[] {
  const [layer, server] = [failedLayerOf(call), stringAt(call.verdict, "spanward.call.server")];
  const failure = layer ? ["layer=any", `layer=${layer}`, `reason=${errorReasonOf(call)}`] : [];
  return given([call.tool && `tool=${call.tool}`, server && `server=${server}`, ...failure]);
}

export function lineOf(run: FinishedRun, row: RunRow): string {
  const failedFirst = [...run.calls.filter(failedLayerOf), ...run.calls];
  const kinds = [...new Map(failedFirst.map(termsOfCall).map((terms) => [terms.join("\n"), terms])).values()];
  const ofRun = termsOfRun(run, row).slice(0, MAX_RUN_TERMS).map(hashOf);
  const ofCalls = kinds.slice(0, MAX_KINDS_OF_CALL).map((terms) => terms.map(hashOf));
  return Math.floor(row.startMs) + [ofRun, ...ofCalls].map((hashes) => hashes.join("")).join("|");
}

function hasAll(terms: readonly string[]): (text: string) => boolean {
  const hashes = terms.map(hashOf);
  return (text) => hashes.every((one) => text.includes(one));
}

/** The runs from `last` down to `first` that match, in any letter case, with their lines. */
export function* linesWith(
  database: SealedDatabase,
  search: RunFilter,
  first: number,
  last: number,
): Generator<[number, string]> {
  const { ofRun, ofCall = [], fromMs = -Infinity, toMs = Infinity } = search;
  const [hasTerms, isTheCall] = [hasAll([...ofCall, ...ofRun]), hasAll(ofCall)];
  const matches = (line: string): boolean => {
    const startMs = Number.parseInt(line, 10) || 0;
    if (line === "" || startMs < fromMs || startMs >= toMs || !hasTerms(line)) return false;
    return ofCall.length < 2 || line.split("|").some(isTheCall);
  };
  const stored = termLines(database);
  for (let block = stored.blockOf(last); block >= stored.blockOf(first); block--) {
    const text = stored.textOf(block);
    const lines = hasTerms(text) ? text.split("\n") : [];
    const start = block * RUNS_PER_BLOCK;
    for (let at = Math.min(lines.length - 1, last - start); at >= 0; at--)
      if (matches(lines[at]!)) yield [start + at, lines[at]!];
  }
}

/** Gives a function that counts the runs in which one call has a term, and all of `ofCall` too. */
export function callCounter(runs: Iterable<[number, string]>, ofCall: readonly string[]): (term: string) => number {
  const isTheCall = hasAll(ofCall);
  const calls = Array.from(runs, ([, line]) => line.split("|").filter(isTheCall).join(""));
  return (term) => calls.filter(hasAll([term])).length;
}
