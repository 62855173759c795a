import { stringifyJson, type Json } from "../../base/json/json.ts";
import { ANSWER_TOOL } from "../dialects/tool-dialects.ts";
import { isSameTool, namesWithin } from "../dialects/tool-span.ts";
import type { Exchange } from "./exchanges.ts";
import { CLOCK_SLACK_MS, toolFact, type Group } from "./groups.ts";
import { Queues } from "./tree.ts";

interface Joined {
  readonly exchangeOf: Map<Group, Exchange>;
  /** The calls that no span ran. */
  readonly spanless: Exchange[];
}

interface Side {
  readonly id: string | undefined;
  readonly name: string | undefined;
  readonly arguments: Json | undefined;
}

/** One way to tell that a tool span ran a proposal. */
interface Match {
  keyOf(side: Side): string | undefined;
  /** The span must start between the proposal and its response. Without this, time only chooses among several. */
  readonly isTimed?: true;
  /** It holds even where both sides have an id, and the ids differ: some frameworks make up their own. */
  readonly outweighsIds?: true;
  /** The model may know the tool by a longer name. */
  readonly allowsPrefix?: true;
}

const withArguments = ({ name, arguments: args }: Side): string | undefined =>
  name === undefined || args === undefined ? undefined : `${name} ${stringifyJson(args, true)}`;

/** Surest first. */
const MATCHES: readonly Match[] = [
  { keyOf: ({ id }) => id, outweighsIds: true },
  { keyOf: withArguments, isTimed: true, outweighsIds: true },
  { keyOf: ({ name }) => name, isTimed: true },
  { keyOf: ({ name }) => name, isTimed: true, allowsPrefix: true },
  { keyOf: withArguments },
];

const sideOfGroup = (group: Group): Side => ({
  id: toolFact(group, "callId"),
  name: toolFact(group, "name"),
  arguments: group.tools.find(({ node }) => node.arguments !== undefined)?.node.arguments,
});
const sideOfExchange = ({ facts: { id, name }, arguments: args }: Exchange): Side => ({ id, name, arguments: args });

const endedBefore = ({ facts }: Exchange, timeMs: number): boolean =>
  (facts.answeredMs ?? Infinity) + CLOCK_SLACK_MS < timeMs;

function joinBy(match: Match, groups: readonly Group[], exchanges: readonly Exchange[], joined: Joined): void {
  const queues = new Queues<Exchange>();
  for (const exchange of exchanges) {
    const key = match.keyOf(sideOfExchange(exchange));
    if (key !== undefined) for (const each of match.allowsPrefix ? namesWithin(key) : [key]) queues.add(each, exchange);
  }
  for (const group of groups) {
    const side = sideOfGroup(group);
    const key = match.keyOf(side);
    const { startMs, id: spanId } = group.head.facts;
    const isSpent = (exchange: Exchange, isLast: boolean): boolean =>
      exchange.facts.joinedTo !== undefined || (endedBefore(exchange, startMs) && (match.isTimed || !isLast));
    const exchange = key === undefined ? undefined : queues.front(key, isSpent);
    if (!exchange) continue;
    const { id, name, proposedMs = -Infinity } = exchange.facts;
    if (match.isTimed && proposedMs > startMs + CLOCK_SLACK_MS) continue;
    if (!match.outweighsIds && id !== undefined && side.id !== undefined) continue;
    if (!match.isTimed && name !== undefined && side.name !== undefined && !isSameTool(name, side.name)) {
      if (proposedMs > startMs + CLOCK_SLACK_MS || endedBefore(exchange, startMs)) continue;
    }
    exchange.facts.joinedTo = spanId;
    joined.exchangeOf.set(group, exchange);
  }
}

/** Two instrumentations may show one proposal under two ids. A span that ran the same call at the time ran both. */
function markRestated(groups: readonly Group[], exchanges: readonly Exchange[], joined: Joined): void {
  const runs = new Queues<Group>();
  for (const group of groups) {
    const twin = joined.exchangeOf.get(group);
    const key = twin && withArguments(sideOfExchange(twin));
    if (key !== undefined) runs.add(key, group);
  }
  for (const exchange of exchanges) {
    const { proposedMs } = exchange.facts;
    const key = withArguments(sideOfExchange(exchange));
    if (key === undefined || proposedMs === undefined) continue;
    const run = runs.front(key, ({ head }) => head.facts.startMs + CLOCK_SLACK_MS < proposedMs);
    const twinMs = run && joined.exchangeOf.get(run)?.facts.proposedMs;
    const isSameTurn =
      twinMs !== undefined && twinMs < (exchange.proposedOn?.facts.endMs ?? -Infinity) - CLOCK_SLACK_MS;
    const isSameSpan = run && joined.exchangeOf.get(run)?.proposedOn === exchange.proposedOn;
    if (run && isSameTurn && !isSameSpan) exchange.facts.joinedTo = run.head.facts.id;
  }
}

/** Pairs each call that has spans with the exchange that it ran. */
export function joinExchanges(groups: readonly Group[], exchanges: readonly Exchange[]): Joined {
  const joined: Joined = { exchangeOf: new Map(), spanless: [] };
  if (exchanges.length === 0) return joined;
  const earlier = new Map<string, Exchange>();
  for (const exchange of exchanges.toReversed()) {
    if (exchange.facts.joinedTo !== undefined) earlier.set(exchange.facts.joinedTo, exchange);
  }
  for (const group of earlier.size > 0 ? groups : []) {
    const exchange = group.tools.map(({ node }) => earlier.get(node.facts.id)).find(Boolean);
    if (exchange) joined.exchangeOf.set(group, exchange);
  }
  const timeOf = ({ facts }: Exchange): number => facts.proposedMs ?? facts.answeredMs ?? 0;
  let left = exchanges.toSorted((a, b) => timeOf(a) - timeOf(b));
  const stillOpen = (): Exchange[] => (left = left.filter(({ facts }) => facts.joinedTo === undefined));
  for (const match of MATCHES) {
    const waiting = groups.filter((group) => !joined.exchangeOf.has(group));
    if (waiting.length === 0 || stillOpen().length === 0) break;
    joinBy(match, waiting, left, joined);
  }
  if (stillOpen().length > 0 && joined.exchangeOf.size > 0) markRestated(groups, left, joined);
  for (const exchange of stillOpen()) {
    const { name } = exchange.facts;
    if (name !== undefined && !ANSWER_TOOL.test(name)) joined.spanless.push(exchange);
  }
  return joined;
}
