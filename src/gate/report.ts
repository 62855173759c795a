import { stringAt } from "../base/model/common.ts";
import { tableLines } from "../base/text/table.ts";
import { readCaptures } from "../io/captures/captures.ts";
import { judgedCalls } from "../sdk/attributes/judged-calls.ts";
import type { Label } from "./state/records.ts";
import type { GateState } from "./state/state.ts";

/** With no calls to go by there is no share, and the interval is everything. */
interface Share {
  readonly objected: number;
  readonly of: number;
  readonly share: number | null;
  readonly interval: [low: number, high: number];
}

interface JudgeReport {
  readonly judge: string;
  /** Of the wrong calls, those that it objected to. */
  readonly helpfulness: Share;
  /** Of the right calls, those that it objected to. */
  readonly harmfulness: Share;
  /** Calls that nothing says were right or wrong. */
  readonly unlabelled: { readonly objected: number; readonly of: number };
  readonly unanswered: number;
}

const Z_95 = 1.959964;

/** Wilson's interval, which stays honest with few calls and with shares near 0 or 1. */
function shareOf({ objected, of }: JudgeReport["unlabelled"]): Share {
  if (of === 0) return { objected, of, share: null, interval: [0, 1] };
  const centre = (objected + Z_95 ** 2 / 2) / (of + Z_95 ** 2);
  const half = (Z_95 * Math.sqrt((objected * (of - objected)) / of + Z_95 ** 2 / 4)) / (of + Z_95 ** 2);
  return { objected, of, share: objected / of, interval: [Math.max(0, centre - half), Math.min(1, centre + half)] };
}

/** What the collector found at each call's destination, by trace id and the id of the gate's span. */
export async function outcomesIn(files: string[], warn: (message: string) => void): Promise<Map<string, Label>> {
  const gateSpans = new Map<string, string>();
  const outcomes = new Map<string, Label>();
  for await (const batch of readCaptures(files, { warn })) {
    for (const { span, verdict, supersedes } of batch.signal === "traces" ? judgedCalls(batch.items) : []) {
      const key = `${span.traceId} ${supersedes ?? span.spanId}`;
      const gateSpanId = stringAt(verdict, "spanward.call.gate_span_id");
      if (gateSpanId) gateSpans.set(key, `${span.traceId} ${gateSpanId}`);
      if (verdict.get("spanward.call.state") === "verified") outcomes.set(key, "right");
      else if (verdict.get("spanward.layer.failed") === "outcome") outcomes.set(key, "wrong");
      else if (verdict.get("spanward.error.boundary") === "model") outcomes.set(key, "wrong");
    }
  }
  return new Map(Array.from(outcomes, ([key, outcome]) => [gateSpans.get(key) ?? key, outcome]));
}

/** A person's label wins over an outcome. */
export function reportOn(state: GateState, outcomes: ReadonlyMap<string, Label>): JudgeReport[] {
  const none = () => ({ objected: 0, of: 0 });
  const empty = () => ({ right: none(), wrong: none(), unlabelled: none(), unanswered: 0 });
  const tallies = new Map<string, ReturnType<typeof empty>>();
  for (const key of state.opinions.keys()) {
    const opinions = state.opinions.get(key);
    if (!opinions) continue;
    const { traceId, spanId, objections, outcome } = opinions;
    const truth = state.labelOf(traceId, spanId) ?? outcomes.get(`${traceId} ${spanId}`) ?? outcome ?? "unlabelled";
    for (const [judge, objects] of objections) {
      const tally = tallies.get(judge) ?? empty();
      tallies.set(judge, tally);
      if (objects === null) tally.unanswered++;
      else tally[truth].of++;
      if (objects) tally[truth].objected++;
    }
  }
  return Array.from(tallies, ([judge, { right, wrong, unlabelled, unanswered }]) => {
    return { judge, helpfulness: shareOf(wrong), harmfulness: shareOf(right), unlabelled, unanswered };
  }).sort((a, b) => a.judge.localeCompare(b.judge));
}

const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

const shareText = ({ objected, of, share, interval: [low, high] }: Share): string =>
  `${share === null ? "unknown" : percent(share)} (${objected} of ${of}; ${percent(low)} to ${percent(high)})`;

export function reportLines(report: readonly JudgeReport[]): string[] {
  if (report.length === 0) {
    return [
      "Helpfulness: unknown (0 of 0). Harmfulness: unknown (0 of 0).",
      "No opinions are recorded. Set gate.reviewer or gate.shadow_when, or run a gate with --shadow.",
    ];
  }
  const rows = report.map(({ judge, helpfulness, harmfulness, unlabelled: { objected, of }, unanswered }) => {
    return [judge, shareText(helpfulness), shareText(harmfulness), `${objected} of ${of}`, unanswered];
  });
  return [
    ...tableLines([["judge", "helpfulness", "harmfulness", "objections, unlabelled", "no answer"], ...rows]),
    "",
    "Helpfulness is the share of wrong calls that it objected to, and harmfulness the share of right ones.",
    "Intervals are 95% (Wilson). Label calls on the dashboard, or with spanward gate label.",
  ];
}
