import { stringAt } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import { printable } from "../../base/text/printable.ts";
import { judgedCalls, type JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { headline } from "./describe.ts";
import { seriousFindings } from "./findings.ts";
import { isAgentRun, finishedRuns, type FinishedRun } from "./finished-run.ts";
import type { Namer } from "./wording.ts";

const MAX_CALLS_NAMED = 3;

export const serviceOf = ({ root, spans }: FinishedRun): string =>
  stringAt((root ?? spans[0]!).resource.attributes, "service.name") ?? "unknown service";

/** Names a span by the number of its call where it has one. */
export function spanNamer({ calls }: FinishedRun): Namer {
  const numbers = new Map(calls.map(({ span }, index) => [span.spanId, index + 1] as const).reverse());
  return (spanId) => (numbers.has(spanId) ? `call ${numbers.get(spanId)}` : `span ${spanId}`);
}

const isNoteworthy = ({ verdict }: JudgedCall): boolean =>
  seriousFindings(verdict).length > 0 ||
  !["unverified", "verified", undefined].includes(stringAt(verdict, "spanward.call.state")) ||
  ["review", "block"].includes(stringAt(verdict, "spanward.calibration.tier") ?? "");

/** MCP's own traffic, such as a handshake or a list of tools, with no call among it. */
const isHandshake = (run: FinishedRun): boolean =>
  !isAgentRun(run) && run.summary.size === 0 && run.spans.every(({ attributes }) => attributes.has("mcp.method.name"));

/** One line for each trace among the spans that is more than a handshake: its verdict, and the calls that explain it. */
export function runLines(spans: readonly Span[]): string[] {
  const runs = finishedRuns(spans).filter((run) => !isHandshake(run));
  return runs.map((run) => {
    const nameOfSpan = spanNamer(run);
    const corrections = judgedCalls(run.spans).filter(
      ({ supersedes }) => supersedes && !nameOfSpan(supersedes).startsWith("call"),
    );
    const noteworthy = [...run.calls.filter(isNoteworthy), ...corrections];
    const notes = noteworthy.slice(0, MAX_CALLS_NAMED).map(({ tool = "tool", verdict, supersedes }) => {
      return `${tool} ${supersedes ? "corrected to " : ""}${headline(verdict, nameOfSpan)}`;
    });
    if (noteworthy.length > notes.length) notes.push(`${noteworthy.length - notes.length} more`);
    const verdict = stringAt(run.summary, "verdict") ?? (isAgentRun(run) ? "unjudged" : "-");
    const size = `${plural(run.calls.length, "call")}, ${plural(run.spans.length, "span")}`;
    return printable([verdict.padEnd(10), run.traceId, serviceOf(run), [size, ...notes].join(" | ")].join("  "), 600);
  });
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
