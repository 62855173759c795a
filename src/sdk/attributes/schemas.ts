import type { Attributes } from "../../base/model/common.ts";
import { specsUnder, writerOf, type AttributeSpec } from "./attribute-spec.ts";

/** One payload against its schema. */
interface SchemaCheck {
  readonly hash: string;
  /** Undefined where that could not be told. */
  readonly valid?: boolean;
  readonly keyword?: string;
  readonly field?: string;
}

export interface SchemaChecks {
  arguments?: SchemaCheck;
  result?: SchemaCheck;
  changed?: boolean;
}

const spec = specsUnder("spanward.tool.");

const specsOf = (payload: string, hashName: string): Record<keyof SchemaCheck, AttributeSpec> => ({
  hash: spec(hashName, "hash", `SHA-256 of the schema of the ${payload}, as canonical JSON.`),
  valid: spec(
    `${payload}_valid`,
    "boolean",
    `Whether the ${payload} passed the schema. Absent where that could not be told.`,
  ),
  keyword: spec(`${payload}_keyword`, "name", `The keyword that the ${payload} broke.`),
  field: spec(`${payload}_field`, "name", `The field of the ${payload} that broke it.`),
});

const ARGUMENTS = specsOf("arguments", "schema_hash");
const RESULT = specsOf("result", "output_schema_hash");
const CHANGED = spec(
  "schema_changed",
  "boolean",
  "True on the first call that shows a schema other than the one last seen since the collector started.",
);

export const SCHEMA_ATTRIBUTES: readonly AttributeSpec[] = [
  ...Object.values(ARGUMENTS),
  ...Object.values(RESULT),
  CHANGED,
];

const [writeArguments, writeResult] = [writerOf(ARGUMENTS), writerOf(RESULT)];

export function writeSchemaChecks(attributes: Attributes, checks: SchemaChecks): void {
  if (checks.arguments) writeArguments(attributes, checks.arguments);
  if (checks.result) writeResult(attributes, checks.result);
  if (checks.changed !== undefined) attributes.set(CHANGED.key, checks.changed);
}
