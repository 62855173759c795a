import { stringifyJson } from "../../base/json/json.ts";
import { isSameTool, namesWithin } from "../dialects/tool-span.ts";
import type { Node, ToolFacts } from "./facts.ts";
import { descend, Queues } from "./tree.ts";

/** Where a span stands in its call. */
export interface Member {
  readonly node: Node;
  /** The MCP request that it belongs to. A framework may send several for one call. */
  readonly attempt: Node | undefined;
  readonly isInServer: boolean;
  /** It is beneath a model or an agent that the tool ran. */
  readonly isBehindModel: boolean;
}

/** The spans of one logical call. */
export interface Group {
  readonly head: Node;
  /** Outermost first. */
  readonly members: Member[];
  /** The members that are tool spans. */
  readonly tools: Member[];
}

interface Place {
  readonly node: Node;
  /** Undefined outside all calls. */
  readonly member: Member | undefined;
  readonly nearestTool: Node | undefined;
}

/** SDKs round start times to the millisecond. */
export const CLOCK_SLACK_MS = 1;

export const byStart = ({ facts: a }: Node, { facts: b }: Node): number =>
  a.startMs - b.startMs || (a.id < b.id ? -1 : Number(a.id > b.id));

export function toolFact<Key extends keyof ToolFacts>(group: Group, key: Key): ToolFacts[Key] | undefined {
  for (const { node } of group.tools) {
    const fact = node.facts.tool?.[key];
    if (fact !== undefined) return fact;
  }
  return undefined;
}

const haveOtherArguments = (a: Node, b: Node): boolean =>
  a.arguments !== undefined &&
  b.arguments !== undefined &&
  stringifyJson(a.arguments, true) !== stringifyJson(b.arguments, true);

/** Whether a tool span beneath another is a second view of the same call, and not a call that the first one made. */
function isSameCall(outerNode: Node, innerNode: Node): boolean {
  const [outer, inner] = [outerNode.facts.tool, innerNode.facts.tool];
  if (!outer || !inner) return false;
  if (inner.role === "part" || (outer.role === "client" && inner.role === "server")) return true;
  if (outer.role === "part") return false;
  if (outer.name !== undefined && inner.name !== undefined && !isSameTool(outer.name, inner.name)) return false;
  if (outer.callId !== undefined && inner.callId !== undefined) return outer.callId === inner.callId;
  const isRecursion =
    outer.role === inner.role &&
    outerNode.facts.service === innerNode.facts.service &&
    outerNode.span?.scope.name === innerNode.span?.scope.name &&
    haveOtherArguments(outerNode, innerNode);
  return !isRecursion;
}

function place(node: Node, above: Place | undefined, groups: Group[]): Place {
  const { tool, service } = node.facts;
  const parent = above?.member;
  const nearestTool = above?.nearestTool;
  let group = above?.node.group;
  node.top = above?.node.top ?? node;
  node.group = undefined;
  const isBehindModel = !!parent && (parent.isBehindModel || !!parent.node.facts.isModel);
  const isView = !!tool && !!nearestTool && !isBehindModel && isSameCall(nearestTool, node);
  const isMcp = tool?.role === "client" || tool?.role === "server";

  let member: Member;
  if (tool && tool.role !== "part" && !isView) {
    groups.push((group = { head: node, members: [], tools: [] }));
    member = { node, attempt: isMcp ? node : undefined, isInServer: tool.role === "server", isBehindModel: false };
  } else if (group && parent) {
    // A gate is a program of its own, on the client's side.
    const isElsewhere = service !== group.head.facts.service && !node.facts.isEntry && !tool?.gate;
    const isInServer = parent.isInServer || !!parent.node.facts.isEntry || tool?.role === "server" || isElsewhere;
    member = { node, attempt: parent.attempt ?? (isMcp ? node : undefined), isInServer, isBehindModel };
  } else {
    return { node, member: undefined, nearestTool: undefined };
  }
  node.group = group;
  group.members.push(member);
  const isOwn = isView || group.head === node;
  if (isOwn) group.tools.push(member);
  return { node, member, nearestTool: isOwn ? node : nearestTool };
}

function groupWith(nodes: readonly Node[], adoptions?: ReadonlyMap<Node, string>): Group[] {
  const groups: Group[] = [];
  descend<Node, Place>(
    nodes,
    (node) => node.facts.id,
    (node) => adoptions?.get(node) ?? node.facts.parentId,
    (node, above) => place(node, above, groups),
  );
  return groups.sort((a, b) => byStart(a.head, b.head));
}

const isMcpView = ({ head }: Group): boolean => head.facts.tool?.role !== "framework";

/** Two instrumentations of one framework each make a span for the call, side by side. */
function findTwins(groups: readonly Group[]): Map<Node, string> {
  const adoptions = new Map<Node, string>();
  const latest = new Map<string, Node>();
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
 * Some frameworks do not make their tool span the active one, so the same call's MCP span has another parent. It is
 * known by its name and by running within the framework's span.
 */
function findAdoptions(groups: readonly Group[]): Map<Node, string> {
  const adoptions = findTwins(groups);
  const strays = groups.filter((group) => isMcpView(group) && !adoptions.has(group.head));
  if (strays.length === 0 || groups.every(isMcpView)) return adoptions;
  const parents = new Queues<Group>();
  for (const group of groups) {
    if (group.tools.some(({ attempt }) => attempt)) continue;
    for (const name of namesWithin(toolFact(group, "name") ?? "")) parents.add(name, group);
  }
  const taken = new Set<Group>();
  for (const stray of strays) {
    const { startMs, endMs } = stray.head.facts;
    const isSpent = (group: Group): boolean => taken.has(group) || group.head.facts.endMs < startMs;
    const parent = parents.front(toolFact(stray, "name") ?? "", isSpent);
    if (!parent || parent.head.facts.startMs > startMs + CLOCK_SLACK_MS) continue;
    if (parent.head.facts.endMs + CLOCK_SLACK_MS < endMs) continue;
    taken.add(parent);
    adoptions.set(stray.head, parent.head.facts.id);
  }
  return adoptions;
}

/** Sorts spans, given in start order, into logical calls, also in start order. */
export function groupCalls(nodes: readonly Node[]): Group[] {
  const byParentage = groupWith(nodes);
  if (byParentage.length < 2) return byParentage;
  const adoptions = findAdoptions(byParentage);
  return adoptions.size === 0 ? byParentage : groupWith(nodes, adoptions);
}
