// Builds the tool calls of a trace: it groups spans, reads the conversation, joins the two, and places each verdict.
import type { Json } from "../../base/json/json.ts";
import { isRoot } from "../../base/model/span.ts";
import type { Trace } from "../../base/model/trace.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import type { ToolDefinition } from "../dialects/definitions.ts";
import type { TracedCall } from "./call.ts";
import { Catalog } from "./catalog.ts";
import { Conversation, type UserText } from "./conversation.ts";
import { draftOfExchange, draftOfGroup } from "./drafts.ts";
import { Exchanges } from "./exchanges.ts";
import { nodeOf, type SpanFacts, type SpanNode } from "./facts.ts";
import { byStart, groupCalls } from "./groups.ts";
import { findInventedIds } from "./invented-ids.ts";
import { joinExchanges } from "./join.ts";
import { CALL_MEMORY, remember } from "./memory.ts";
import { perTrace } from "./per-trace.ts";
import { Placer } from "./placement.ts";
import { spanlessCalls } from "./spanless.ts";

interface ParsedTrace {
  readonly calls: readonly TracedCall[];
  readonly userTexts: readonly UserText[];
  readonly instructions: ReadonlySet<Json>;
  readonly catalog: Catalog;
}

const parsed = perTrace(parseTrace);

/** The logical calls that get a verdict in this part of the trace, in start order. `tools` says how results are read. */
export const callsOf = (trace: Trace, tools: ToolContracts): readonly TracedCall[] => parsed(trace, tools).calls;

/** Each distinct thing that the user said, as far as this part of the trace shows. No tool result is among them. */
export const userTextsOf = (trace: Trace, tools: ToolContracts): readonly UserText[] => parsed(trace, tools).userTexts;

/** The system prompts that this part of the trace shows. */
export const instructionsOf = (trace: Trace, tools: ToolContracts): ReadonlySet<Json> =>
  parsed(trace, tools).instructions;

/** The latest definition of every tool that was offered or listed in the trace, by name. */
export const definitionsOf = (trace: Trace, tools: ToolContracts): ReadonlyMap<string, ToolDefinition> =>
  parsed(trace, tools).catalog.all();

/** The spans of this part, and what is remembered of the earlier ones. */
function nodesOf(trace: Trace, remembered: readonly SpanFacts[], tools: ToolContracts): SpanNode[] {
  const nodes = trace.spans.map((span) => nodeOf(span, tools));
  const earlier = new Map(remembered.map((facts) => [facts.id, facts]));
  for (const { facts } of nodes) {
    facts.judgement = earlier.get(facts.id)?.judgement;
    earlier.delete(facts.id);
  }
  for (const facts of earlier.values()) nodes.push({ facts });
  return nodes.sort(byStart);
}

/** A span outside any call matters later only if a span above it, still to come, may turn out to be a call. */
const isWorthRemembering = ({ facts, member, top }: SpanNode): boolean =>
  member !== undefined || (!facts.isModel && top?.facts.parentId !== "");

function parseTrace(trace: Trace, tools: ToolContracts): ParsedTrace {
  const memory = trace.memory.open(CALL_MEMORY);
  const hasEarlierParts = trace.memory.lost || memory.spans.length + memory.exchanges.length > 0;
  const forgottenUntilMs = trace.memory.lost ? Infinity : (memory.forgottenUntilMs ?? -Infinity);
  memory.hasSeenRoot ||= trace.spans.some(isRoot);
  const nodes = nodesOf(trace, memory.spans, tools);
  const groups = groupCalls(nodes);

  const exchanges = new Exchanges(memory.exchanges);
  const catalog = new Catalog(memory.definitions);
  const conversation = new Conversation(exchanges, catalog, forgottenUntilMs);
  conversation.read(nodes);

  const draftContext = { tools, catalog, serversUnder: conversation.serversUnder };
  const exchangeOf = joinExchanges(groups, exchanges.all);
  const spanless = spanlessCalls(exchanges.all, nodes, memory.hasSeenRoot);
  const drafts = spanless.map((call) => draftOfExchange(call, draftContext));
  for (const group of groups) {
    const exchange = exchangeOf.get(group);
    if (exchange?.answeredOn ?? group.members.some(({ node }) => node.span)) {
      drafts.push(draftOfGroup(group, exchange, draftContext));
    }
  }
  drafts.sort((a, b) => a.call.startMs - b.call.startMs);
  const invented = findInventedIds(drafts, conversation, hasEarlierParts);
  const placer = new Placer(forgottenUntilMs);
  const calls = drafts.flatMap((draft) => placer.place(draft, invented?.get(draft)) ?? []);

  remember(memory, nodes.filter(isWorthRemembering), exchanges.all);
  // Once the root has come, more calls are unlikely, and schemas are the bulk of what would be stored.
  if (!memory.hasSeenRoot) memory.definitions = catalog.toText();
  return { calls, userTexts: conversation.userTexts, instructions: conversation.instructions, catalog };
}
