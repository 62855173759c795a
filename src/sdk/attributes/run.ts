import { numberAt, type Attributes } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { specsUnder, type AttributeSpec } from "./attribute-spec.ts";
import { RUN_FINDINGS } from "./findings.ts";

/** In the order in which they are tested. */
export const RUN_VERDICTS = ["failed", "blocked", "review", "degraded", "unobserved", "clear"] as const;
export type RunVerdict = (typeof RUN_VERDICTS)[number];

export const CAUSE_BASES = [
  "doubtful_source",
  "value_origin",
  "own_failure",
  "untrusted_text",
  "secret_origin",
  "loop_start",
] as const;

/** Each is `spanward.run.<name>`, a number of the run's calls. */
export const COUNTS = {
  calls: "Tool calls, with each attempt counted.",
  failed_calls: "Calls that failed and were not tried again with a better ending.",
  failed_writes: "Of those, the calls that were to change something. They fail the run.",
  degraded_calls: "Of those, the other faults. They leave the run `degraded`.",
  recovered_calls: "Calls that failed and that a later attempt made good.",
  blocked_calls: "Calls at tier `block`.",
  review_calls: "Calls at tier `review`, with an uncertain outcome, or retried when they should not be.",
  unobserved_calls: "Calls that could not be judged, or that never finished.",
  protocol_errors: "Calls answered with a JSON-RPC error.",
  tool_errors: "Calls answered with `isError`.",
  retries: "Calls that were a second or later attempt.",
  repeats: "Calls with the same tool and arguments as an earlier one.",
  retry_violations: "Retries that should not have been made.",
};
export type Counts = Record<keyof typeof COUNTS, number>;

/** Each is `spanward.run.<name>`, a sorted list: one run may use several servers, and they need not agree. */
export const PROTOCOL_FACTS = {
  protocol_version: "The MCP revisions in use.",
  clients: "The MCP clients as `name/version`, or else the services that made MCP calls. Self-reported.",
  servers: "The servers as `name/version`, or by name alone. Self-reported.",
  client_capabilities: "The capabilities that the clients declared, where the trace shows them.",
  server_capabilities: "The capabilities that the servers declared, where the trace shows them.",
};

export const RUN_PREFIX = "spanward.run.";
export const runKey = memoizeByName((name) => RUN_PREFIX + name);
export const REVISION = runKey("revision");
/** The name of the span that carries a summary when the root cannot. */
export const RUN_SPAN = "spanward.run";

const spec = specsUnder(RUN_PREFIX);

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
  spec("first_cause_chain", "span_id", "The calls from the first cause to the one that failed or was blocked.", "list"),
  ...Object.entries(COUNTS).map(([name, description]) => spec(name, "int", description)),
  spec("input_tokens", "int", "The tokens sent to models, with each model call counted once."),
  spec("output_tokens", "int", "The tokens that they produced."),
  ...Object.entries(PROTOCOL_FACTS).map(([name, description]) => spec(name, "name", description, "list")),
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
