// Sorts a trace's spans into logical calls. A framework, an MCP client and a server may each have a span for one call.
import { stringifyJson } from "../../base/json/json.ts";
import { namesSameTool, namesWithin } from "../dialects/tool-span.ts";
import type { SpanNode, ToolFacts } from "./facts.ts";
import { KeyedQueues } from "./queues.ts";
import { descend } from "./tree.ts";

/** Where a span stands in its call. */
export interface GroupMember {
  readonly node: SpanNode;
  readonly group: CallGroup;
  /** The innermost of the call's own tool spans, at or above this span. */
  readonly nearestTool: SpanNode;
  /** The MCP request that it belongs to. A framework may send several for one call. */
  readonly attempt: SpanNode | undefined;
  readonly isInServer: boolean;
  /** It is beneath a model or an agent that the tool ran. */
  readonly isBehindModel: boolean;
}

/** The spans of one logical call. */
export interface CallGroup {
  /** The outermost tool span. */
  readonly head: SpanNode;
  /** Outermost first. */
  readonly members: GroupMember[];
  /** The members that are tool spans. */
  readonly tools: GroupMember[];
}

/** SDKs round start times to the millisecond. With more slack, a quick retry is confused with the attempt before it. */
export const CLOCK_SLACK_MS = 1;

export const byStart = ({ facts: a }: SpanNode, { facts: b }: SpanNode): number =>
  a.startMs - b.startMs || (a.id < b.id ? -1 : Number(a.id > b.id));

/** The value of the outermost tool span that has one. */
export const toolFact = <Key extends keyof ToolFacts>({ tools }: CallGroup, key: Key): ToolFacts[Key] | undefined =>
  tools.find(({ node }) => node.facts.tool?.[key] !== undefined)?.node.facts.tool?.[key];

const haveOtherArguments = (a: SpanNode, b: SpanNode): boolean =>
  a.arguments !== undefined &&
  b.arguments !== undefined &&
  stringifyJson(a.arguments, true) !== stringifyJson(b.arguments, true);

/** Whether a tool span beneath another is a second view of the same call, and not a call that the first one made. */
function isSameCall(outerNode: SpanNode, innerNode: SpanNode): boolean {
  const [outer, inner] = [outerNode.facts.tool, innerNode.facts.tool];
  if (!outer || !inner) return false;
  if (inner.role === "part" || (outer.role === "client" && inner.role === "server")) return true;
  if (outer.role === "part") return false;
  if (outer.name !== undefined && inner.name !== undefined && !namesSameTool(outer.name, inner.name)) return false;
  if (outer.callId !== undefined && inner.callId !== undefined) return outer.callId === inner.callId;
  const isRecursion =
    outer.role === inner.role &&
    outerNode.facts.service === innerNode.facts.service &&
    outerNode.span?.scope.name === innerNode.span?.scope.name &&
    haveOtherArguments(outerNode, innerNode);
  return !isRecursion;
}

/** A span starts a call, belongs to its parent's call, or is outside all calls. */
function membershipOf(node: SpanNode, parent: GroupMember | undefined): GroupMember | undefined {
  const { tool, service, isEntry } = node.facts;
  const isBehindModel = !!parent && (parent.isBehindModel || !!parent.node.facts.isModel);
  const isView = !!parent && !isBehindModel && isSameCall(parent.nearestTool, node);
  const isServer = tool?.role === "server";
  const attempt = isServer || tool?.role === "client" ? node : undefined;
  if (tool && tool.role !== "part" && !isView) {
    const group = { head: node, members: [], tools: [] };
    return { node, group, nearestTool: node, attempt, isInServer: isServer, isBehindModel: false };
  }
  if (!parent) return undefined;
  const { group } = parent;
  // A gate is a program of its own, on the client's side.
  const isElsewhere = service !== group.head.facts.service && !isEntry && !tool?.gate;
  const isInServer = parent.isInServer || !!parent.node.facts.isEntry || isServer || isElsewhere;
  const nearestTool = isView ? node : parent.nearestTool;
  return { node, group, nearestTool, attempt: parent.attempt ?? attempt, isInServer, isBehindModel };
}

/** `adoptions` gives some spans the id of another parent than their own. */
function groupWith(nodes: readonly SpanNode[], adoptions?: ReadonlyMap<SpanNode, string>): CallGroup[] {
  const groups: CallGroup[] = [];
  descend<SpanNode, SpanNode>(
    nodes,
    (node) => node.facts.id,
    (node) => adoptions?.get(node) ?? node.facts.parentId,
    (node, above) => {
      node.top = above?.top ?? node;
      const member = (node.member = membershipOf(node, above?.member));
      member?.group.members.push(member);
      if (member?.nearestTool === node) member.group.tools.push(member);
      if (member?.group.head === node) groups.push(member.group);
      return node;
    },
  );
  return groups.sort((a, b) => byStart(a.head, b.head));
}

const isMcpView = ({ head }: CallGroup): boolean => head.facts.tool?.role !== "framework";

/** Finds the spans that two instrumentations made side by side for one call. The first adopts the second. */
function findTwins(groups: readonly CallGroup[]): Map<SpanNode, string> {
  const adoptions = new Map<SpanNode, string>();
  const latest = new Map<string, SpanNode>();
  for (const { head } of groups) {
    const { tool, startMs } = head.facts;
    if (tool?.callId === undefined) continue;
    const twin = latest.get(tool.callId);
    const isTwin = twin && startMs + CLOCK_SLACK_MS < twin.facts.endMs && twin.facts.tool?.name === tool.name;
    if (isTwin && twin.span?.scope.name !== head.span?.scope.name) adoptions.set(head, twin.facts.id);
    else latest.set(tool.callId, head);
  }
  return adoptions;
}

/**
 * The id of a new parent for each span that belongs to a call which it is not beneath. Some frameworks do not make
 * their tool span the active one, so the call's MCP span is known only by its name and by running within that span.
 */
function findAdoptions(groups: readonly CallGroup[]): Map<SpanNode, string> {
  const adoptions = findTwins(groups);
  const strays = groups.filter((group) => isMcpView(group) && !adoptions.has(group.head));
  if (strays.length === 0 || groups.every(isMcpView)) return adoptions;
  const parents = new KeyedQueues<CallGroup>();
  for (const group of groups) {
    if (group.tools.some(({ attempt }) => attempt)) continue;
    for (const name of namesWithin(toolFact(group, "name") ?? "")) parents.add(name, group);
  }
  const taken = new Set<CallGroup>();
  for (const stray of strays) {
    const { startMs, endMs } = stray.head.facts;
    const isSpent = (group: CallGroup): boolean => taken.has(group) || group.head.facts.endMs < startMs;
    const parent = parents.front(toolFact(stray, "name") ?? "", isSpent);
    if (!parent || parent.head.facts.startMs > startMs + CLOCK_SLACK_MS) continue;
    if (parent.head.facts.endMs + CLOCK_SLACK_MS < endMs) continue;
    taken.add(parent);
    adoptions.set(stray.head, parent.head.facts.id);
  }
  return adoptions;
}

/** Sorts spans, given in start order, into logical calls, also in start order. */
export function groupCalls(nodes: readonly SpanNode[]): CallGroup[] {
  const byParentage = groupWith(nodes);
  const adoptions = findAdoptions(byParentage);
  return adoptions.size === 0 ? byParentage : groupWith(nodes, adoptions);
}
