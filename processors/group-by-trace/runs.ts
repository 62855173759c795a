// Puts together runs that do not come as one trace: sorts a session's spans by prompt, and gives each run a root.
import { z } from "zod";
import { stringAt } from "../../src/base/model/common.ts";
import { newSpan, RUN_ID, SpanKind, toMs, type Span } from "../../src/base/model/span.ts";
import { keepNewest, type MemorySlot } from "../../src/base/model/trace-memory.ts";
import { bySpanStart } from "../../src/base/model/trace.ts";
import { groupBy } from "../../src/base/util/group-by.ts";
import { CODING_AGENT_RECORD } from "../../src/calls/dialects/aliases.ts";
import {
  derivedSpanId,
  derivedTraceId,
  isLoggedEvidence,
  logKindOf,
  mayLackRoot,
  sessionOf,
} from "../../src/sdk/attributes/log-calls.ts";
import type { LeavingSpans, RunPart } from "../../src/sdk/components/processor.ts";
import { mergeInto, mergeCalls, MERGED, mergeEvidence } from "./merge.ts";

const MAX_RUNS = 64;

const runSchema = z.object({
  id: z.string(),
  startMs: z.number(),
  /** It is `logged` if a log record gave the prompt. Otherwise it is a hash of the name that the spans give the prompt. */
  prompt: z.string().optional(),
  /**
   * Where the root comes from: `sender` if the trace has the sender's own spans and will get its root too, `made` once
   * we have made one.
   */
  root: z.enum(["sender", "made"]).optional(),
});
type KnownRun = z.infer<typeof runSchema>;

/** The runs under one held key, in start order. */
const RUNS: MemorySlot<KnownRun[]> = { name: "runs", version: 1, schema: z.array(runSchema), create: () => [] };

const LOGGED = "logged";

const startOf = (span: Span): number => toMs(span.startTimeUnixNano);

/**
 * A hash of the name that a root span gives its prompt. It includes the process id, since a session's later process may
 * use the same name again.
 */
function promptNamedBy({ parentSpanId, attributes, resource }: Span): string | undefined {
  const name = parentSpanId === "" && stringAt(attributes, "gen_ai.prompt.name");
  return name ? derivedSpanId(name, resource.attributes.get("process.pid")) : undefined;
}

/** Adds the runs that start among these spans, which are in start order. */
function addRuns(runs: KnownRun[], spans: readonly Span[], key: string): void {
  const start = (span: Span, prompt?: string): void => {
    const startMs = startOf(span);
    const index = runs.findLastIndex((run) => run.startMs <= startMs) + 1;
    const next = runs[index];
    if (runs[index - 1]?.startMs === startMs) return;
    // The run's first spans were released before the record of its prompt came, so that run is moved back to start
    // here.
    if (prompt === LOGGED && next && next.prompt !== LOGGED) Object.assign(next, { startMs, prompt });
    else runs.splice(index, 0, { id: derivedTraceId(key, startMs), startMs, prompt });
  };
  for (const span of spans) if (logKindOf(span) === "prompt") start(span, LOGGED);
  const known = new Set(runs.map(({ prompt }) => prompt));
  for (const span of known.has(LOGGED) ? [] : spans) {
    const prompt = promptNamedBy(span);
    if (prompt === undefined || known.has(prompt)) continue;
    known.add(prompt);
    start(span, prompt);
  }
  const [first] = spans;
  if (first && startOf(first) < (runs[0]?.startMs ?? Infinity)) start(first);
}

/**
 * Makes a root span for a run. Its status stays unset, because a run that seems to have died may yet go on, and an
 * exported status cannot be revised.
 */
function rootOf({ id, startMs }: KnownRun, spans: readonly Span[]): Span {
  const { resource, scope, attributes } = spans[0]!;
  const sessionId = attributes.get("gen_ai.conversation.id");
  const root: Span = {
    ...newSpan(resource, scope),
    traceId: id,
    spanId: derivedSpanId(id),
    name: "invoke_agent",
    kind: SpanKind.internal,
    startTimeUnixNano: BigInt(Math.floor(startMs * 1000)) * 1000n,
    endTimeUnixNano: spans.reduce((last, { endTimeUnixNano: end }) => (end > last ? end : last), 0n),
    attributes: new Map([["gen_ai.operation.name", "invoke_agent"]]),
  };
  if (sessionId !== undefined) root.attributes.set("gen_ai.conversation.id", sessionId);
  return root;
}

/**
 * Makes the spans that came from log records children of the run's root. If the sender gives no root, one is made with
 * the last part.
 */
function partOf(run: KnownRun, members: Span[], isLastPart: boolean): RunPart {
  let spans = members;
  const isPrompt = (span: Span): boolean => logKindOf(span) === "prompt";
  if (run.root === "sender") {
    spans = spans.filter((span) => !isPrompt(span));
  } else {
    for (const span of spans) {
      if (logKindOf(span) && !isLoggedEvidence(span))
        Object.assign(span, { traceId: run.id, parentSpanId: derivedSpanId(run.id) });
    }
    if (isLastPart && !run.root) {
      run.root = "made";
      const root = rootOf(run, spans);
      const prompt = spans.find(isPrompt);
      if (prompt) mergeInto(root, prompt);
      spans = [root, ...spans.filter((span) => span !== prompt)];
    }
  }
  for (const { attributes } of spans) attributes.set(RUN_ID, run.id);
  return { runId: run.id, spans, isLastPart };
}

/** Whether an earlier collector has already assigned the span to a run. */
const isJoined = (span: Span): boolean => span.attributes.has(RUN_ID);

/** A coding agent logs the calls that it traces, and those records may come after the spans have left. */
const mayHaveRecords = (span: Span): boolean => mayLackRoot(span) || CODING_AGENT_RECORD.test(span.name);

export function runsOf({ key, leaving, staying, memory, isKnown }: LeavingSpans): RunPart[] {
  const hasOwnSpans = [...leaving, ...staying].some((span) => !logKindOf(span));
  let spans = leaving.some(isLoggedEvidence) ? mergeEvidence(leaving, isKnown || hasOwnSpans) : leaving;
  if (spans.length === 0) return [];
  if (spans.every(isJoined) || !(spans.some(mayHaveRecords) || memory.has(RUNS))) {
    return [{ runId: key, spans, isLastPart: staying.length === 0 }];
  }

  const isSession = spans.some(sessionOf);
  spans = mergeCalls(spans.toSorted(bySpanStart), memory.open(MERGED));
  if (spans.length === 0) return [];
  const runs = memory.open(RUNS);
  if (isSession) {
    addRuns(runs, spans, key);
  } else {
    // A known trace with no remembered run had earlier parts that needed no joining, so those were the sender's own
    // spans.
    const isSenders = hasOwnSpans || (isKnown && runs.length === 0);
    const run = (runs[0] ??= { id: key, startMs: startOf(spans[0]!) });
    if (isSenders) run.root ??= "sender";
  }
  const runOf = (span: Span): KnownRun => runs.findLast(({ startMs }) => startMs <= startOf(span)) ?? runs[0]!;
  const nextPromptMs = Math.min(...staying.filter((span) => isSession && logKindOf(span) === "prompt").map(startOf));
  const unfinished = new Set(staying.filter((span) => startOf(span) < nextPromptMs).map(runOf));
  const parts = Array.from(groupBy(spans, runOf), ([run, members]) => partOf(run, members, !unfinished.has(run)));
  keepNewest(runs, MAX_RUNS);
  return parts;
}
