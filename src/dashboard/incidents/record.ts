// How calls add up in one incident.
import { randomBytes } from "node:crypto";
import type { Attempt } from "./attempt.ts";
import type { CallRef, Evidence, Incident } from "./incident.ts";
import { CHANGE, FINDING, isReadOnly, mayHaveWritten, WAITING, type Cause } from "./rules.ts";

const MAX_RECENT = 50;
const MAX_TOOLS = 50;

export const isSameCall = (a: CallRef, b: CallRef): boolean =>
  a.spanId === b.spanId && a.traceId === b.traceId && a.tool === b.tool;

export function evidenceOf(
  { call, verdict, verifier, findings, sourceTool, change }: Attempt,
  { layer, code }: Cause,
): Evidence {
  if (layer === CHANGE) return { ...call, verifier, fields: change?.fields };
  if (layer === FINDING) return { ...call, verifier, sourceTool: code === findings[0] ? sourceTool : undefined };
  const { confidence, nextAction, retryOwner, requiredScope } = verdict;
  return { ...call, confidence, verifier, nextAction, authority: retryOwner, requiredScope };
}

export const newIncident = (cause: Cause, attempt: Attempt, nowMs: number): Incident => ({
  id: randomBytes(8).toString("hex"),
  status: "pending",
  ...cause,
  service: attempt.service,
  tools: [],
  calls: 0,
  runs: 0,
  retries: 0,
  mayHaveWritten: 0,
  recent: [],
  evidence: evidenceOf(attempt, cause),
  firstSeenMs: attempt.call.atMs,
  openedMs: nowMs,
});

export function addCall(incident: Incident, attempt: Attempt): void {
  const { call, verdict } = attempt;
  const { recent, tools } = incident;
  const isWait = incident.layer === WAITING;
  // A task that is polled is one wait.
  if (isWait && recent.some(({ traceId, tool }) => traceId === call.traceId && tool === call.tool)) return;
  incident.calls++;
  incident.runs += Number(!recent.some(({ traceId }) => traceId === call.traceId));
  incident.retries += Number(attempt.isRetry);
  incident.mayHaveWritten += Number(!isWait && mayHaveWritten(verdict));
  incident.firstSeenMs = Math.min(incident.firstSeenMs, call.atMs);
  if (call.atMs >= incident.evidence.atMs) incident.evidence = evidenceOf(attempt, incident);

  recent.push(call);
  recent.sort((a, b) => a.atMs - b.atMs);
  if (recent.length > MAX_RECENT) recent.splice(isWait ? -1 : 0, 1);

  let tool = tools.find(({ name }) => name === call.tool);
  if (!tool && tools.length < MAX_TOOLS) {
    tools.push((tool = { name: call.tool, readOnly: isReadOnly(verdict), calls: 0, lastFailedMs: call.atMs }));
  }
  if (!tool) return;
  tool.calls++;
  tool.lastFailedMs = Math.max(tool.lastFailedMs, call.atMs);
}

export function removeCall(incident: Incident, call: CallRef): void {
  incident.recent = incident.recent.filter((other) => other !== call);
  incident.calls--;
  incident.runs -= Number(!incident.recent.some(({ traceId }) => traceId === call.traceId));
  incident.tools = incident.tools.filter((tool) => tool.name !== call.tool || --tool.calls > 0);
}
