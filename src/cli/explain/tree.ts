import { stringAt, stringsAt, type Attributes } from "../../base/model/common.ts";
import { inTreeOrder } from "../../base/model/span-tree.ts";
import { StatusCode, type Span } from "../../base/model/span.ts";
import { groupBy } from "../../base/util/group-by.ts";
import type { CallContent } from "../../calls/model/content.ts";
import { flowsInto } from "../../judge/flow/events.ts";
import { evidence, headline, CAUSE_REASONS } from "../../judge/verdicts/describe.ts";
import { describeFindings } from "../../judge/verdicts/findings.ts";
import type { FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { serviceOf, spanNamer } from "../../judge/verdicts/run-line.ts";
import type { Namer } from "../../judge/verdicts/wording.ts";
import { readFindings } from "../../sdk/attributes/findings.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { STAGE_FAILED, UNJUDGED } from "../../sdk/attributes/runtime.ts";
import { contentLines } from "./content.ts";

/** Deeper spans are not indented further, so that a long chain does not make the output quadratic. */
const MAX_INDENT = 96;
const STATUS_WORDS: Record<number, string> = { [StatusCode.ok]: "OK", [StatusCode.error]: "ERROR" };

function spanLine({ name, statusCode, startTimeUnixNano, endTimeUnixNano, attributes }: Span): string {
  const ms = Number(endTimeUnixNano - startTimeUnixNano) / 1e6;
  const time = ms >= 1000 ? `${(ms / 1000).toFixed(1)}s` : `${Math.round(ms)}ms`;
  const failedStage = stringAt(attributes, STAGE_FAILED);
  const fault = failedStage === UNJUDGED ? "unjudged, as judging it crashed twice" : `${failedStage} threw on it`;
  return `${name}  [${STATUS_WORDS[statusCode] ?? "unset"}, ${time}]${failedStage ? `  ${fault}` : ""}`;
}

function flowLine(flow: Attributes, nameOfSpan: Namer): string {
  const text = (key: string): string => stringAt(flow, key) ?? "?";
  const source = `${text("source_field")} of ${nameOfSpan(text("source_span_id"))}`;
  return `flow: ${source} went into ${text("destination_argument")} (${text("transformation")})`;
}

function callLines(call: JudgedCall, number: number, nameOfSpan: Namer, content: string[]): string[] {
  const details = [
    ...content,
    ...describeFindings(call.verdict, nameOfSpan).map(({ name, text }) => `finding: ${name}, as ${text}`),
    ...evidence(call.verdict, nameOfSpan),
    ...flowsInto(call).map((flow) => flowLine(flow, nameOfSpan)),
  ];
  return [
    `» call ${number} ${call.tool ?? "tool"}: ${headline(call.verdict, nameOfSpan)}`,
    ...details.map((line) => `    ${line}`),
  ];
}

function causeLines({ summary }: FinishedRun, nameOfSpan: Namer): string[] {
  const text = (key: string): string => stringAt(summary, `first_cause_${key}`) ?? "";
  if (!text("span_id")) return [];
  const chain = stringsAt(summary, "first_cause_chain");
  const cause = `${nameOfSpan(text("span_id"))} ${text("tool")}, as ${CAUSE_REASONS[text("basis")]}`;
  const path = chain.length > 1 ? `: ${chain.map(nameOfSpan).join(" > ")}` : "";
  return [`First cause (${text("confidence")} confidence): ${cause}${path}`];
}

/** The run's spans as a tree, with each call's verdict under its span. */
export function treeLines(run: FinishedRun, contents: ReadonlyMap<JudgedCall, CallContent | undefined>): string[] {
  const nameOfSpan = spanNamer(run);
  const numbers = new Map(run.calls.map((call, index) => [call, index + 1]));
  const callsOn = groupBy(run.calls, ({ span }) => span.spanId);
  const verdict = stringAt(run.summary, "verdict") ?? "no verdict";
  const lines = [`Trace ${run.traceId}  ${serviceOf(run)}  ${verdict}${run.root ? "" : "  (no root span)"}`];

  let indent = "";
  for (const { span, depth, hasChildren, isLastChild } of inTreeOrder(run.spans)) {
    // The span before this one is its parent or lies under that, so its indent starts with the parent's.
    const ofParent = indent.slice(0, Math.max(0, depth - 1) * 3);
    const [branch, below] = depth === 0 ? ["", ""] : isLastChild ? ["└─ ", "   "] : ["├─ ", "│  "];
    indent = (ofParent + below).slice(0, MAX_INDENT);
    lines.push(ofParent + branch + spanLine(span));
    for (const call of callsOn.get(span.spanId) ?? []) {
      const margin = indent + (hasChildren ? "│  " : "   ");
      const [other] = callsOn.get(stringAt(call.verdict, "spanward.calibration.conflict_span_id") ?? "") ?? [];
      const content = contentLines(
        call,
        contents.get(call),
        other && { tool: other.tool, result: contents.get(other)?.result },
      );
      for (const line of callLines(call, numbers.get(call)!, nameOfSpan, content)) lines.push(margin + line);
    }
  }
  const findings = readFindings(run.summary, "findings");
  if (findings.length > 0) lines.push(`Findings: ${findings.join(", ")}`);
  return [...lines, ...causeLines(run, nameOfSpan)];
}
