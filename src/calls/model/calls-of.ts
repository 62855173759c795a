// Builds the tool calls of a trace. A long trace is judged in parts, and each part goes through these steps:
//
// 1. Each span is read into a `SpanNode` (facts.ts). Memory adds the facts of the spans of earlier parts.
// 2. The nodes of one call are put in a `CallGroup` (groups.ts).
// 3. The model's messages are read (conversation.ts). A call that they show is an `Exchange`.
// 4. Groups and exchanges are matched (join.ts). An exchange with no group is a call with no span (spanless.ts).
// 5. Each becomes a `Call` (drafts.ts), and gets the span or event that is to carry its verdict (placement.ts).
import type { Json } from "../../base/json/json.ts";
import { isRoot } from "../../base/model/span.ts";
import type { Trace } from "../../base/model/trace.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import type { ToolDefinition } from "../dialects/definitions.ts";
import type { TracedCall } from "./call.ts";
import { Conversation, type UserText } from "./conversation.ts";
import { draftOfExchange, draftOfGroup } from "./drafts.ts";
import { nodeOf, type SpanFacts, type SpanNode } from "./facts.ts";
import { byStart, groupCalls } from "./groups.ts";
import { markInventedIds } from "./invented-ids.ts";
import { joinExchanges } from "./join.ts";
import { CALL_MEMORY, remember } from "./memory.ts";
import { perTrace } from "./per-trace.ts";
import { Placer } from "./placement.ts";
import { spanlessCalls } from "./spanless.ts";

const parsed = perTrace(parseTrace);

/** The logical calls that get a verdict in this part of the trace, in start order. `tools` says how results are read. */
export const callsOf = (trace: Trace, tools: ToolContracts): readonly TracedCall[] => parsed(trace, tools).calls;

/** Each distinct thing that the user said, as far as this part of the trace shows. No tool result is among them. */
export const userTextsOf = (trace: Trace, tools: ToolContracts): readonly UserText[] =>
  parsed(trace, tools).conversation.userTexts;

/** The system prompts that this part of the trace shows. */
export const instructionsOf = (trace: Trace, tools: ToolContracts): ReadonlySet<Json> =>
  parsed(trace, tools).conversation.instructions;

/** The latest definition of every tool that was offered or listed in the trace, by name. */
export const definitionsOf = (trace: Trace, tools: ToolContracts): ReadonlyMap<string, ToolDefinition> =>
  parsed(trace, tools).conversation.catalog.all();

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

function parseTrace(trace: Trace, tools: ToolContracts): { calls: TracedCall[]; conversation: Conversation } {
  const memory = trace.memory.open(CALL_MEMORY);
  const hasEarlierParts = trace.memory.lost || memory.spans.length + memory.exchanges.length > 0;
  const forgottenUntilMs = trace.memory.lost ? Infinity : (memory.forgottenUntilMs ?? -Infinity);
  memory.hasSeenRoot ||= trace.spans.some(isRoot);
  const nodes = nodesOf(trace, memory.spans, tools);
  const groups = groupCalls(nodes);
  const conversation = new Conversation(memory, forgottenUntilMs);
  conversation.read(nodes);
  const exchanges = conversation.exchanges.all;

  const exchangeOf = joinExchanges(groups, exchanges);
  const spanless = spanlessCalls(exchanges, nodes, memory.hasSeenRoot);
  const drafts = spanless.map((call) => draftOfExchange(call, conversation, tools));
  for (const group of groups) {
    const exchange = exchangeOf.get(group);
    const isInThisPart = exchange?.answeredOn ?? group.members.some(({ node }) => node.span);
    if (isInThisPart) drafts.push(draftOfGroup(group, exchange, conversation, tools));
  }
  drafts.sort((a, b) => a.call.startMs - b.call.startMs);
  markInventedIds(drafts, conversation, hasEarlierParts);
  const placer = new Placer(forgottenUntilMs);
  const calls = drafts.map((draft) => placer.place(draft)).filter((call) => call !== undefined);

  remember(memory, nodes.filter(isWorthRemembering), exchanges);
  // Once the root has come, more calls are unlikely, and schemas are the bulk of what would be stored.
  if (!memory.hasSeenRoot) memory.definitions = conversation.catalog.toText();
  return { calls, conversation };
}
