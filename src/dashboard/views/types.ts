// What the JSON API answers. The pages import this, so nothing but types is imported here.
import type { Halt, Label } from "../../gate/state/records.ts";
import type { Incident } from "../incidents/incident.ts";

/** Stands in a path for the server of a tool that has none. */
export const NO_SERVER = "-";

export type { Halt, Label };

export interface RunRow {
  traceId: string;
  name: string;
  service: string;
  startMs: number;
  durationMs: number;
  /** Absent for a trace that is no agent's run, or that has no summary. */
  verdict?: string;
  /** The call that explains the verdict, in a few words. */
  reason?: string;
  findings?: string[];
  calls: number;
  spans: number;
  errorSpans: number;
  evals: [key: string, value: string][];
}

interface Page<Item> {
  items: Item[];
  /** Give it as `after` for the next page. */
  next?: number;
}

interface CountedPage<Item> extends Page<Item> {
  /** Over all pages. */
  total: number;
}

export type RunsView = CountedPage<RunRow>;
export type IncidentsView = CountedPage<IncidentView>;

export interface SpanView {
  spanId: string;
  name: string;
  service: string;
  depth: number;
  offsetMs: number;
  durationMs: number;
  status: "ok" | "error" | "unset";
  attributes: [key: string, value: string][];
}

/** A call that a person can mark right or wrong. */
export interface Reviewable {
  number: number;
  /** The span under which the gate knows the call. */
  labelSpanId: string;
  tool: string;
  tier?: string;
  rule?: string;
  gateAction?: string;
  /** Why it has its state or tier. It may be empty. */
  reasons: string;
  label?: Label;
}

export interface CallView extends Reviewable {
  spanId: string;
  /** The whole verdict in one line. */
  headline: string;
  server?: string;
  state?: string;
  layers: [layer: string, status: string][];
  evidence: string[];
  findings: string[];
  /** What happened, and what to do about it, in sentences. Both are empty for a call that needs no attention. */
  happened: string[];
  advice: string[];
  /** The number of the call that it disagrees with, or that its finding goes back to. */
  related?: number;
}

/** From the vault, with secrets scrubbed. What was not recorded is absent. */
export interface ContentView {
  arguments?: string;
  result?: string;
  error?: string;
}

/** `from` and `to` are numbers of calls. */
export interface FlowView {
  from: number;
  to: number;
  field: string;
  argument: string;
  transformation: string;
}

/** A halt that a person ended on the dashboard. */
export interface HaltRelease extends Pick<Halt, "runId" | "tool" | "rule"> {
  releasedMs: number;
}

export interface RunView {
  row: RunRow;
  /** Why the run has its verdict, in a sentence or two. */
  summary: string;
  /** The number of the call that explains the verdict. */
  cause?: number;
  /** Some spans were left out. */
  isCut: boolean;
  /** In tree order. */
  spans: SpanView[];
  calls: CallView[];
  flows: FlowView[];
  firstCause?: { chain: number[]; reason: string; confidence: string };
  /** The rules by which secrets were scrubbed from it. */
  secrets: string[];
  /** What the view cannot show. */
  gaps: string[];
  links: { name: string; url: string }[];
  halt?: Halt;
  release?: HaltRelease;
}

export interface ReviewItem extends Reviewable {
  run: RunRow;
  /** Higher for a run that arrived later. */
  arrival: number;
}

export interface ReviewView extends Page<ReviewItem> {
  halts: Halt[];
  releases: HaltRelease[];
}

export interface Rates {
  calls: number;
  withEnvelope: number;
  verified: number;
}

export interface Overview extends Rates {
  range: string;
  fromMs: number;
  toMs: number;
  stepMs: number;
  series: (Rates & { atMs: number; verdicts: Overview["verdicts"] })[];
  /** In any range. */
  storedRuns: number;
  inputTokens: number;
  outputTokens: number;
  verdicts: [verdict: string, runs: number][];
  runFindings: [finding: string, runs: number][];
  failures: [layer: string, calls: number][];
  reasons: [reason: string, calls: number][];
  secrets: [rule: string, spans: number][];
  /** The most harmful open incidents, and the newest changes of tools. */
  incidents: IncidentView[];
  findings: { sdk: string; finding: string; spans: number; fix: string }[];
  destinations: readonly {
    id: string;
    delivered: number;
    waiting: number;
    parked: number;
    dropped: number;
    failure?: string;
  }[];
}

export interface Status {
  version: string;
  traces: number;
  storedBytes: number;
  openIncidents: number;
  halts: number;
  /** Changes whenever any other answer may have. */
  revision: string;
  /** Whether a `tool_health` connector is in the config. */
  tracksIncidents: boolean;
  /** Whether a vault lets the dashboard show content. */
  keepsContent: boolean;
  /** What starts spanward on the collector's machine. */
  command: string;
  /** What a command needs to share this collector's state folder, unless that is the default one. */
  stateDirOption?: string;
  /** `host:port` by `<receiver>.<transport>`. */
  receivers: Record<string, string>;
  /** The values that some filters take. */
  vocabulary: Record<"verdicts" | "layers" | "reasons" | "findings", readonly string[]>;
}

export interface IncidentView extends Incident {
  /** What is wrong, and what to do about it. */
  title: string;
  advice: string;
  /** It is open, but has hit no call for an hour. */
  isQuiet: boolean;
}

export interface ToolSummary {
  /** `-` where it is not known. */
  server: string;
  name: string;
  runs: number;
  /** It has been seen in enough runs to be relied on. */
  learned: boolean;
  writes?: { value: boolean; basis: string };
  health: { calls: number; errorRate?: number; medianMs?: number; p95Ms?: number };
  contract: Record<string, unknown>;
}

export interface ToolsView extends CountedPage<ToolSummary> {
  /** Why the list is empty, if it is. */
  whyNone?: string;
}

export interface ToolView extends ToolSummary {
  /** For each key of `contract`. */
  evidence: Record<string, string[]>;
  fields: { path: string; types: readonly string[]; runs: number; always: boolean }[];
  movingFields: readonly string[];
  agreements: {
    record: string;
    field: string;
    other: { server: string; name: string; record: string; field: string };
    agreed: number;
    differed: number;
    sameFact: boolean;
  }[];
  definitions: { part: string; hash: string }[];
  failures: [reason: string, runs: number][];
  changes: IncidentView[];
}
