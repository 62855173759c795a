// An incident as it is stored, served and sent to the webhook. The pages import these types, so nothing is imported here.

/** `pending` may still turn out to be ordinary, and is shown nowhere. */
type IncidentStatus = "pending" | "open" | "cleared" | "dismissed";

export interface CallRef {
  traceId: string;
  spanId: string;
  /** Empty for a run whose verdict no call explains. */
  tool: string;
  atMs: number;
}

interface AffectedTool {
  name: string;
  readOnly: boolean;
  calls: number;
  lastFailedMs: number;
  /** When a call last showed that the tool does its work. */
  provenMs?: number;
}

/** What the newest failure says, with the most careful advice that any of them got. */
export interface IncidentEvidence extends CallRef {
  confidence?: string;
  /** `verified`, `absent`, `uncertain` or `unchecked`. */
  verifier: string;
  nextAction?: string;
  authority?: string;
  requiredScope?: string;
  /** For a finding, the tool that it goes back to. */
  sourceTool?: string;
  /** For a change, the fields that it concerns. */
  fields?: string[];
  /** For a run, why it has its verdict and what to do, in sentences. */
  explanation?: string;
}

export interface Incident {
  id: string;
  status: IncidentStatus;
  agent: string;
  service: string;
  server?: string;
  /** The first failed layer, `undetermined`, `waiting`, or `finding`, `change` or `run` with its kind as the `code`. */
  layer: string;
  code?: string;
  /** The `spanward.error.reason` of its failures. For a run, that or the rule that doubted a result. */
  reason?: string;
  /** Set where the cause lies in a tool whose server is not known. */
  tool?: string;
  tools: AffectedTool[];
  calls: number;
  runs: number;
  retries: number;
  /** Calls that may have changed something all the same. */
  mayHaveWritten: number;
  /** The newest of the calls, oldest first. While they wait, all that still do. */
  recent: CallRef[];
  evidence: IncidentEvidence;
  firstSeenMs: number;
  /** When a call last returned without proving its outcome. */
  activityMs?: number;
  /** By the collector's clock, as is `closedMs`. For a pending incident, when it was first seen. */
  openedMs: number;
  closedMs?: number;
  /** How often a person has opened it again. */
  reopened?: number;
  clearedBy?: CallRef & { reason: "verified" | "result_seen" | "corrected" | "wait_ended" };
}

export interface Notice {
  event: "opened" | "cleared" | "dismissed";
  incident: Incident;
}
