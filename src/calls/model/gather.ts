// Gathers the evidence of how a call ended from all of its spans and the requests beneath them.
import type { Cause } from "../dialects/cause.ts";
import { GATEWAY_STATUSES, isRemote, isServersError, settle } from "../evidence/ending.ts";
import { asDownstream, asSuspected, hasCause, isStop, type Evidence } from "../evidence/evidence.ts";
import type { Call, ObservedWrite } from "./call.ts";
import type { SpanFacts } from "./facts.ts";
import { byStart, CLOCK_SLACK_MS, type CallGroup, type GroupMember } from "./groups.ts";
import type { OutboundRequest } from "./requests.ts";

/** On an MCP server's span these are about the request that it served, and not about one that the tool made. */
const ABOUT_SERVED_REQUEST = new Set<Cause>(["http_status", "invalid_token", "insufficient_scope"]);
/** These can still happen after a response has begun. */
const MID_RESPONSE = new Set<Cause>(["timeout", "connection_lost", "network"]);
/** How an MCP server declines an optional request: for a stream, a session's end or metadata. That is no failure. */
const DECLINED_OPTIONAL = new Set(["400", "404", "405"]);
/** These say that a request failed, and not how. */
const VAGUE = new Set<Cause>(["exception", "failure", "cancelled", "message"]);

const hasFailed = ({ evidence }: SpanFacts): boolean => evidence?.some(isStop) ?? false;
const evidenceAt = ({ evidence = [], id }: SpanFacts): Evidence[] => evidence.map((item) => ({ spanId: id, ...item }));
const latestStart = (spans: readonly SpanFacts[]): number =>
  spans.reduce((latest, { startMs }) => Math.max(latest, startMs), -Infinity);

/** The members that tell how the call ended: those of its last MCP request, and those of none. */
export function lastAttempt(members: readonly GroupMember[], group: CallGroup): readonly GroupMember[] {
  let last: GroupMember["attempt"];
  for (const { attempt } of group.tools) if (attempt && (!last || byStart(last, attempt) < 0)) last = attempt;
  return members.filter(({ attempt, isBehindModel }) => !isBehindModel && (!attempt || attempt === last));
}

/** What the call's tool spans say. In a server, an exception is the handler's, and a network failure is downstream. */
export function ownEvidence(tools: readonly GroupMember[]): Evidence[] {
  const evidence: Evidence[] = [];
  for (const { node, isInServer } of tools) {
    const { id, tool } = node.facts;
    // Only the call's last span can say that it is still waiting.
    if (tool?.role === "part" && node !== tools.at(-1)?.node && hasCause(node.facts.evidence ?? [], "waiting"))
      continue;
    for (const each of node.facts.evidence ?? []) {
      const item = { spanId: id, ...each };
      evidence.push(item);
      if (!isInServer) continue;
      const isOwn = !item.inText && ABOUT_SERVED_REQUEST.has(item.cause) && tool?.role === "server";
      if (item.cause === "exception") item.cause = "handler_error";
      else if (isRemote(item) && !isOwn) item.downstream = true;
    }
    if (tool?.role === "client") evidence.push({ cause: "mcp_client", spanId: id });
    if (isInServer) evidence.push({ cause: "server_reached", spanId: id });
  }
  return evidence;
}

/** The requests that failed and were not followed by one that worked, latest first. */
function lastFailures(requests: readonly SpanFacts[]): SpanFacts[] {
  const recoveredMs = latestStart(requests.filter((facts) => !facts.request?.aside && !hasFailed(facts)));
  const stillCounts = (facts: SpanFacts): boolean => {
    if (!facts.request?.aside) return facts.startMs >= recoveredMs || facts.endMs > recoveredMs + CLOCK_SLACK_MS;
    return recoveredMs === -Infinity && !facts.evidence?.some(({ code = "" }) => DECLINED_OPTIONAL.has(code));
  };
  return requests.filter((facts) => hasFailed(facts) && stillCounts(facts)).sort((a, b) => b.endMs - a.endMs);
}

/** What a failed request that carried the call says. With no status and no known reason, it never got an answer. */
function evidenceOfOwnRequest(facts: SpanFacts): Evidence[] {
  const evidence = evidenceAt(facts);
  const telling = evidence.filter(({ cause }) => !VAGUE.has(cause));
  if (telling.length > 0 || facts.request?.aside || hasCause(evidence, "cancelled")) return telling;
  return [{ cause: "network", code: evidence.find(({ code }) => code)?.code, spanId: facts.id }];
}

/** What the requests beneath the call say. A failed one counts only if the call failed too: it may have coped. */
function evidenceOfRequests(members: readonly GroupMember[], own: readonly Evidence[]): Evidence[] {
  const requestsWhere = (test: (to: OutboundRequest["to"], isInServer: boolean) => boolean): SpanFacts[] =>
    members.flatMap(({ node: { facts }, isInServer }) =>
      facts.request && test(facts.request.to, isInServer) ? facts : [],
    );
  const toMcp = requestsWhere((to, isInServer) => to === "mcp" && !isInServer);
  const toHttp = requestsWhere((to, isInServer) => to === "http" && !isInServer);
  const hasMcpRequest = toMcp.some(({ request }) => !request?.aside);
  // An MCP endpoint may have any path. But where its server has answered, a failed request was one of the server's.
  const isHttpDirect = !hasMcpRequest && !isServersError(own);
  const direct = isHttpDirect ? toMcp.concat(toHttp) : toMcp;
  const isMcp = toMcp.length > 0 || hasCause(own, "mcp_client");

  const evidence: Evidence[] = [];
  if (toMcp[0]) evidence.push({ cause: "mcp_client", spanId: toMcp[0].id });
  const failures = lastFailures(direct);
  for (const item of failures.flatMap(evidenceOfOwnRequest)) {
    const isOnTheWay = isRemote(item) && item.cause !== "timeout";
    const isAtGateway = item.cause === "http_status" ? GATEWAY_STATUSES.has(item.code ?? "") : isOnTheWay;
    evidence.push(asSuspected(isMcp || isAtGateway ? item : asDownstream(item)));
  }
  const answered = direct.findLast((facts) => !facts.request?.aside && hasCause(facts.evidence ?? [], "http_answered"));
  if (answered && failures.length === 0) evidence.push({ cause: "http_answered", spanId: answered.id });

  const downstream = requestsWhere(
    (to, isInServer) => isInServer || to === "backend" || (to === "http" && !isHttpDirect),
  );
  const [cause] = lastFailures(downstream);
  if (cause) evidence.push(...evidenceAt(cause).filter(isStop).map(asDownstream).map(asSuspected));
  return evidence;
}

function writesOf(members: readonly GroupMember[]): readonly ObservedWrite[] {
  const spans = members.map(({ node }) => node.facts);
  const rolledBackMs = latestStart(spans.filter(({ request }) => request?.aside === "rollback"));
  const writes: ObservedWrite[] = [];
  for (const { node, isInServer, isBehindModel, attempt } of members) {
    const { request, startMs } = node.facts;
    if (!request?.write || isBehindModel || hasFailed(node.facts)) continue;
    // Between an MCP client and its server, a POST is the call itself.
    if (request.to === "http" && attempt && !isInServer) continue;
    const certain = request.write.certain && (request.to !== "backend" || startMs > rolledBackMs);
    const { kind } = request.write;
    const isNew = !writes.some((write) => write.kind === kind && write.certain === certain);
    if (isNew && (certain || request.to === "http")) writes.push({ kind, certain });
  }
  return writes;
}

/** What shows that a call failed, though none of its spans is marked and none has a good result. */
function unmarkedFailure({ tools }: CallGroup, own: Evidence[], requests: Evidence[]): Evidence | undefined {
  // A result that reads like an error may be data, so it needs a failed request to back it.
  if (tools.some(({ node }) => node.facts.tool?.hasResult))
    return own.some(({ suspected }) => suspected) ? requests.find(({ suspected }) => suspected) : undefined;
  // A tool may cope with a failed request of its own, but not with the failure of the MCP request that is the call.
  const isMcp = hasCause(own, "mcp_client") || hasCause(requests, "mcp_client");
  return isMcp ? requests.find(({ suspected, downstream }) => suspected && !downstream) : undefined;
}

/** Adds what the requests beneath a call show to the evidence from its own spans, and settles how it ended. */
export function gatherEvidence(group: CallGroup, evidence: Evidence[]): Pick<Call, "ending" | "evidence" | "writes"> {
  if (!group.members.some(({ node }) => node.facts.request)) return { writes: [], ...settle(evidence) };
  const requests = evidenceOfRequests(lastAttempt(group.members, group), evidence);
  if (hasCause(requests, "http_answered") && hasCause(requests, "mcp_client")) {
    const isDownstream = (item: Evidence): boolean => !!item.inText && isRemote(item) && !MID_RESPONSE.has(item.cause);
    evidence = evidence.map((item) => (isDownstream(item) ? asDownstream(item) : item));
  }
  const isOpen = !evidence.some(isStop) && !hasCause(evidence, "returned");
  const unmarked = isOpen ? unmarkedFailure(group, evidence, requests) : undefined;
  if (unmarked) evidence.push({ cause: "failure", spanId: unmarked.spanId, inText: true });
  return { writes: writesOf(group.members), ...settle(evidence.concat(requests)) };
}
