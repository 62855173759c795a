import { hash as digestWith } from "node:crypto";
import { stringifyJson, valueToJson } from "../../src/base/json/json.ts";
import { newScope, type Attributes, type Value } from "../../src/base/model/common.ts";
import { safeName } from "../../src/base/model/names.ts";
import { newSpan, SpanKind, type Span } from "../../src/base/model/span.ts";
import type { Trace } from "../../src/base/model/trace.ts";
import { VERSION } from "../../src/base/util/package.ts";
import { factValues, type ProtocolFact } from "./protocol.ts";
import { judgeRun, MAX_STEPS } from "../../src/judge/runs/run.ts";
import { PROTOCOL_FACTS, REVISION, RUN_ATTRIBUTES, RUN_SPAN, runKey } from "../../src/sdk/attributes/run.ts";
import { asksForReview } from "../../src/sdk/attributes/findings.ts";
import { causeWith } from "./findings.ts";
import type { RunMemory } from "./memory.ts";
import { tokensOf } from "./tokens.ts";
import { endedInModelError, hasFailedTurn } from "./run-errors.ts";

const SUMMARY_KEYS = new Set(RUN_ATTRIBUTES.map(({ key }) => key));
const FACTS = Object.keys(PROTOCOL_FACTS) as ProtocolFact[];

type Hash = (text: string) => string;

/**
 * Removes the summaries that the spans came with, since a file may be processed twice and a sender may write anything.
 */
export function removeSummaries({ spans }: Trace): void {
  for (const { attributes } of spans) {
    for (const key of attributes.keys()) if (SUMMARY_KEYS.has(key)) attributes.delete(key);
  }
}

function endedInError({ root, steps, troubles }: RunMemory): boolean {
  // Some frameworks pause for approval by throwing.
  const isPaused = steps.some(({ ending, history }) => ending === "waiting" && !history.takenUp);
  return (root?.inError === true && !isPaused) || endedInModelError(troubles, steps);
}

/** A run that used no tool gets a verdict only if it should have used one, or if it failed. */
const deservesVerdict = (memory: RunMemory): boolean =>
  memory.steps.length > 0 ||
  memory.published !== undefined ||
  !!memory.askedForTools ||
  (!!memory.troubles.isAgentRun && (endedInError(memory) || hasFailedTurn(memory.troubles, [])));

function writeTokens(summary: Attributes, { usage }: RunMemory): void {
  const tokens = tokensOf(usage);
  if (tokens)
    summary.set(runKey("input_tokens"), BigInt(tokens.input)).set(runKey("output_tokens"), BigInt(tokens.output));
}

function writeFindings(summary: Attributes, { findings = [] }: RunMemory): void {
  const names = findings.map(({ name }) => name);
  if (names.length > 0) summary.set(runKey("findings"), names);
}

/** Writes the tokens, and any exposed secret, of a run that gets no verdict. */
function writeWithoutVerdict({ attributes }: Span, memory: RunMemory): void {
  writeTokens(attributes, memory);
  if (memory.troubles.isAgentRun) writeFindings(attributes, memory);
}

/** A digest is stored, and goes into the id of an added span, so its form must not change. */
const digestOf = (summary: Attributes, hash: Hash): string => hash(stringifyJson(valueToJson(summary)));

/** Most runs are summed up once, so the first summary gets its digest only when a later part is about to change it. */
export function digestLastSummary(memory: RunMemory, hash: Hash): void {
  if (memory.published) memory.published.digest ??= digestOf(writeSummary(new Map(), memory, hash), hash);
}

/** Puts the summary on the root. Without the root, a span is added for it, once the summary says something new. */
export function publishSummary(trace: Trace, memory: RunMemory, hash: Hash): void {
  const root = trace.spans.find((span) => span.spanId === memory.root?.spanId);
  if (!deservesVerdict(memory)) return root && writeWithoutVerdict(root, memory);
  // With no root and no call, a model that asked for tools may yet get them.
  const isTooEarly = memory.steps.length === 0 && !memory.published && !endedInError(memory);
  if (!root && (!trace.isLastPart || isTooEarly)) return;
  if (root && !memory.published && memory.steps.length <= MAX_STEPS) {
    memory.published = { revision: 1 };
    writeSummary(root.attributes, memory, hash).set(REVISION, 1n);
    return;
  }

  const summary = writeSummary(new Map(), memory, hash);
  const digest = digestOf(summary, hash);
  const isNew = digest !== memory.published?.digest;
  const revision = (memory.published?.revision ?? 0) + Number(isNew);
  memory.published = { revision, digest };

  const carrier =
    root ?? (isNew ? appendRunSpan(trace, memory, hash(`${trace.traceId} ${revision} ${digest}`)) : undefined);
  for (const [key, value] of summary.set(REVISION, BigInt(revision))) carrier?.attributes.set(key, value);
}

function writeSummary(summary: Attributes, memory: RunMemory, hash: Hash): Attributes {
  const { root, protocol, schemas, memoryLost, stageFailed, findings = [] } = memory;
  const set = (name: string, value: Value): void => void summary.set(runKey(name), value);
  const evidenceLost = memoryLost === true || stageFailed === true;
  const {
    verdict,
    counts,
    cause: ofCalls,
  } = judgeRun(memory, {
    endedInError: endedInError(memory),
    hasFailedTurn: hasFailedTurn(memory.troubles, memory.steps),
    hasFinding: findings.some(({ name }) => asksForReview(name)),
    evidenceLost,
  });
  set("verdict", verdict);
  writeFindings(summary, memory);
  set("root_seen", root !== undefined);
  if (memoryLost) set("memory_lost", true);

  const cause = causeWith(findings, ofCalls);
  if (cause) {
    set("first_cause_span_id", cause.spanId);
    set("first_cause_tool", safeName(cause.tool, hash));
    set("first_cause_basis", cause.basis);
    set("first_cause_confidence", evidenceLost ? "low" : cause.confidence);
    set("first_cause_chain", [...cause.chain]);
  }
  for (const [name, count] of Object.entries(counts)) set(name, BigInt(count));
  writeTokens(summary, memory);
  for (const fact of FACTS) if (protocol[fact]) set(fact, factValues(protocol, fact));
  if (schemas.length > 0) set("tool_schemas_hash", digestWith("sha256", schemas.join("\n")));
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
