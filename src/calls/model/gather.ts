import type { Cause } from "../dialects/cause.ts";
import type { Write } from "./call.ts";
import { GATEWAY_STATUSES, isRemote, isServersError, settle } from "../evidence/ending.ts";
import type { Facts } from "./facts.ts";
import { byStart, CLOCK_SLACK_MS, type Group, type Member } from "./groups.ts";
import { asDownstream, asSuspected, hasCause, isStop, type Ending, type Evidence } from "../evidence/evidence.ts";

interface Gathered {
  readonly ending: Ending;
  readonly evidence: Evidence[];
  readonly writes: readonly Write[];
}

/** On an MCP server's span these are about the request that it served, and not about one that the tool made. */
const SERVERS_OWN = new Set<Cause>(["http_status", "invalid_token", "insufficient_scope"]);
/** These can still happen after a response has begun. */
const MID_RESPONSE = new Set<Cause>(["timeout", "connection_lost", "network"]);
/** How an MCP server declines an optional request: for a stream, a session's end or metadata. That is no failure. */
const DECLINED_EXTRAS = new Set(["400", "404", "405"]);
/** These say that a request failed, and not how. */
const VAGUE = new Set<Cause>(["exception", "failure", "cancelled", "message"]);

const hasFailed = ({ evidence }: Facts): boolean => evidence?.some(isStop) ?? false;
const evidenceAt = ({ evidence = [], id }: Facts): Evidence[] => evidence.map((item) => ({ spanId: id, ...item }));

/** The members that tell how the call ended: those of its last MCP request, and those of none. */
export function lastAttempt(members: readonly Member[], group: Group): readonly Member[] {
  if (group.members.length === 1) return members;
  let last: Member["attempt"];
  for (const { attempt } of group.tools) if (attempt && (!last || byStart(last, attempt) < 0)) last = attempt;
  return members.filter(({ attempt, isBehindModel }) => !isBehindModel && (!attempt || attempt === last));
}

export function ownEvidence(tools: readonly Member[]): Evidence[] {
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
      const isOwn = !item.inText && SERVERS_OWN.has(item.cause) && tool?.role === "server";
      if (item.cause === "exception") item.cause = "handler_error";
      else if (isRemote(item) && !isOwn) item.downstream = true;
    }
    if (tool?.role === "client") evidence.push({ cause: "mcp_client", spanId: id });
    if (isInServer) evidence.push({ cause: "server_reached", spanId: id });
  }
  return evidence;
}

/** The requests that failed and were not followed by one that worked, latest first. */
function lastFailures(requests: readonly Facts[]): Facts[] {
  let recoveredMs = -Infinity;
  for (const facts of requests) {
    if (!facts.request?.aside && !hasFailed(facts)) recoveredMs = Math.max(recoveredMs, facts.startMs);
  }
  const stillCounts = (facts: Facts): boolean => {
    if (!facts.request?.aside) return facts.startMs >= recoveredMs || facts.endMs > recoveredMs + CLOCK_SLACK_MS;
    return recoveredMs === -Infinity && !facts.evidence?.some(({ code = "" }) => DECLINED_EXTRAS.has(code));
  };
  return requests.filter((facts) => hasFailed(facts) && stillCounts(facts)).sort((a, b) => b.endMs - a.endMs);
}

/** A request that failed with no status and for no known reason never got its answer. */
function evidenceOfOwnRequest(facts: Facts): Evidence[] {
  const evidence = evidenceAt(facts);
  const telling = evidence.filter(({ cause }) => !VAGUE.has(cause));
  if (telling.length > 0 || facts.request?.aside || hasCause(evidence, "cancelled")) return telling;
  return [{ cause: "network", code: evidence.find(({ code }) => code)?.code, spanId: facts.id }];
}

/** What the requests beneath the call say. A failed one counts only if the call failed too: it may have coped. */
function evidenceOfRequests(members: readonly Member[], own: readonly Evidence[]): Evidence[] {
  const toMcp: Facts[] = [];
  const toHttp: Facts[] = [];
  for (const { node, isInServer } of members) {
    if (!isInServer && node.facts.request?.to === "mcp") toMcp.push(node.facts);
    if (!isInServer && node.facts.request?.to === "http") toHttp.push(node.facts);
  }
  const hasMcpRequest = toMcp.some(({ request }) => !request?.aside);
  // An MCP endpoint may have any path. But where its server has answered, a failed request was one of the server's.
  const isHttpDirect = !hasMcpRequest && !isServersError(own);
  const direct = isHttpDirect ? toMcp.concat(toHttp) : toMcp;
  const isMcp = toMcp.length > 0 || hasCause(own, "mcp_client");

  const evidence: Evidence[] = [];
  if (toMcp[0]) evidence.push({ cause: "mcp_client", spanId: toMcp[0].id });
  const failures = lastFailures(direct);
  for (const item of failures.flatMap(evidenceOfOwnRequest)) {
    const isAtGateway =
      isRemote(item) &&
      item.cause !== "timeout" &&
      (item.cause !== "http_status" || GATEWAY_STATUSES.has(item.code ?? ""));
    evidence.push(asSuspected(isMcp || isAtGateway ? item : asDownstream(item)));
  }
  const answered = direct.findLast((facts) => !facts.request?.aside && hasCause(facts.evidence ?? [], "http_answered"));
  if (answered && failures.length === 0) evidence.push({ cause: "http_answered", spanId: answered.id });

  const beyond: Facts[] = [];
  for (const { node, isInServer } of members) {
    const to = node.facts.request?.to;
    if (to && (isInServer || to === "backend" || (to === "http" && !isHttpDirect))) beyond.push(node.facts);
  }
  const [cause] = lastFailures(beyond);
  if (cause) evidence.push(...evidenceAt(cause).filter(isStop).map(asDownstream).map(asSuspected));
  return evidence;
}

function writesOf(members: readonly Member[]): readonly Write[] {
  let rolledBackMs = -Infinity;
  for (const { node } of members) {
    if (node.facts.request?.aside === "rollback") rolledBackMs = Math.max(rolledBackMs, node.facts.startMs);
  }
  const writes: Write[] = [];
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
function unmarkedFailure(
  own: readonly Evidence[],
  requests: readonly Evidence[],
  hasResult: boolean,
): Evidence | undefined {
  // A result that reads like an error may be data, so it needs a failed request to back it.
  if (hasResult)
    return own.some(({ suspected }) => suspected) ? requests.find(({ suspected }) => suspected) : undefined;
  // A tool may cope with a failed request of its own, but not with the failure of the MCP request that is the call.
  const isMcp = hasCause(own, "mcp_client") || hasCause(requests, "mcp_client");
  return isMcp ? requests.find(({ suspected, downstream }) => suspected && !downstream) : undefined;
}

/** Joins what the call's own spans say, what the model was told, and what the requests beneath it show. */
export function gatherEvidence(
  group: Group | undefined,
  own: readonly Evidence[],
  relayed: readonly Evidence[] = [],
): Gathered {
  let evidence = own.concat(relayed);
  const hasRequests = group?.members.some(({ node }) => node.facts.request);
  const requests = group && hasRequests ? evidenceOfRequests(lastAttempt(group.members, group), evidence) : [];
  const hasResult = group?.tools.some(({ node }) => node.facts.tool?.hasResult) ?? false;

  if (hasCause(requests, "http_answered") && hasCause(requests, "mcp_client")) {
    const isBeyond = (item: Evidence): boolean => !!item.inText && isRemote(item) && !MID_RESPONSE.has(item.cause);
    evidence = evidence.map((item) => (isBeyond(item) ? asDownstream(item) : item));
  }
  const unmarked =
    evidence.some(isStop) || hasCause(evidence, "returned")
      ? undefined
      : unmarkedFailure(evidence, requests, hasResult);
  if (unmarked) evidence.push({ cause: "failure", spanId: unmarked.spanId, inText: true });
  for (const item of requests) evidence.push(item);
  return { writes: group ? writesOf(group.members) : [], ...settle(evidence) };
}
