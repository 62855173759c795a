// A record is remembered as one short string, and opened only if another turns up with one of its ids. The string has an
// entry for each id and for each value of a field: a character of flags, the hash of the name and that of the value.
import type { Id, Ids } from "./ids.ts";

export const NAME_LENGTH = 8;
/** As `sipHash` gives it. */
const VALUE_LENGTH = 10;
const VALUE_START = 1 + NAME_LENGTH;
const ENTRY_LENGTH = VALUE_START + VALUE_LENGTH;
/** The flags are added to the code of "0", which keeps them among the characters that JSON does not escape. */
const NO_FLAGS = 48;

const FACT = 1;
// Of an entry that is not a fact.
const IDENTIFIES = 2;
const OWN = 4;
// Of one that is.
const GENERIC = 2;
const SELF_NAMED = 4;
const NUMERIC = 8;

export interface FactTraits {
  /** A generic name that no contract vouches for. */
  readonly generic: boolean;
  /** Named for one of the record's ids, as `claim_status` is for `claim_id`, so it means the same wherever it is. */
  readonly selfNamed: boolean;
}

/** One field of a remembered record. */
export interface HeldFact extends FactTraits {
  readonly field: string;
  readonly values: string[];
  /** Its first value is a number or a truth value, and not text. */
  readonly numeric: boolean;
}

/** A `ResultRecord` with every name and value hashed. */
export interface HeldRecord {
  readonly scope: Ids;
  /** The keys of `scope` that identify it. */
  readonly ids: readonly string[];
  /** Those that name the record itself, as `id` and `order_number` do in a result of `get_order`. */
  readonly ownIds: readonly string[];
  /** Its ids are a contract's `entity`. */
  readonly declared: boolean;
  facts: HeldFact[];
}

const flag = (bits: number): string => String.fromCharCode(NO_FLAGS + bits);
const flagsAt = (packed: string, at: number): number => packed.charCodeAt(at) - NO_FLAGS;
const nameAt = (packed: string, at: number): string => packed.slice(at + 1, at + VALUE_START);
const valueAt = (packed: string, at: number): string => packed.slice(at + VALUE_START, at + ENTRY_LENGTH);

export const idEntry = (key: string, value: string, identifies: boolean, isOwn: boolean): string =>
  flag((identifies ? IDENTIFIES : 0) | (isOwn ? OWN : 0)) + key + value;

/** The entries of one field must follow one another. */
export const factEntry = (field: string, value: string, numeric: boolean, { generic, selfNamed }: FactTraits): string =>
  flag(FACT | (generic ? GENERIC : 0) | (selfNamed ? SELF_NAMED : 0) | (numeric ? NUMERIC : 0)) + field + value;

export const countEntries = (packed: string): number => packed.length / ENTRY_LENGTH;

/** The values of its ids and qualifiers, which come first. */
export function scopeValuesOf(packed: string): string[] {
  const values = [valueAt(packed, 0)];
  for (let at = ENTRY_LENGTH; at < packed.length && !(flagsAt(packed, at) & FACT); at += ENTRY_LENGTH) {
    values.push(valueAt(packed, at));
  }
  return values;
}

export function openRecord(packed: string, declared: boolean): HeldRecord {
  const record = { scope: [] as Id[], ids: [] as string[], ownIds: [] as string[], declared, facts: [] as HeldFact[] };
  let fact: HeldFact | undefined;
  for (let at = 0; at < packed.length; at += ENTRY_LENGTH) {
    const flags = flagsAt(packed, at);
    const name = nameAt(packed, at);
    const value = valueAt(packed, at);
    if (!(flags & FACT)) {
      record.scope.push({ key: name, value });
      if (flags & IDENTIFIES) record.ids.push(name);
      if (flags & OWN) record.ownIds.push(name);
    } else if (fact?.field === name) {
      fact.values.push(value);
    } else {
      const [generic, selfNamed, numeric] = [!!(flags & GENERIC), !!(flags & SELF_NAMED), !!(flags & NUMERIC)];
      record.facts.push((fact = { field: name, values: [value], generic, selfNamed, numeric }));
    }
  }
  return record;
}

export function withoutFields(packed: string, fields: ReadonlySet<string>): string {
  const kept: string[] = [];
  for (let at = 0; at < packed.length; at += ENTRY_LENGTH) {
    if (!(flagsAt(packed, at) & FACT && fields.has(nameAt(packed, at)))) kept.push(packed.slice(at, at + ENTRY_LENGTH));
  }
  return kept.join("");
}
