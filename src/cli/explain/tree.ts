import { stringAt, stringsAt, type Attributes } from "../../base/model/common.ts";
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
export function treeLines(
  run: FinishedRun,
  contents: ReadonlyMap<JudgedCall | undefined, CallContent | undefined>,
): string[] {
  const nameOfSpan = spanNamer(run);
  const numbers = new Map(run.calls.map((call, index) => [call, index + 1]));
  const callsOn = groupBy(run.calls, ({ span }) => span.spanId);
  const children = groupBy(run.spans, ({ parentSpanId }) => parentSpanId);
  const ids = new Set(run.spans.map(({ spanId }) => spanId));
  const verdict = stringAt(run.summary, "verdict") ?? "no verdict";
  const lines = [`Trace ${run.traceId}  ${serviceOf(run)}  ${verdict}${run.root ? "" : "  (no root span)"}`];

  const shown = new Set<Span>();
  // Spans whose parents form a cycle are under no top, so every span is tried after the tops.
  for (const top of [...run.spans.filter(({ parentSpanId }) => !ids.has(parentSpanId)), ...run.spans]) {
    const stack = [{ span: top, branch: "", indent: "" }];
    for (let next = stack.pop(); next; next = stack.pop()) {
      const { span, branch, indent } = next;
      if (shown.has(span)) continue;
      shown.add(span);
      const below = children.get(span.spanId) ?? [];
      lines.push(branch + spanLine(span));
      for (const call of callsOn.get(span.spanId) ?? []) {
        const margin = indent + (below.length > 0 ? "│  " : "   ");
        const [other] = callsOn.get(stringAt(call.verdict, "spanward.calibration.conflict_span_id") ?? "") ?? [];
        const content = contentLines(call, (each) => contents.get(each), other);
        for (const line of callLines(call, numbers.get(call)!, nameOfSpan, content)) lines.push(margin + line);
      }
      below.toReversed().forEach((child, fromEnd) => {
        const deeper = (indent + (fromEnd === 0 ? "   " : "│  ")).slice(0, MAX_INDENT);
        stack.push({ span: child, branch: indent + (fromEnd === 0 ? "└─ " : "├─ "), indent: deeper });
      });
    }
  }
  const findings = readFindings(run.summary, "findings");
  if (findings.length > 0) lines.push(`Findings: ${findings.join(", ")}`);
  return [...lines, ...causeLines(run, nameOfSpan)];
}
