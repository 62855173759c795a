import { newResource, newScope, stringAt, type Attributes, type Resource } from "../../../base/model/common.ts";
import { newLogRecord, type LogRecord } from "../../../base/model/log.ts";
import { RUN_ID, runIdOf, type Span } from "../../../base/model/span.ts";
import { truncateText } from "../../../base/text/truncate.ts";
import { VERSION } from "../../../base/util/package.ts";
import { hasResultEnvelope } from "../../../judge/verdicts/rates.ts";
import type { AttributeSpec } from "../../../sdk/attributes/attribute-spec.ts";
import { CALL_FINDINGS, FINDING_ATTRIBUTES, readFindings } from "../../../sdk/attributes/findings.ts";
import { judgedCalls } from "../../../sdk/attributes/judged-calls.ts";
import {
  LAYER_ATTRIBUTES,
  readLayerVerdict,
  type CallState,
  type LayerVerdict,
} from "../../../sdk/attributes/layers.ts";
import { OUTCOME_REASON, outcomeFor } from "../../../sdk/attributes/outcome.ts";

export const HEALTH_EVENT = "spanward.tool_health";
export const VERIFIER_RESULT = "spanward.outcome.result";
const CHANGE_FIELDS = "spanward.calibration.change_fields";
const ENVELOPE = "spanward.call.result_envelope";
const DURATION = "spanward.call.duration_ms";

export const EVENT_ATTRIBUTES: AttributeSpec[] = [
  {
    key: VERIFIER_RESULT,
    shape: ["verified", "absent", "uncertain", "unchecked"],
    description: "What the verifier found.",
  },
  { key: ENVELOPE, shape: "boolean", description: "Whether a result came back, whatever it said." },
  { key: DURATION, shape: "double", description: "How long the call took. Absent for a call that has no span." },
];

const AGENT = "gen_ai.agent.name";
const FROM_RESOURCE = ["service.name", "service.namespace", "service.version", "deployment.environment.name"];
const FROM_VERDICT = [
  "gen_ai.tool.name",
  "spanward.call.server",
  "spanward.call.supersedes",
  "spanward.call.attempt",
  "spanward.call.recovered",
  OUTCOME_REASON.key,
  "spanward.calibration.tier",
  "spanward.calibration.rule",
  "spanward.calibration.change",
  "spanward.calibration.change_since",
  ...FINDING_ATTRIBUTES.map(({ key }) => key),
  ...LAYER_ATTRIBUTES.map(({ key }) => key),
];
const MAX_VALUE_BYTES = 256;

const INFO = { severityNumber: 9, severityText: "INFO" };
const WARN = { severityNumber: 13, severityText: "WARN" };
const ERROR = { severityNumber: 17, severityText: "ERROR" };

function severityOf(state: CallState, verdict: Attributes): typeof INFO {
  const tier = stringAt(verdict, "spanward.calibration.tier");
  if (state === "failed" || tier === "block") return ERROR;
  return state === "uncertain" || tier === "review" || verdict.has(CALL_FINDINGS.key) ? WARN : INFO;
}

function verifierResult({ outcomeMethod, state, layers, sideEffect }: LayerVerdict, reason?: string): string {
  if (layers.outcome !== "unobserved") return layers.outcome === "passed" ? "verified" : "absent";
  if (outcomeMethod === undefined) return "unchecked";
  const found = outcomeFor(reason);
  if (found) return found;
  // A hint on a call that failed before the outcome layer shows only in its side effect.
  if (state !== "uncertain" && sideEffect === "committed") return "verified";
  return state !== "uncertain" && sideEffect === "none" ? "absent" : "uncertain";
}

function pick(from: Attributes, keys: readonly string[]): Attributes {
  const picked: Attributes = new Map();
  for (const key of keys) {
    const value = from.get(key);
    if (typeof value === "string") picked.set(key, truncateText(value, MAX_VALUE_BYTES));
    else if (value !== undefined && typeof value !== "object") picked.set(key, value);
  }
  return picked;
}

/** Finds the nearest span, from a given one upwards, that names an agent. Each span is climbed through once. */
function agentFinder(spans: readonly Span[]): (span: Span) => string | undefined {
  const byId = new Map(spans.map((span) => [span.traceId + span.spanId, span]));
  const known = new Map<Span, string | undefined>();
  return (start) => {
    const climbed: Span[] = [];
    let span: Span | undefined = start;
    let agent: string | undefined;
    while (span && !known.has(span) && agent === undefined) {
      known.set(span, undefined);
      climbed.push(span);
      agent = stringAt(span.attributes, AGENT);
      span = byId.get(span.traceId + span.parentSpanId);
    }
    agent ??= span && known.get(span);
    for (const below of climbed) known.set(below, agent);
    return agent;
  };
}

/** One record for each attempted call and each correction. A span that was sent again gives none. */
export function healthEvents(spans: readonly Span[], observedAt: bigint): LogRecord[] {
  const scope = newScope("spanward.tool_health", VERSION);
  const resources = new Map<Resource, Resource>();
  const agentOf = agentFinder(spans);
  return judgedCalls(spans).flatMap(({ span, verdict }) => {
    const layers = readLayerVerdict(verdict);
    if (!layers || verdict.get("spanward.call.resent") === true) return [];
    const attributes = pick(verdict, FROM_VERDICT);
    if (verdict.has(CALL_FINDINGS.key)) attributes.set(CALL_FINDINGS.key, readFindings(verdict));
    const changedFields = verdict.get(CHANGE_FIELDS);
    if (changedFields !== undefined) attributes.set(CHANGE_FIELDS, structuredClone(changedFields));
    if (runIdOf(span) !== span.traceId) attributes.set(RUN_ID, runIdOf(span));
    const agent = agentOf(span);
    if (agent !== undefined) attributes.set(AGENT, truncateText(agent, MAX_VALUE_BYTES));
    attributes
      .set(VERIFIER_RESULT, verifierResult(layers, stringAt(verdict, OUTCOME_REASON.key)))
      .set(ENVELOPE, hasResultEnvelope(verdict));
    if (verdict === span.attributes && span.endTimeUnixNano >= span.startTimeUnixNano) {
      attributes.set(DURATION, Number((span.endTimeUnixNano - span.startTimeUnixNano) / 1000n) / 1000);
    }
    const resource = resources.get(span.resource) ?? newResource(pick(span.resource.attributes, FROM_RESOURCE));
    resources.set(span.resource, resource);
    return {
      ...newLogRecord(resource, scope),
      ...severityOf(layers.state, verdict),
      eventName: HEALTH_EVENT,
      timeUnixNano: span.endTimeUnixNano,
      observedTimeUnixNano: observedAt,
      traceId: span.traceId,
      spanId: span.spanId,
      attributes,
    };
  });
}
