import { z } from "zod";
import { toMs, type Span } from "../../src/base/model/span.ts";
import { keepNewest } from "../../src/base/model/trace-memory.ts";
import { runningTotals } from "../../src/calls/dialects/running-totals.ts";
import { asPlainText } from "../../src/calls/dialects/sources.ts";
import { isModelSpan } from "../../src/calls/dialects/turns.ts";
import { descend } from "../../src/calls/model/tree.ts";
import { logicalParentId } from "../../src/sdk/attributes/log-calls.ts";

const MAX_REPORTS = 1024;

const tokens = z.object({ input: z.number(), output: z.number() });
type Tokens = z.output<typeof tokens>;

/** One span's account of the tokens used. */
const report = tokens.extend({
  id: z.string(),
  /**
   * The span whose count overlaps this one's: the nearest ancestor that has a report or has not arrived yet, or the
   * earlier model call that this one's running total includes.
   */
  above: z.string(),
  isModel: z.boolean(),
  /** The library that wrote it. */
  scope: z.string(),
  startMs: z.number(),
  endMs: z.number(),
});
type Report = z.output<typeof report>;

export const usage = z.object({ reports: z.array(report), older: tokens.optional() });
type Usage = z.output<typeof usage>;

/** A token count. It may be text, since Micrometer, and so Spring AI, writes every number that way. */
function countAt({ attributes }: Span, key: string, formerKey: string): number | undefined {
  const count = asPlainText(attributes.get(key) ?? attributes.get(formerKey));
  return count !== undefined && /^\d{1,15}$/.test(count) ? Number(count) : undefined;
}

export function noteUsage(known: Usage, spans: readonly Span[]): void {
  const reports = new Map(known.reports.map((each) => [each.id, each]));
  const included = runningTotals(spans);
  descend<Span, string>(
    spans,
    (span) => span.spanId,
    logicalParentId,
    (span, above = logicalParentId(span)) => {
      const input = countAt(span, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens");
      const output = countAt(span, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens");
      if (input === undefined && output === undefined) return above;
      const { spanId: id, scope, startTimeUnixNano: start, endTimeUnixNano: end } = span;
      reports.set(id, {
        id,
        above: included.get(id) ?? above,
        isModel: isModelSpan(span),
        scope: scope.name.slice(0, 64),
        input: input ?? 0,
        output: output ?? 0,
        startMs: toMs(start),
        endMs: toMs(end),
      });
      return id;
    },
  );
  known.reports = [...reports.values()].sort((a, b) => a.startMs - b.startMs);
  if (known.reports.length <= MAX_REPORTS) return;
  const counted = new Set(countedOnce(known.reports));
  const dropped = keepNewest(known.reports, MAX_REPORTS).filter((each) => counted.has(each));
  known.older = sum(dropped, known.older);
}

/**
 * The reports to add up. Agents repeat the sum of the calls beneath them, and two libraries may each record one call.
 */
function countedOnce(reports: readonly Report[]): Report[] {
  const ofModels = reports.filter(({ isModel }) => isModel);
  const candidates = ofModels.length > 0 ? ofModels : reports;
  const wrappers = new Set(candidates.map(({ above }) => above));
  const latest = new Map<string, Report>();
  return candidates.filter((each) => {
    if (wrappers.has(each.id)) return false;
    const counts = `${each.input} ${each.output}`;
    const twin = latest.get(counts);
    if (twin && twin.scope !== each.scope && each.startMs < twin.endMs) return false;
    latest.set(counts, each);
    return true;
  });
}

const sum = (all: readonly Tokens[], start: Tokens = { input: 0, output: 0 }): Tokens =>
  all.reduce((total, { input, output }) => ({ input: total.input + input, output: total.output + output }), start);

/** The run's tokens, with each model call counted once. Undefined where no span has a count. */
export const tokensOf = ({ reports, older }: Usage): Tokens | undefined =>
  reports.length > 0 ? sum(countedOnce(reports), older) : undefined;
