import { runIdOf } from "../../base/model/span.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { LAYER_ATTRIBUTES } from "../../sdk/attributes/layers.ts";

const keyOf = ({ span, supersedes, tool }: JudgedCall): string =>
  `${runIdOf(span)} ${supersedes ?? span.spanId} ${tool}`;

/** Each call once, on its own span, with the verdict of its last correction. */
export function withLatestVerdicts(calls: readonly JudgedCall[]): readonly JudgedCall[] {
  if (calls.every((call) => call.countsAsCall)) return calls;
  const corrections = new Map(calls.filter((call) => call.supersedes !== undefined).map((call) => [keyOf(call), call]));
  return calls
    .filter((call) => call.countsAsCall)
    .map((call) => {
      const correction = corrections.get(keyOf(call));
      if (!correction) return call;
      const verdict = new Map(call.verdict);
      for (const { key } of LAYER_ATTRIBUTES) verdict.delete(key);
      return { ...call, verdict: new Map([...verdict, ...correction.verdict]) };
    });
}
