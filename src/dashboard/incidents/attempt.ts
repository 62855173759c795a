import { hash } from "node:crypto";
import { numberAt, stringAt, stringsAt, type Attributes } from "../../base/model/common.ts";
import type { LogRecord } from "../../base/model/log.ts";
import { runIdOf, toMs } from "../../base/model/span.ts";
import { HEALTH_EVENT, VERIFIER_RESULT } from "../../io/connectors/tool-health/events.ts";
import { TOOL_CHANGES } from "../../sdk/attributes/calibration.ts";
import { readFindings, readFindingSource, type Finding } from "../../sdk/attributes/findings.ts";
import { readLayerVerdict, type LayerVerdict } from "../../sdk/attributes/layers.ts";
import type { CallRef } from "./incident.ts";

/** One `tool_health` event. */
export interface Attempt {
  /** The same when the event is delivered again. */
  readonly id: string;
  /** For a correction, the call that it corrects, at the time of the correction. */
  readonly call: CallRef;
  readonly isCorrection: boolean;
  /** The service's name, where the spans name no agent. */
  readonly agent: string;
  readonly service: string;
  readonly server: string | undefined;
  readonly verdict: LayerVerdict;
  readonly verifier: string;
  readonly findings: readonly Finding[];
  /** The tool that the first finding goes back to. */
  readonly sourceTool: string | undefined;
  /** Set on the call at which a change of its tool was accepted as lasting. */
  readonly change: { readonly kind: string; readonly fields: string[]; readonly sinceMs: number } | undefined;
  readonly isRetry: boolean;
  readonly recovered: boolean;
}

function readChange(attributes: Attributes): Attempt["change"] {
  const kind = TOOL_CHANGES.find((known) => known === attributes.get("spanward.calibration.change"));
  const sinceMs = Date.parse(stringAt(attributes, "spanward.calibration.change_since") ?? "");
  const fields = stringsAt(attributes, "spanward.calibration.change_fields");
  return kind && !Number.isNaN(sinceMs) ? { kind, fields, sinceMs } : undefined;
}

/** Undefined for any other log record. */
export function readAttempt(record: LogRecord): Attempt | undefined {
  const { attributes, spanId, timeUnixNano } = record;
  const traceId = runIdOf(record);
  const verdict = record.eventName === HEALTH_EVENT ? readLayerVerdict(attributes) : undefined;
  if (!verdict) return undefined;
  const service = stringAt(record.resource.attributes, "service.name") ?? "unknown service";
  const tool = stringAt(attributes, "gen_ai.tool.name") ?? "tool";
  const supersedes = stringAt(attributes, "spanward.call.supersedes");
  const attempt = numberAt(attributes, "spanward.call.attempt") ?? 1;
  const findings = readFindings(attributes);
  const identity = [traceId, spanId, supersedes, tool, attempt, verdict.state, verdict.failed, verdict.errorCode];
  return {
    id: hash("sha256", [...identity, ...findings].join("\n"), "base64url").slice(0, 16),
    call: { traceId, spanId: supersedes ?? spanId, tool, atMs: toMs(timeUnixNano) },
    isCorrection: supersedes !== undefined,
    agent: stringAt(attributes, "gen_ai.agent.name") ?? service,
    service,
    server: stringAt(attributes, "spanward.call.server"),
    verdict,
    verifier: stringAt(attributes, VERIFIER_RESULT) ?? "unchecked",
    findings,
    sourceTool: readFindingSource(attributes).tool,
    change: readChange(attributes),
    isRetry: attempt > 1,
    recovered: attributes.get("spanward.call.recovered") === true,
  };
}
