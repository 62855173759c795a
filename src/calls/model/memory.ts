import { stringifyJson, type Json } from "../../base/json/json.ts";
import type { TraceMemory } from "../../base/model/trace-memory.ts";
import type { RememberedDefinitions } from "./catalog.ts";
import type { Exchange } from "./exchanges.ts";
import type { Facts, Node } from "./facts.ts";
import { packExchange, packFacts, type ExchangeRow, type FactsRow } from "./packing.ts";

const MAX_SPANS = 2048;
const MAX_EXCHANGES = 1024;
const MAX_SPAN_BYTES = 1024 * 1024;
const MAX_DEFINITION_BYTES = 128 * 1024;

/** What earlier parts of a trace showed of its calls. It holds no arguments, results or messages. */
export interface CallMemory {
  spans: FactsRow[];
  exchanges: ExchangeRow[];
  /** `RememberedDefinitions` as JSON text, since a schema may hold an integer that `JSON.stringify` refuses. */
  definitions: string | undefined;
  hasSeenRoot: boolean;
  /** Spans that started up to this time were let go to make room. */
  forgottenUntilMs: number | undefined;
}

export const callMemory = (memory: TraceMemory): CallMemory =>
  memory.slot<CallMemory>("calls", () => ({
    spans: [],
    exchanges: [],
    definitions: undefined,
    hasSeenRoot: false,
    forgottenUntilMs: undefined,
  }));

/** A rough size. Only hints and evaluations can make the facts of a span large. */
const bytesOf = (facts: Facts): number =>
  facts.hints || facts.evaluations ? JSON.stringify(facts).length : MAX_SPAN_BYTES / MAX_SPANS;

/** Keeps the newest of each. Both lists are oldest first. */
export function remember(memory: CallMemory, nodes: readonly Node[], exchanges: readonly Exchange[]): void {
  let bytes = 0;
  const lastTooMany = nodes.findLastIndex(
    ({ facts }) => (bytes += Math.max(bytesOf(facts), MAX_SPAN_BYTES / MAX_SPANS)) > MAX_SPAN_BYTES,
  );
  const forget = (untilMs: number | undefined): void => {
    if (untilMs !== undefined) memory.forgottenUntilMs = Math.max(memory.forgottenUntilMs ?? untilMs, untilMs);
  };
  if (lastTooMany !== -1) forget(nodes[lastTooMany]?.facts.startMs);
  const lastExchange = exchanges.at(-MAX_EXCHANGES - 1)?.facts;
  forget(lastExchange?.answeredMs ?? lastExchange?.proposedMs);
  memory.spans = nodes.slice(lastTooMany + 1).map(({ facts }) => packFacts(facts));
  memory.exchanges = exchanges.slice(-MAX_EXCHANGES).map(({ facts }) => packExchange(facts));
}

export function rememberDefinitions(memory: CallMemory, definitions: RememberedDefinitions): void {
  let bytes = 0;
  const texts = definitions.map((definition) => stringifyJson(definition as Json));
  memory.definitions = `[${texts.filter((text) => (bytes += text.length) <= MAX_DEFINITION_BYTES).join(",")}]`;
}
