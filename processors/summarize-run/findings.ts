import { z } from "zod";
import type { Value } from "../../src/base/model/common.ts";
import { safeName } from "../../src/base/model/names.ts";
import type { Trace } from "../../src/base/model/trace.ts";
import { isScrubbed } from "../../src/base/text/secret-marker.ts";
import { callsOf } from "../../src/calls/model/calls-of.ts";
import { findingsOfCalls, hadSecret } from "../../src/judge/findings/findings-of.ts";
import { originalSpanId } from "../../src/judge/flow/flows-of.ts";
import type { FlowOptions } from "../../src/judge/flow/run-values.ts";
import type { FirstCause } from "../../src/judge/runs/first-cause.ts";
import { recordVerdict } from "../../src/sdk/attributes/call-verdict.ts";
import { FINDINGS, type Finding } from "../../src/sdk/attributes/findings.ts";

/** The first finding of each name, in the order of `FINDINGS`, with the calls from its source to itself. */
export const runFindings = z.array(
  z.object({ name: z.enum(FINDINGS), sourceTool: z.string().optional(), chain: z.array(z.string()) }),
);
export type RunFindings = z.output<typeof runFindings>;

const BASES: Partial<Record<Finding, FirstCause["basis"]>> = {
  untrusted_destination: "untrusted_text",
  secret_sent: "secret_origin",
  loop: "loop_start",
};

/** Writes each call's findings, and returns those of the run so far. */
export function recordFindings(trace: Trace, options: FlowOptions, earlier: RunFindings = []): RunFindings {
  const all = [...earlier];
  const byCall = findingsOfCalls(trace, options);
  for (const call of callsOf(trace, options.tools)) {
    const findings = byCall.get(call.id) ?? [];
    const { source, sourceField: field, argument } = findings[0] ?? {};
    const findingSource = source && {
      spanId: source.spanId,
      tool: safeName(source.tool, options.hash),
      field,
      argument,
    };
    recordVerdict(call, { findings: findings.map(({ name }) => name), findingSource });
    for (const { name, source } of findings) {
      all.push({ name, sourceTool: source?.tool, chain: source ? [source.spanId, originalSpanId(call)] : [] });
    }
  }
  if (showsSecret(trace)) all.push({ name: "secret_exposed", chain: [] });
  return FINDINGS.map((name) => all.find((finding) => finding.name === name)).filter((first) => first !== undefined);
}

const holdsMarker = (value: Value): boolean => (Array.isArray(value) ? value.some(isScrubbed) : isScrubbed(value));

function showsSecret({ spans }: Trace): boolean {
  const resources = [...new Set(spans.map(({ resource }) => resource))];
  return spans.some(hadSecret) || resources.some(({ attributes }) => [...attributes.values()].some(holdsMarker));
}

/** The run's first cause. A hijack or a leak comes before a failed call, and a loop after it. */
export function causeWith(findings: RunFindings, other: FirstCause | undefined): FirstCause | undefined {
  const [first] = findings;
  const basis = first && BASES[first.name];
  if (!basis || (other && first.name === "loop")) return other;
  return { spanId: first.chain[0]!, tool: first.sourceTool!, basis, confidence: "low", chain: first.chain };
}
