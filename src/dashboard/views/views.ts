// What the JSON API answers. The pages import these types, so nothing but types is imported here.
import type { Incident } from "../incidents/incident.ts";

export type Label = "right" | "wrong";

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
  calls: number;
  spans: number;
  errorSpans: number;
  evals: [key: string, value: string][];
}

export interface Page<Item> {
  items: Item[];
  /** Give it as `after` for the next page. */
  next?: number;
}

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
  /** `text` says what it means, and where it came from. */
  findings: { name: string; text: string }[];
}

/** `from` and `to` are numbers of calls. */
export interface FlowView {
  from: number;
  to: number;
  field: string;
  argument: string;
  transformation: string;
}

export interface Halt {
  runId: string;
  tool: string;
  rule?: string;
  atMs: number;
  expiresMs: number;
}

export interface RunView {
  row: RunRow;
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
}

export interface ReviewView extends Page<Reviewable & { run: RunRow }> {
  halts: Halt[];
}

export interface Rates {
  calls: number;
  withEnvelope: number;
  verified: number;
}

export interface Overview extends Rates {
  stepMs: number;
  series: (Rates & { atMs: number })[];
  verdicts: [verdict: string, runs: number][];
  failures: [layer: string, calls: number][];
  secrets: [rule: string, spans: number][];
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
  /** Whether a `tool_health` connector is in the config. */
  tracksIncidents: boolean;
  /** `host:port` by `<receiver>.<transport>`. */
  receivers: Record<string, string>;
}

export type IncidentsView = Page<Incident>;
