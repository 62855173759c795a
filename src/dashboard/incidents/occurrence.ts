// How calls and runs add up in one incident.
import { randomBytes } from "node:crypto";
import type { Attempt } from "./attempt.ts";
import type { CallRef, IncidentEvidence, Incident } from "./incident.ts";
import { CHANGE, FINDING, isReadOnly, mayHaveWritten, WAITING, type IncidentCause } from "./rules.ts";

/** One call, or one run, that a cause has hit. */
export interface Occurrence {
  readonly cause: IncidentCause;
  readonly service: string;
  readonly evidence: IncidentEvidence;
  readonly isRetry?: boolean;
  readonly isReadOnly?: boolean;
  readonly mayHaveWritten?: boolean;
}

/** The verdict of a run, as one of its summaries gives it. */
export interface RunReport {
  /** The same when the summary is delivered again. */
  readonly id: string;
  readonly traceId: string;
  readonly verdict: string;
  /** It replaces an earlier summary. */
  readonly isRevised: boolean;
  /** Its root has not come, so a run that has failed so far may still end well. */
  readonly mayGoOn: boolean;
  /** One for each incident that it counts in by its verdict. */
  readonly occurrences: readonly Occurrence[];
}

export const MAX_RECENT = 50;
const MAX_WAITS = 1000;
const MAX_TOOLS = 50;
/** How careful each advice is. Any other counts as 0. */
const CARE: Record<string, number> = { retry_bounded: -1, verify_destination: 1, reconcile_before_retry: 2 };

export const isSameCall = (a: CallRef, b: CallRef): boolean =>
  a.spanId === b.spanId && a.traceId === b.traceId && a.tool === b.tool;

function evidenceOf(
  { call, verdict, verifier, findings, sourceTool, change }: Attempt,
  { layer, code }: IncidentCause,
): IncidentEvidence {
  if (layer === CHANGE) return { ...call, verifier, fields: change?.fields };
  if (layer === FINDING) return { ...call, verifier, sourceTool: code === findings[0] ? sourceTool : undefined };
  const { confidence, nextAction, retryOwner, requiredScope } = verdict;
  return { ...call, confidence, verifier, nextAction, authority: retryOwner, requiredScope };
}

export const occurrenceOf = (attempt: Attempt, cause: IncidentCause): Occurrence => ({
  cause,
  service: attempt.service,
  evidence: evidenceOf(attempt, cause),
  isRetry: attempt.isRetry,
  isReadOnly: isReadOnly(attempt.verdict),
  mayHaveWritten: cause.layer !== WAITING && mayHaveWritten(attempt.verdict),
});

export const newIncident = (cause: IncidentCause, { service, evidence }: Occurrence, nowMs: number): Incident => ({
  id: randomBytes(8).toString("hex"),
  status: "pending",
  ...cause,
  service,
  tools: [],
  calls: 0,
  runs: 0,
  retries: 0,
  mayHaveWritten: 0,
  recent: [],
  evidence,
  firstSeenMs: evidence.atMs,
  openedMs: nowMs,
});

const careOf = ({ nextAction = "" }: IncidentEvidence): number => CARE[nextAction] ?? 0;

/** The newer evidence, with the more careful advice: a failed read does not make three cut-off payments safe to retry. */
function combined(a: IncidentEvidence, b: IncidentEvidence): IncidentEvidence {
  const [older, newer] = b.atMs >= a.atMs ? [a, b] : [b, a];
  return careOf(older) > careOf(newer) ? { ...newer, nextAction: older.nextAction, authority: older.authority } : newer;
}

/** `isKnownRun`: the incident has had a call of this run, which `recent` may no longer hold. */
export function addCall(incident: Incident, occurrence: Occurrence, isKnownRun: boolean): void {
  const { evidence, isRetry = false, isReadOnly: readOnly = false, mayHaveWritten: wrote = false } = occurrence;
  const call = { traceId: evidence.traceId, spanId: evidence.spanId, tool: evidence.tool, atMs: evidence.atMs };
  const { recent, tools } = incident;
  const isWait = incident.layer === WAITING;
  // A task that is polled is one wait.
  if (isWait && recent.some(({ traceId, tool }) => traceId === call.traceId && tool === call.tool)) return;
  incident.calls++;
  incident.runs += Number((isWait || !isKnownRun) && !recent.some(({ traceId }) => traceId === call.traceId));
  incident.retries += Number(isRetry);
  incident.mayHaveWritten += Number(wrote);
  incident.firstSeenMs = Math.min(incident.firstSeenMs, call.atMs);
  incident.evidence = combined(incident.evidence, evidence);

  recent.push(call);
  recent.sort((a, b) => a.atMs - b.atMs);
  if (recent.length > (isWait ? MAX_WAITS : MAX_RECENT)) recent.splice(isWait ? -1 : 0, 1);

  let tool = tools.find(({ name }) => name === call.tool);
  if (!tool && call.tool !== "" && tools.length < MAX_TOOLS) {
    tools.push((tool = { name: call.tool, readOnly, calls: 0, lastFailedMs: call.atMs }));
  }
  if (!tool) return;
  tool.calls++;
  tool.lastFailedMs = Math.max(tool.lastFailedMs, call.atMs);
}

/** Takes in a correction that keeps the cause. It cannot make the advice less careful while other calls count too. */
export function correctCall(incident: Incident, call: CallRef, correction: Attempt): void {
  const corrected = { ...evidenceOf(correction, incident), ...call };
  incident.evidence = incident.calls === 1 ? corrected : combined(incident.evidence, corrected);
}

export function removeCall(incident: Incident, call: CallRef): void {
  incident.recent = incident.recent.filter((other) => other !== call);
  incident.calls--;
  if (isSameCall(incident.evidence, call)) Object.assign(incident.evidence, incident.recent.at(-1));
  incident.runs -= Number(!incident.recent.some(({ traceId }) => traceId === call.traceId));
  incident.tools = incident.tools.filter((tool) => tool.name !== call.tool || --tool.calls > 0);
}
