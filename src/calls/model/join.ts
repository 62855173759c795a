// Matches the calls that spans show with the calls that the conversation shows.
import { stringifyJson, type Json } from "../../base/json/json.ts";
import { namesSameTool, namesWithin } from "../dialects/tool-span.ts";
import { byProposalTime, type Exchange } from "./exchanges.ts";
import { CLOCK_SLACK_MS, toolFact, type CallGroup } from "./groups.ts";
import { KeyedQueues } from "./queues.ts";

type Joins = Map<CallGroup, Exchange>;

/** What a tool span and a proposal are matched by. */
interface CallSignature {
  readonly id: string | undefined;
  readonly name: string | undefined;
  readonly arguments: Json | undefined;
}

/** One way to tell that a tool span ran a proposal. */
interface JoinRule {
  keyOf(signature: CallSignature): string | undefined;
  /** The span must start between the proposal and its response. Without this, time only chooses among several. */
  readonly isTimed?: true;
  /** It holds even where both sides have an id, and the ids differ: some frameworks make up their own. */
  readonly outweighsIds?: true;
  /** The model may know the tool by a longer name. */
  readonly allowsPrefix?: true;
}

const withArguments = ({ name, arguments: args }: CallSignature): string | undefined =>
  name === undefined || args === undefined ? undefined : `${name} ${stringifyJson(args, true)}`;

/** The rules are tried in this order, the surest first. */
const JOIN_RULES: readonly JoinRule[] = [
  { keyOf: ({ id }) => id, outweighsIds: true },
  { keyOf: withArguments, isTimed: true, outweighsIds: true },
  { keyOf: ({ name }) => name, isTimed: true },
  { keyOf: ({ name }) => name, isTimed: true, allowsPrefix: true },
  { keyOf: withArguments },
];

const signatureOfGroup = (group: CallGroup): CallSignature => ({
  id: toolFact(group, "callId"),
  name: toolFact(group, "name"),
  arguments: group.tools.find(({ node }) => node.arguments !== undefined)?.node.arguments,
});
const signatureOfExchange = ({ facts: { id, name }, arguments: args }: Exchange): CallSignature => ({
  id,
  name,
  arguments: args,
});

const endedBefore = ({ facts }: Exchange, timeMs: number): boolean =>
  (facts.answeredMs ?? Infinity) + CLOCK_SLACK_MS < timeMs;

function joinBy(rule: JoinRule, groups: readonly CallGroup[], exchanges: readonly Exchange[], exchangeOf: Joins): void {
  const queues = new KeyedQueues<Exchange>();
  for (const exchange of exchanges) {
    const key = rule.keyOf(signatureOfExchange(exchange));
    if (key !== undefined) for (const each of rule.allowsPrefix ? namesWithin(key) : [key]) queues.add(each, exchange);
  }
  for (const group of groups) {
    const signature = signatureOfGroup(group);
    const key = rule.keyOf(signature);
    const { startMs, id: spanId } = group.head.facts;
    const isSpent = (exchange: Exchange, isLast: boolean): boolean =>
      exchange.facts.joinedTo !== undefined || (endedBefore(exchange, startMs) && (rule.isTimed || !isLast));
    const exchange = key === undefined ? undefined : queues.front(key, isSpent);
    if (!exchange) continue;
    const { id, name, proposedMs = -Infinity } = exchange.facts;
    if (rule.isTimed && proposedMs > startMs + CLOCK_SLACK_MS) continue;
    if (!rule.outweighsIds && id !== undefined && signature.id !== undefined) continue;
    if (!rule.isTimed && name !== undefined && signature.name !== undefined && !namesSameTool(name, signature.name)) {
      if (proposedMs > startMs + CLOCK_SLACK_MS || endedBefore(exchange, startMs)) continue;
    }
    exchange.facts.joinedTo = spanId;
    exchangeOf.set(group, exchange);
  }
}

/** Two instrumentations may record one proposal under two ids. Joins the second to the span that ran the first. */
function markRestated(groups: readonly CallGroup[], exchanges: readonly Exchange[], exchangeOf: Joins): void {
  const ran = new KeyedQueues<[CallGroup, Exchange]>();
  for (const group of groups) {
    const twin = exchangeOf.get(group);
    const key = twin && withArguments(signatureOfExchange(twin));
    if (twin && key !== undefined) ran.add(key, [group, twin]);
  }
  for (const exchange of exchanges) {
    const { facts, proposedOn } = exchange;
    const key = withArguments(signatureOfExchange(exchange));
    if (key === undefined || facts.proposedMs === undefined || !proposedOn) continue;
    const [group, twin] = ran.front(key, ([{ head }]) => head.facts.startMs + CLOCK_SLACK_MS < facts.proposedMs!) ?? [];
    const isSameTurn = (twin?.facts.proposedMs ?? Infinity) < proposedOn.facts.endMs - CLOCK_SLACK_MS;
    if (group && isSameTurn && twin?.proposedOn !== proposedOn) facts.joinedTo = group.head.facts.id;
  }
}

/** Pairs each call that has spans with the exchange that it ran, and sets that exchange's `joinedTo`. */
export function joinExchanges(groups: readonly CallGroup[], exchanges: readonly Exchange[]): Joins {
  const exchangeOf: Joins = new Map();
  if (exchanges.length === 0) return exchangeOf;
  const earlier = new Map<string, Exchange>();
  for (const exchange of exchanges.toReversed()) {
    if (exchange.facts.joinedTo !== undefined) earlier.set(exchange.facts.joinedTo, exchange);
  }
  for (const group of groups) {
    const exchange = group.tools.map(({ node }) => earlier.get(node.facts.id)).find(Boolean);
    if (exchange) exchangeOf.set(group, exchange);
  }
  let left = exchanges.toSorted(byProposalTime);
  const stillOpen = (): Exchange[] => (left = left.filter(({ facts }) => facts.joinedTo === undefined));
  for (const rule of JOIN_RULES) {
    const waiting = groups.filter((group) => !exchangeOf.has(group));
    if (waiting.length === 0 || stillOpen().length === 0) break;
    joinBy(rule, waiting, left, exchangeOf);
  }
  if (stillOpen().length > 0 && exchangeOf.size > 0) markRestated(groups, left, exchangeOf);
  return exchangeOf;
}
