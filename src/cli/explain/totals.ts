import { stringAt } from "../../base/model/common.ts";
import { groupBy } from "../../base/util/group-by.ts";
import type { FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { countCalls } from "../../judge/verdicts/rates.ts";
import { plural } from "../../judge/verdicts/run-line.ts";
import { judgedCalls } from "../../sdk/attributes/judged-calls.ts";

function tally(words: readonly (string | undefined)[]): string {
  const groups = [...groupBy(words.filter(Boolean), String)].sort(([, a], [, b]) => b.length - a.length);
  return groups.map(([word, all]) => `${all.length} ${word}`).join(", ");
}

export function totalLines(runs: readonly FinishedRun[]): string[] {
  const spans = runs.flatMap((run) => run.spans);
  const verdicts = runs.flatMap(({ calls }) => calls.map(({ verdict }) => verdict));
  const { attempted, withEnvelope, verified } = countCalls(judgedCalls(spans));
  const share = (count: number): string => `${Number(((100 * count) / attempted).toFixed(1))}%`;
  const rows = {
    Runs: tally(runs.map(({ summary }) => stringAt(summary, "verdict"))),
    Success: attempted > 0 ? `${share(withEnvelope)} by result envelope, ${share(verified)} verified` : "",
    Failures: tally(verdicts.map((verdict) => stringAt(verdict, "spanward.layer.failed"))),
    Results: tally(verdicts.map((verdict) => stringAt(verdict, "spanward.calibration.tier"))),
  };
  return [
    [plural(runs.length, "trace"), plural(spans.length, "span"), plural(verdicts.length, "tool call")].join(", "),
    ...Object.entries(rows).flatMap(([label, text]) => (text ? [`  ${label.padEnd(9)} ${text}`] : [])),
  ];
}
