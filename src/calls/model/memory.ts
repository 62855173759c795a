import { z } from "zod";
import { isJsonObject } from "../../base/json/json.ts";
import { asList, asRecord, fromRow } from "../../base/json/rows.ts";
import { keepNewest, type MemorySlot } from "../../base/model/trace-memory.ts";
import type { Exchange, ExchangeFacts } from "./exchanges.ts";
import type { SpanFacts, SpanNode } from "./facts.ts";

const MAX_SPANS = 2048;
const MAX_EXCHANGES = 1024;
const MAX_SPAN_BYTES = 1024 * 1024;

const schema = z.object({
  spans: z.array(z.custom<SpanFacts>(isJsonObject)),
  exchanges: z.array(z.custom<ExchangeFacts>(isJsonObject)),
  /** From `Catalog.toText`. It is text, since a schema may hold an integer that `JSON.stringify` refuses. */
  definitions: z.string().optional(),
  hasSeenRoot: z.boolean(),
  /** Spans that started up to this time were dropped to make room. */
  forgottenUntilMs: z.number().optional(),
});

export type CallMemory = z.output<typeof schema>;

/** What earlier parts of a trace showed of its calls. It holds no arguments, results or messages. */
export const CALL_MEMORY: MemorySlot<CallMemory> = {
  name: "calls",
  version: 2,
  schema,
  create: () => ({ spans: [], exchanges: [], hasSeenRoot: false }),
  migrate(stored) {
    const { spans, exchanges, ...rest } = asRecord(stored);
    return { ...rest, spans: asList(spans).map(factsFromRow), exchanges: asList(exchanges).map(exchangeFromRow) };
  },
};

const evidenceFromRow = (row: unknown): unknown[] | undefined =>
  row === undefined ? undefined : asList(row).map((item) => (typeof item === "string" ? { cause: item } : item));

function factsFromRow(row: unknown): object {
  const { evidence, tool, judgement, rest, ...facts } = fromRow(
    "id parentId startMs endMs service evidence tool judgement rest",
    row,
  );
  const toolFacts = fromRow("role hasResult name callId address server gate", tool);
  const { id } = facts;
  return {
    ...facts,
    ...asRecord(rest),
    evidence: evidenceFromRow(evidence),
    tool: tool && { ...toolFacts, hasResult: toolFacts.hasResult === 1 },
    judgement:
      typeof judgement === "string" ? { callId: id, spanId: id, firstSpanId: id, basis: judgement } : judgement,
  };
}

function exchangeFromRow(row: unknown): object {
  const facts = fromRow("key id name proposedMs answeredMs joinedTo isOffered evidence judgement awaitsApproval", row);
  return { ...facts, evidence: evidenceFromRow(facts.evidence) };
}

/** How many of the newest spans fit. Only hints and evaluations can make the facts of a span large. */
function roomFor(spans: readonly SpanFacts[]): number {
  let bytes = 0;
  const sizeOf = (facts: SpanFacts): number => (facts.hints || facts.evaluations ? JSON.stringify(facts).length : 0);
  const lastTooMany = spans.findLastIndex((facts) => (bytes += sizeOf(facts)) > MAX_SPAN_BYTES);
  return Math.min(MAX_SPANS, spans.length - 1 - lastTooMany);
}

/** Keeps the facts of the newest spans and exchanges. Both lists are oldest first. */
export function remember(memory: CallMemory, nodes: readonly SpanNode[], exchanges: readonly Exchange[]): void {
  memory.spans = nodes.map(({ facts }) => facts);
  memory.exchanges = exchanges.map(({ facts }) => facts);
  const span = keepNewest(memory.spans, roomFor(memory.spans)).at(-1);
  const exchange = keepNewest(memory.exchanges, MAX_EXCHANGES).at(-1);
  for (const ms of [span?.startMs, exchange?.answeredMs ?? exchange?.proposedMs]) {
    if (ms !== undefined) memory.forgottenUntilMs = Math.max(memory.forgottenUntilMs ?? ms, ms);
  }
}
