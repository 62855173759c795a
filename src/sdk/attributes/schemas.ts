import type { Attributes } from "../../base/model/common.ts";
import { writerOf, type AttributeSpec } from "./attribute-spec.ts";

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

function specsOf(payload: string, hashKey: string): Record<keyof SchemaCheck, AttributeSpec> {
  const key = (part: string): string => `spanward.tool.${payload}_${part}`;
  return {
    hash: { key: hashKey, shape: "hash", description: `SHA-256 of the schema of the ${payload}, as canonical JSON.` },
    valid: {
      key: key("valid"),
      shape: "boolean",
      description: `Whether the ${payload} passed the schema. Absent where that could not be told.`,
    },
    keyword: { key: key("keyword"), shape: "name", description: `The keyword that the ${payload} broke.` },
    field: { key: key("field"), shape: "name", description: `The field of the ${payload} that broke it.` },
  };
}

const ARGUMENTS = specsOf("arguments", "spanward.tool.schema_hash");
const RESULT = specsOf("result", "spanward.tool.output_schema_hash");
const CHANGED: AttributeSpec = {
  key: "spanward.tool.schema_changed",
  shape: "boolean",
  description: "True on the first call that shows a schema other than the one last seen since the collector started.",
};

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
