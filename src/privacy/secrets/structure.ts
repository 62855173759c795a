import { kindOfColumn } from "./rules/columns.ts";
import { ANY_SECRET, isSensitive, requiring, SOME_CREDENTIAL, type NameKind, type KindOf } from "./rules/names.ts";

// What the members of a map or list say about each other, alike for JSON and for attribute values.

/** In `{name: "API_KEY", value: "…"}`, the key whose value is the real name. */
const NAME_KEYS = ["name", "key", "Name", "Key", "header", "ParameterKey", "selector", "element"];
/** These keys are too common to look up each time. They label a value only where their own value names a credential. */
const COMMON_LABEL_KEYS = ["type", "label", "field"];
export const LABEL_KEYS = [...NAME_KEYS, ...COMMON_LABEL_KEYS];
const VALUE_KEYS = ["value", "Value", "values", "stringValue", "ParameterValue", "S", "text", "default"];

const DATA_KEYS = ["data", "stringData"];
/** Attributes that describe an agent, and so come again with each of its calls to a model. */
const DEFINITIONS = /(?:\.tool\.definitions|\.tools|\.json_schema|(?:\.invocation|_request)_parameters|_instructions)$/;
/** An item of a flattened list, as in `llm.input_messages.3.message.content`. */
const INDEXED = /\.\d+\./;

/** The keys that have a role in JSON, as it spells them. */
export const ROLE_LITERALS = [...NAME_KEYS, ...VALUE_KEYS, ...DATA_KEYS].map((key) => `"${key}"`);

/** How a text recurs: as a `message` in its trace's later spans, or as an agent's `definition` in every trace. */
export type Recurrence = "message" | "definition" | undefined;

/** All that a key says by itself. It is worked out once for each key. */
export interface KeyInfo {
  readonly name: string;
  readonly kind: NameKind | undefined;
  /** A `value` takes its kind from a `label` beside it. `data` holds the secrets of a Kubernetes Secret. */
  readonly role: "label" | "value" | "flattened value" | "data" | undefined;
  readonly recurrence: Recurrence;
  /** The key itself is sure to hold no secret. */
  readonly isClean: boolean;
}

export function roleOf(key: string): KeyInfo["role"] {
  if (DATA_KEYS.includes(key)) return "data";
  if (key.endsWith(".value")) return "flattened value";
  return VALUE_KEYS.includes(key) ? "value" : LABEL_KEYS.includes(key) ? "label" : undefined;
}

export const recurrenceOf = (key: string): Recurrence =>
  DEFINITIONS.test(key) ? "definition" : INDEXED.test(key) ? "message" : undefined;

/** Whether a string of this kind, under this key, labels the `value` beside it. */
export const isLabel = (key: string, kind: NameKind | undefined): kind is NameKind =>
  isSensitive(kind) || (kind !== undefined && NAME_KEYS.includes(key));

/** What a label says of its value. A browser tool's `text` is what it types, but a message has a `name` and `text` too. */
export const kindOfValue = (key: string, label: NameKind): NameKind =>
  key === "text" ? requiring("token", label) : label;

/** For the `data` map of a Kubernetes Secret, whose members are secrets whatever their names. */
export const SECRET_DATA: NameKind = { ...ANY_SECRET };

/** The kind of a map's member. `parent` is that of the map itself, and `label` that of its `name` member. */
export function kindOfMember(
  { name, kind: own, role }: KeyInfo,
  parent?: NameKind,
  label?: NameKind,
): NameKind | undefined {
  if (parent === SECRET_DATA) return ANY_SECRET;
  const given = label ?? parent;
  if (given && role === "value") return kindOfValue(name, given);
  if (own || !parent || parent.needs === "harmless" || parent.needs === "random") return own;
  // A tool's schema describes `api_key` with a map too, so a member must look like a credential by itself.
  return parent.needs === "cookie" ? parent : SOME_CREDENTIAL;
}

const MAX_WORD_LENGTH = 64;

/** Follows the strings of a list, which may be the words of a command, a header's name and value, or a table's headings. */
export class ListReader {
  /** The kind that the previous string gives to the next. */
  kind: NameKind | undefined;
  /** The previous string could be the heading of a column of credentials. */
  isAtHeading = false;
  #command = "";
  #previous = "";

  /** Takes the next string. Where that is a flag or follows one, returns the command line that leads up to it. */
  advance(word: string, kindOf: KindOf): string | undefined {
    const isArgument = this.#previous.startsWith("-") || word.startsWith("-");
    const leadIn = isArgument ? `${this.#command}${this.#previous} ` : undefined;
    if (this.#command.length < MAX_WORD_LENGTH && /^[\w/][\w/.-]*$/.test(this.#previous))
      this.#command += `${this.#previous} `;
    this.#previous = word.length <= MAX_WORD_LENGTH ? word : "";
    const kind = kindOf(this.#previous);
    const isName = kind && isSensitive(kind) && !/[\s=]/.test(word);
    this.kind = !isName ? undefined : word.startsWith("-") ? kind : requiring("mixed", kind);
    this.isAtHeading = kindOfColumn(kind) !== undefined;
    return leadIn;
  }
}
