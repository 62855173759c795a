import { numberAt, type Attributes } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import type { AttributeSpec, Shape } from "../../sdk/attributes/attribute-spec.ts";
import { RUN_FINDINGS } from "../../sdk/attributes/findings.ts";
import { RUN_VERDICTS } from "../../sdk/attributes/run.ts";
import { COUNTS } from "./counts.ts";
import { CAUSE_BASES } from "./first-cause.ts";
import { PROTOCOL_FACTS } from "./protocol.ts";

export const RUN_PREFIX = "spanward.run.";
export const runKey = (name: string): string => RUN_PREFIX + name;
export const REVISION = runKey("revision");
/** The name of the span that carries a summary when the root cannot. */
export const RUN_SPAN = "spanward.run";

const spec = (name: string, shape: Shape, description: string, list?: true): AttributeSpec => ({
  key: runKey(name),
  shape,
  description,
  ...(list && { list }),
});

export const RUN_ATTRIBUTES: readonly AttributeSpec[] = [
  spec("verdict", RUN_VERDICTS, "The first of these that applies to the run."),
  RUN_FINDINGS,
  spec("revision", "int", "Counts a run's summaries from 1. The highest replaces the others."),
  spec("root_seen", "boolean", "False while the root span has not arrived, so the run may not be over."),
  spec("memory_lost", "boolean", "Earlier parts of the trace were forgotten, and the summary leaves them out."),
  spec(
    "first_cause_span_id",
    "span_id",
    "The call to look at first, in a run that failed, was blocked or degraded, or has a finding.",
  ),
  spec("first_cause_tool", "name", "That call's tool."),
  spec("first_cause_basis", CAUSE_BASES, "Why that call was named."),
  spec(
    "first_cause_confidence",
    ["high", "low"],
    "`low` where it rests on a guess, or on nothing but the path of a value.",
  ),
  spec("first_cause_chain", "span_id", "The calls from the first cause to the one that failed or was blocked.", true),
  ...Object.entries(COUNTS).map(([name, [, description]]) => spec(name, "int", description)),
  spec("input_tokens", "int", "The tokens sent to models, with each model call counted once."),
  spec("output_tokens", "int", "The tokens that they produced."),
  ...Object.entries(PROTOCOL_FACTS).map(([name, description]) => spec(name, "name", description, true)),
  spec("tool_schemas_hash", "hash", "SHA-256 over the names and schemas of all the tools that the trace shows."),
];

/** The attributes of the span that holds one trace's newest summary. */
export function latestSummary(spans: Iterable<Span>): Attributes | undefined {
  let latest: Attributes | undefined;
  for (const { attributes } of spans) {
    const revision = numberAt(attributes, REVISION);
    if (revision !== undefined && revision >= ((latest && numberAt(latest, REVISION)) ?? 0)) latest = attributes;
  }
  return latest;
}
