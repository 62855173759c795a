import { hash as digestWith } from "node:crypto";
import { stringifyJson, valueToJson } from "../../src/base/json/json.ts";
import { newScope, type Attributes, type Value } from "../../src/base/model/common.ts";
import { safeName } from "../../src/base/model/names.ts";
import { newSpan, SpanKind, type Span } from "../../src/base/model/span.ts";
import type { Trace } from "../../src/base/model/trace.ts";
import { VERSION } from "../../src/base/util/package.ts";
import { COUNTS, type Counts } from "../../src/judge/runs/counts.ts";
import { factValues, PROTOCOL_FACTS, type Fact } from "../../src/judge/runs/protocol.ts";
import { findingsOf, isOverfull, verdictOf, type Run } from "../../src/judge/runs/run.ts";
import { REVISION, RUN_ATTRIBUTES, RUN_SPAN, runKey } from "../../src/judge/runs/summary.ts";
import { asksForReview } from "../../src/sdk/attributes/findings.ts";
import { causeWith } from "./findings.ts";
import type { RunMemory } from "./memory.ts";

const VERDICT = runKey("verdict");
const COUNT_KEYS = (Object.keys(COUNTS) as (keyof Counts)[]).map((name) => ({ name, key: runKey(name) }));
const FACTS = Object.keys(PROTOCOL_FACTS) as Fact[];

type Hash = (text: string) => string;

/** A file may be processed twice, and a sender may write anything. Only the summary made now may stand. */
export function removeSummaries({ spans }: Trace): void {
  for (const { attributes } of spans) {
    if (attributes.has(REVISION) || attributes.has(VERDICT))
      for (const { key } of RUN_ATTRIBUTES) attributes.delete(key);
  }
}

/** Most runs are summed up once, so a summary's digest is worked out only when a later part comes to change the run. */
export function notePublished(memory: RunMemory, run: Run, hash: Hash): void {
  if (memory.published) memory.published.digest ??= digestOf(writeSummary(new Map(), memory, run, hash), hash);
}

const digestOf = (summary: Attributes, hash: Hash): string => hash(stringifyJson(valueToJson(summary)));

/** Puts the summary on the root. Without the root, a span is added for it, once the summary says something new. */
export function publishSummary(trace: Trace, memory: RunMemory, run: Run, hash: Hash): void {
  const root = trace.spans.find((span) => span.spanId === memory.root?.spanId);
  if (!root && (!trace.isLastPart || run.steps.length === 0)) return;
  if (root && !memory.published && !isOverfull(run)) {
    memory.published = { revision: 1 };
    writeSummary(root.attributes, memory, run, hash).set(REVISION, 1n);
    return;
  }

  const summary = writeSummary(new Map(), memory, run, hash);
  const digest = digestOf(summary, hash);
  const isNew = digest !== memory.published?.digest;
  const revision = (memory.published?.revision ?? 0) + Number(isNew);
  memory.published = { revision, digest };

  const carrier =
    root ?? (isNew ? appendRunSpan(trace, memory, hash(`${trace.traceId} ${revision} ${digest}`)) : undefined);
  if (!carrier) return;
  for (const [key, value] of summary) carrier.attributes.set(key, value);
  carrier.attributes.set(REVISION, BigInt(revision));
}

const schemasHashes = new WeakMap<readonly string[], string>();

function hashOfSchemas(schemas: readonly string[]): string {
  let hash = schemasHashes.get(schemas);
  if (hash === undefined) schemasHashes.set(schemas, (hash = digestWith("sha256", schemas.join("\n"))));
  return hash;
}

function writeSummary(summary: Attributes, memory: RunMemory, run: Run, hash: Hash): Attributes {
  const { root, protocol, schemas, memoryLost, stageFailed, findings = [] } = memory;
  const set = (name: string, value: Value): void => void summary.set(runKey(name), value);
  const { counts, causeOfFailure, causeOfBlock } = findingsOf(run);

  // Some frameworks pause for approval by throwing.
  const isPaused = run.steps.some(({ ending, history }) => ending === "waiting" && !history.takenUp);
  const evidenceLost = memoryLost === true || stageFailed === true;
  const hasFinding = findings.some(({ name }) => asksForReview(name));
  set("verdict", verdictOf(counts, { endedInError: root?.inError === true && !isPaused, evidenceLost, hasFinding }));
  if (findings.length > 0)
    set(
      "findings",
      findings.map(({ name }) => name),
    );
  set("root_seen", root !== undefined);
  if (memoryLost) set("memory_lost", true);

  const cause = causeWith(findings, causeOfFailure ?? causeOfBlock);
  if (cause) {
    set("first_cause_span_id", cause.spanId);
    set("first_cause_tool", safeName(cause.tool, hash));
    set("first_cause_basis", cause.basis);
    set("first_cause_confidence", evidenceLost ? "low" : cause.confidence);
    set("first_cause_chain", [...cause.chain]);
  }
  for (const { name, key } of COUNT_KEYS) summary.set(key, counts[name] === 0 ? 0n : BigInt(counts[name]));
  for (const fact of FACTS) if (protocol[fact]) set(fact, factValues(protocol, fact));
  if (schemas.length > 0) set("tool_schemas_hash", hashOfSchemas(schemas));
  return summary;
}

function appendRunSpan({ traceId, spans }: Trace, { root }: RunMemory, spanId: string): Span | undefined {
  const [first] = spans;
  if (!first) return undefined;
  const endedAt = spans.reduce((latest, { endTimeUnixNano: end }) => (end > latest ? end : latest), 0n);
  const span: Span = {
    ...newSpan(first.resource, newScope("spanward", VERSION)),
    traceId,
    spanId,
    // It must never look like a root, or it would end the wait of a collector further on.
    parentSpanId: root?.spanId ?? first.parentSpanId,
    flags: first.flags,
    name: RUN_SPAN,
    kind: SpanKind.internal,
    startTimeUnixNano: endedAt,
    endTimeUnixNano: endedAt,
  };
  spans.push(span);
  return span;
}
