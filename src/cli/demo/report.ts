import { tableLines } from "../../base/text/table.ts";
import type { RunView } from "../../dashboard/views/types.ts";
import { plural } from "../../judge/verdicts/run-line.ts";

/** The trace view beside the calibration view, for a terminal. */
export function reportLines(title: string, { row, spans, calls, firstCause, secrets, halt }: RunView): string[] {
  const statuses = new Map(spans.map(({ spanId, status }) => [spanId, status.toUpperCase()]));
  const errors = row.errorSpans > 0 ? `${plural(row.errorSpans, "span")} in error` : "every span OK";
  const rows = [
    ["", "Trace view", "Calibration view"],
    ["run", errors, row.verdict ?? "no verdict"],
    ...calls.map(({ number, tool, spanId, headline }) => [`${number} ${tool}`, statuses.get(spanId)!, headline]),
  ];
  const [cause, ...rest] = firstCause?.chain ?? [];
  const notes = [
    rest.length > 0 && `First cause: call ${cause}, as ${firstCause?.reason} (${[cause, ...rest].join(" > ")}).`,
    halt && `The gate halted the run at ${halt.tool}, and refused its later writes.`,
    secrets.length > 0 && `A secret was scrubbed before anything was stored (rule ${secrets.join(", ")}).`,
  ];
  const lines = [...tableLines(rows), ...notes.filter((note) => typeof note === "string")];
  return ["", title, ...lines.map((line) => `  ${line}`)];
}
