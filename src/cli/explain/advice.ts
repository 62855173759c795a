// What instrumentation would turn missing evidence into a verdict.
import { stringsAt } from "../../base/model/common.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { tableLines } from "../../base/text/table.ts";
import { fixFor } from "../../calls/genai/fixes.ts";
import { isAgentRun, operationOf, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { plural } from "../../judge/verdicts/run-line.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";

const MAX_TOOLS_NAMED = 4;

const CALL_ADVICE: [applies: (call: JudgedCall) => boolean, gap: string, fix: string][] = [
  [
    ({ span, verdict }) => verdict !== span.attributes,
    "with no span",
    "Record an execute_tool span for every call that the model proposes, also one that never runs.",
  ],
  [
    ({ verdict }) => verdict.get("spanward.layer.failed") === "undetermined",
    "failed at a layer that the trace does not show",
    "Set error.type on the tool span, or turn on HTTP client instrumentation or the MCP SDK's spans.",
  ],
  [
    ({ verdict }) =>
      verdict.get("spanward.layer.confidence") === "low" &&
      verdict.has("spanward.layer.failed") &&
      verdict.get("spanward.layer.failed") !== "outcome",
    "judged by message text alone",
    "Set error.type to the error's code, or add HTTP client spans, for high confidence.",
  ],
  [
    ({ verdict }) => verdict.get("spanward.layer.rule") === "error_or_data",
    "returned something that may be an error or data about one",
    "Say which with tools.<name>.failed_when.",
  ],
  [
    ({ verdict }) => verdict.get("spanward.layer.rule") === "no_evidence",
    "ended green with no proof that the tool succeeded",
    "Record the whole result, with its isError flag, in gen_ai.tool.call.result.",
  ],
  [
    ({ verdict }) =>
      verdict.get("spanward.calibration.tier") === "proceed" && !verdict.has("spanward.calibration.completeness"),
    "not scored for completeness",
    "List the fields that you need under tools.<name>.fields, or set spanward.hint.fields_requested.",
  ],
  [
    ({ verdict }) =>
      verdict.get("spanward.calibration.tier") === "proceed" && !verdict.has("spanward.calibration.currency"),
    "not scored for currency",
    "Give tools.<name>.timestamp and horizon, or the data-age hints.",
  ],
  [
    ({ verdict }) =>
      verdict.get("spanward.call.state") === "unverified" && verdict.get("spanward.side_effect") !== "none",
    "may have written something that nobody checked",
    "Add tools.<name>.verify or spanward.hint.outcome, or mark the tool read_only.",
  ],
];

const RUN_ADVICE: [applies: (run: FinishedRun) => boolean, gap: string, fix: string][] = [
  [
    (run) => isAgentRun(run) && !run.root,
    "with no root span",
    "End the root span on every path, errors included, and flush before exit. Until then a run waits for max_wait.",
  ],
  [
    ({ calls, spans }) => calls.length === 0 && spans.some((span) => operationOf(span) === "chat"),
    "with model calls but no tool call",
    "If the agent used tools, record execute_tool spans, or map your own spans in normalize_genai.",
  ],
];

export const NO_CALL_ADVICE = [
  "",
  "No tool call was found. Record a span for each, with these attributes:",
  "  gen_ai.operation.name=execute_tool, gen_ai.tool.name, gen_ai.tool.call.arguments and gen_ai.tool.call.result",
  "Most frameworks do so once tracing and content capture are on: see docs/connect.md.",
  "For spans of your own, see normalize_genai in docs/reference/senders.md.",
];

function findingRows(runs: readonly FinishedRun[]): (string | number)[][] {
  const spans = runs.flatMap((run) => run.spans);
  const findings = spans.flatMap(({ attributes }) => stringsAt(attributes, "spanward.genai.findings")).sort();
  return Array.from(groupBy(findings, String), ([finding, all]) => [all.length, finding, fixFor(finding)]);
}

export function adviceLines(runs: readonly FinishedRun[]): string[] {
  const calls = runs.flatMap((run) => run.calls);
  const advice = [
    ...CALL_ADVICE.flatMap(([applies, gap, fix]) => {
      const found = calls.filter(applies);
      const tools = [...new Set(found.map(({ tool = "tool" }) => tool))];
      const named = tools.slice(0, MAX_TOOLS_NAMED).join(", ") + (tools.length > MAX_TOOLS_NAMED ? ", …" : "");
      return found.length > 0 ? [`  ${plural(found.length, "call")} ${gap} (${named})`, `    ${fix}`] : [];
    }),
    ...RUN_ADVICE.flatMap(([applies, gap, fix]) => {
      const count = runs.filter(applies).length;
      return count > 0 ? [`  ${plural(count, "run")} ${gap}`, `    ${fix}`] : [];
    }),
  ];
  const findings = tableLines(findingRows(runs)).map((line) => `  ${line}`);
  return [
    ...(advice.length > 0 ? ["", "What to add", ...advice] : []),
    ...(findings.length > 0 ? ["", "gen_ai findings", ...findings] : []),
  ];
}
