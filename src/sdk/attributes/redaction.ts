import type { AttributeSpec } from "./attribute-spec.ts";

export const TIER = "spanward.redact.tier";
export const IDENTITY = "spanward.redact.identity";
export const VAULT_REF = "spanward.vault.ref";

const CONTENT_NAMES = {
  arguments: "a tool's arguments",
  result: "a tool's result",
  input: "the prompt or other input",
  output: "the completion or other output",
  instructions: "the system instructions",
  tools: "the tool definitions",
  query: "a search or database query",
  documents: "the retrieved documents",
  error: "the error message",
  body: "a log record's body",
};

export type ContentKind = keyof typeof CONTENT_NAMES;
export const CONTENT_KINDS = Object.keys(CONTENT_NAMES) as ContentKind[];

export const CONTENT_ATTRIBUTES = Object.fromEntries(
  CONTENT_KINDS.map((kind) => [
    kind,
    { hash: `spanward.content.${kind}.hash`, bytes: `spanward.content.${kind}.bytes` },
  ]),
) as Record<ContentKind, { hash: string; bytes: string }>;

export const REDACT_ATTRIBUTES: readonly AttributeSpec[] = [
  {
    key: TIER,
    shape: ["metadata", "structured", "full"],
    description:
      "The lowest tier that the span or log record has passed. Only log records get `full`, and only where `log_calls` runs.",
  },
  {
    key: IDENTITY,
    shape: "hash",
    description:
      "On a data point, resource or scope that lost attributes: a keyed hash of what it had, so that series stay apart.",
  },
  { key: VAULT_REF, shape: "name", description: "`<trace id>/<span id>`: where the vault holds the whole span." },
  ...CONTENT_KINDS.flatMap((kind): AttributeSpec[] => [
    { key: CONTENT_ATTRIBUTES[kind].hash, shape: "hash", description: `A keyed hash of ${CONTENT_NAMES[kind]}.` },
    { key: CONTENT_ATTRIBUTES[kind].bytes, shape: "int", description: `The size of ${CONTENT_NAMES[kind]}.` },
  ]),
];
