import type { Attributes } from "../../base/model/common.ts";
import { readerOf, specsUnder, writerOf, type AttributeSpec } from "./attribute-spec.ts";

export const FINDINGS = ["untrusted_destination", "secret_sent", "loop", "secret_exposed"] as const;
export type Finding = (typeof FINDINGS)[number];

/** A secret that was scrubbed needs replacing, but says nothing about how the agent did its work. */
export const asksForReview = (finding: Finding): boolean => finding !== "secret_exposed";

/** What the first of a call's findings goes back to. */
export interface FindingSource {
  readonly spanId?: string;
  readonly tool?: string;
  readonly field?: string;
  readonly argument?: string;
}

export const CALL_FINDINGS: AttributeSpec = {
  key: "spanward.call.findings",
  shape: FINDINGS,
  list: true,
  description: "What was noticed about the call, apart from how it ended. It does not change the tier.",
};

export const RUN_FINDINGS: AttributeSpec = {
  key: "spanward.run.findings",
  shape: FINDINGS,
  list: true,
  description: "The findings of the run and of all its calls. Absent for none.",
};

const spec = specsUnder("spanward.call.finding_");

const SOURCE: Record<keyof FindingSource, AttributeSpec> = {
  spanId: spec("source_span_id", "span_id", "The call that the first finding goes back to."),
  tool: spec("source_tool", "name", "That call's tool."),
  field: spec("source_field", "name", "Where in its result the target or the secret stood."),
  argument: spec("argument", "name", "The argument of this call that held the target or the secret."),
};

export const FINDING_ATTRIBUTES: readonly AttributeSpec[] = [CALL_FINDINGS, ...Object.values(SOURCE)];

const write = writerOf({ findings: CALL_FINDINGS, ...SOURCE });

export const writeFindings = (attributes: Attributes, findings: readonly Finding[], source?: FindingSource): void =>
  write(attributes, findings.length > 0 ? { findings: [...findings], ...source } : {});

export function readFindings(attributes: Attributes, key = CALL_FINDINGS.key): Finding[] {
  const written = attributes.get(key);
  return Array.isArray(written) ? FINDINGS.filter((finding) => written.includes(finding)) : [];
}

export const readFindingSource = readerOf<FindingSource>(SOURCE);
