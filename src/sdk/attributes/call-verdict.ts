import type { Attributes } from "../../base/model/common.ts";
import { specsUnder, writerOf, type AttributeSpec } from "./attribute-spec.ts";
import { writeCalibration, type Calibration } from "./calibration.ts";
import { writeFindings, type Finding, type FindingSource } from "./findings.ts";
import { writeLayerVerdict, type LayerVerdict } from "./layers.ts";
import { OUTCOME_REASON, type OutcomeReason } from "./outcome.ts";
import { writeSchemaChecks, type SchemaChecks } from "./schemas.ts";

const RETRY_VIOLATIONS = ["over_budget", "after_side_effect"] as const;
export type RetryViolation = (typeof RETRY_VIOLATIONS)[number];

/** Which call a verdict is about, and whether it has been counted before. */
export interface CallIdentity {
  readonly server?: string;
  readonly supersedes?: string;
  readonly resent?: true;
  readonly memoryLost?: true;
}

/** A call's place among the other calls of its run. */
interface CallHistory {
  readonly attempt: number;
  /** Undefined where the arguments were not recorded. */
  readonly repeats?: number;
  readonly recovered?: true;
  readonly violation?: RetryViolation;
}

/** All that the stages have found out about one call. Each fills its own part, and may read those of earlier stages. */
export interface CallVerdict {
  readonly identity?: CallIdentity;
  readonly schemas?: SchemaChecks;
  readonly layer?: LayerVerdict;
  readonly outcomeReason?: OutcomeReason | "no_value";
  readonly calibration?: Calibration;
  readonly findings?: readonly Finding[];
  readonly findingSource?: FindingSource;
  readonly history?: CallHistory;
  /** New verdicts for the calls of earlier parts of the trace whose writes this call read back. */
  readonly corrects?: readonly { readonly spanId: string; readonly tool: string; readonly verdict: CallVerdict }[];
}

const spec = specsUnder("spanward.call.");

const IDENTITY: Record<keyof CallIdentity, AttributeSpec> = {
  server: spec("server", "name", "The server that ran the tool: its name or its address."),
  supersedes: spec(
    "supersedes",
    "span_id",
    "This is a correction. It replaces the call's verdict on that span, and is not a second call.",
  ),
  resent: spec("resent", "boolean", "The span was sent again, and is not a second call."),
  memoryLost: spec(
    "memory_lost",
    "boolean",
    "Earlier parts of the trace were forgotten, so evidence may be missing and the call may count twice.",
  ),
};

export const CALL_ATTRIBUTES: readonly AttributeSpec[] = Object.values(IDENTITY);

const HISTORY: Record<keyof CallHistory, AttributeSpec> = {
  attempt: spec("attempt", "int", "Which try at the same thing this call is, from 1."),
  recovered: spec(
    "recovered",
    "boolean",
    "True on a retry that succeeded, and on those of the failed attempts that had not yet left.",
  ),
  repeats: spec("repeats", "int", "Earlier calls with the same tool and arguments."),
  violation: spec("retry_violation", RETRY_VIOLATIONS, "Why this retry should not have been made."),
};

export const HISTORY_ATTRIBUTES: readonly AttributeSpec[] = Object.values(HISTORY);

const writeIdentity = writerOf(IDENTITY);
const writeHistory = writerOf(HISTORY);

/** Writes the given parts of a verdict as attributes, each in place of what stood there. */
export function writeVerdict(attributes: Attributes, parts: CallVerdict): void {
  const { identity, schemas, layer, outcomeReason, calibration, findings, history } = parts;
  if (identity) writeIdentity(attributes, identity);
  if (schemas) writeSchemaChecks(attributes, schemas);
  if (layer) writeLayerVerdict(attributes, layer);
  if (outcomeReason) attributes.set(OUTCOME_REASON.key, outcomeReason);
  if (calibration) writeCalibration(attributes, calibration);
  if (findings) writeFindings(attributes, findings, parts.findingSource);
  if (history) writeHistory(attributes, history);
}

/** Adds to a call's verdict. Later stages read the record, and users' stages, rules and back ends the attributes. */
export function recordVerdict(call: { verdict: CallVerdict; attributes: Attributes }, parts: CallVerdict): void {
  Object.assign(call.verdict, parts);
  writeVerdict(call.attributes, parts);
}
