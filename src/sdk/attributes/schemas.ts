import type { Attributes } from "../../base/model/common.ts";
import type { AttributeSpec } from "./attribute-spec.ts";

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

const CHANGED = "spanward.tool.schema_changed";
const PAYLOADS = ["arguments", "result"] as const;
const HASH_KEYS = { arguments: "spanward.tool.schema_hash", result: "spanward.tool.output_schema_hash" };

export const SCHEMA_ATTRIBUTES: readonly AttributeSpec[] = [
  ...PAYLOADS.flatMap((payload): AttributeSpec[] => [
    {
      key: HASH_KEYS[payload],
      shape: "hash",
      description: `SHA-256 of the schema of the ${payload}, as canonical JSON.`,
    },
    {
      key: `spanward.tool.${payload}_valid`,
      shape: "boolean",
      description: `Whether the ${payload} passed the schema. Absent where that could not be told.`,
    },
    { key: `spanward.tool.${payload}_keyword`, shape: "name", description: `The keyword that the ${payload} broke.` },
    { key: `spanward.tool.${payload}_field`, shape: "name", description: `The field of the ${payload} that broke it.` },
  ]),
  {
    key: CHANGED,
    shape: "boolean",
    description: "True on the first call that shows a schema other than the one last seen since the collector started.",
  },
];

export function writeSchemaChecks(attributes: Attributes, checks: SchemaChecks): void {
  for (const payload of PAYLOADS) {
    const check = checks[payload];
    if (!check) continue;
    attributes.set(HASH_KEYS[payload], check.hash);
    for (const part of ["valid", "keyword", "field"] as const) {
      if (check[part] !== undefined) attributes.set(`spanward.tool.${payload}_${part}`, check[part]);
    }
  }
  if (checks.changed !== undefined) attributes.set(CHANGED, checks.changed);
}
