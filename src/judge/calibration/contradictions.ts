import type { MasterKey } from "../../base/keys/key.ts";
import { safeName } from "../../base/model/names.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { fieldName } from "../../calls/fields/field-names.ts";
import { UNDER_WAY } from "../../calls/fields/vocabulary.ts";
import type { Call } from "../../calls/model/call.ts";
import type { ToolContract, ToolContracts } from "../../sdk/tools/contracts.ts";
import type { Conduct } from "./conduct.ts";
import { disagreementsOf, type Disagreement } from "./conflicts.ts";
import { factEntry, idEntry, NAME_LENGTH } from "./held-record.ts";
import { hasId, type Id, type Identity, type Ids } from "./ids.ts";
import {
  ANYTHING,
  MemoryIndex,
  type Comparison,
  type Conflict,
  type HeldCall,
  type HeldWrite,
  type ResultMemory,
  type Sighting,
} from "./memory.ts";
import { detailsSetBy, followsFrom, mentionsOf } from "./reach.ts";
import { MAX_VALUES, recordsOf, type ResultRecord } from "./records.ts";
import { sipHash } from "./sip-hash.ts";

const MAX_CONFLICT_FIELDS = 16;
/** One server may show up under several addresses, so only names tell servers apart. */
const ADDRESS = /[.:]/;
const STATUS = /_(?:status|state)$/;
const NOTHING_READ = { records: [], isCut: false };
const NO_CONFLICT: Comparison = {};
const PARTIAL: Comparison = { partial: true };

/** `claims[].member_id` is the field `member_id`. */
const keyOf = memoizeByName((declared) => fieldName(declared.slice(declared.lastIndexOf(".") + 1)).key);

/** `order` for `order_number`. */
const kindOf = memoizeByName((key) => (key.includes("_") ? key.slice(0, key.lastIndexOf("_")) : null));

/** `order_` for `order_id`. */
const prefixOf = memoizeByName((key) => (key.endsWith("_id") ? key.slice(0, -"id".length) : null));

/** The id that a field is named for, as `claim_status` is for `claim_id`. */
function namesakeOf(field: string, ids: Ids): Id | undefined {
  for (const id of ids) {
    const prefix = prefixOf(id.key);
    if (prefix !== null && field.startsWith(prefix)) return id;
  }
  return undefined;
}

const isUnderWay = (value: string): boolean => UNDER_WAY.has(value.slice(1));

/** A disagreement, and the record of the new result that has it. */
type Finding = readonly [Disagreement, ResultRecord];

/** Compares each result with the earlier ones in its trace. */
export class Contradictions {
  readonly #key: MasterKey;
  /** These hashes never leave the memory. */
  readonly #hash: (text: string) => string;
  readonly #hashName = memoizeByName((name) => this.#hash(name).slice(0, NAME_LENGTH));
  readonly #identities = new WeakMap<ToolContract, Identity>();
  readonly #declaredIds: ReadonlySet<string>;
  readonly #comparesGenericNames: boolean;

  constructor(tools: ToolContracts, key: MasterKey) {
    const contracts = [...tools.entries.values()];
    this.#key = key;
    this.#hash = sipHash(key.derive("calibration memory"));
    this.#declaredIds = new Set(contracts.flatMap(({ entity = [] }) => entity.flat().map(keyOf)));
    this.#comparesGenericNames = contracts.some(({ entity, fields }) => entity ?? fields);
  }

  /** Adds the call to the memory. A call that is already there gets the answer that it got then. */
  compare(
    call: Call,
    contract: ToolContract,
    { answered, write }: Conduct,
    memory: ResultMemory,
    beforeComparing?: (held: HeldCall) => void,
  ): Comparison {
    const known = memory.calls.length > 0 ? MemoryIndex.of(memory).calls.get(call.id) : undefined;
    if (known) return known.comparison;

    const identity = this.#identityOf(contract);
    const { records, isCut } = answered && typeof call.result === "object" ? recordsOf(call, identity) : NOTHING_READ;
    const sources: ResultRecord[] = [];
    const packed: string[] = [];
    for (const record of records) {
      const entries = this.#pack(record, contract, write !== undefined);
      if (entries === undefined) continue;
      sources.push(record);
      packed.push(entries);
    }
    if (packed.length === 0 && write === undefined) return isCut || memory.overflowed ? PARTIAL : NO_CONFLICT;

    const held: HeldCall = {
      id: call.id,
      spanId: call.spanId,
      tool: this.#hashName(call.name),
      server: call.server === undefined || ADDRESS.test(call.server) ? undefined : this.#hashName(call.server),
      startMs: call.startMs,
      endMs: call.endMs,
      declared: identity.entity && true,
      records: packed,
      wrote: write && this.#holdWrite(call, write === "send", sources),
      comparison: NO_CONFLICT,
    };
    // A gate shares the call here, and adds to the memory what other gates shared first.
    beforeComparing?.(held);
    const index = MemoryIndex.of(memory);
    const sightings = index.add(held);
    // What a write reports is the new truth, and needs no comparing.
    held.comparison = this.#compareRecords(write ? [] : sightings, sources, index, isCut || memory.overflowed);
    return held.comparison;
  }

  #compareRecords(sightings: Sighting[], sources: ResultRecord[], index: MemoryIndex, hasGap: boolean): Comparison {
    const findings: Finding[] = [];
    let isPartial = hasGap;
    for (let position = 0; position < sightings.length; position++) {
      const record = sources[position]!;
      const found = disagreementsOf(sightings[position]!, index, (write, field) => this.#reaches(write, record, field));
      if (found) for (const disagreement of found) findings.push([disagreement, record]);
      else isPartial = true;
    }
    if (findings.length === 0) return isPartial ? PARTIAL : NO_CONFLICT;
    return { conflict: this.#conflictOf(findings), partial: isPartial || undefined };
  }

  #identityOf(contract: ToolContract): Identity {
    let identity = this.#identities.get(contract);
    if (!identity) {
      const entity = contract.entity?.length ? [...new Set(contract.entity.flat().map(keyOf))] : undefined;
      this.#identities.set(contract, (identity = { entity, declared: this.#declaredIds }));
    }
    return identity;
  }

  /** Undefined for a record with nothing to compare. */
  #pack({ scope, ids, noun, facts }: ResultRecord, contract: ToolContract, isWrite: boolean): string | undefined {
    let factEntries = "";
    for (const { key, values, isGeneric } of facts.values()) {
      const generic = isGeneric && !contract.entity?.length && !contract.fields?.some((field) => keyOf(field) === key);
      if (generic && !this.#comparesGenericNames) continue;
      if (values.length > MAX_VALUES || (isWrite && values.some(isUnderWay))) continue;
      const traits = { generic, selfNamed: namesakeOf(key, ids) !== undefined };
      const field = this.#hashName(key);
      for (const value of values) factEntries += factEntry(field, this.#hash(value), value.startsWith("n"), traits);
    }
    if (factEntries === "") return undefined;
    let idEntries = "";
    for (const { key, value } of scope) {
      const identifies = hasId(ids, key);
      const isOwn = identifies && (key === "id" || kindOf(key) === noun);
      idEntries += idEntry(this.#hashName(key), this.#hash(value), identifies, isOwn);
    }
    return idEntries + factEntries;
  }

  #holdWrite(call: Call, isSend: boolean, records: readonly ResultRecord[]): HeldWrite {
    const details = detailsSetBy(call);
    const mentions = mentionsOf(call, isSend);
    return {
      named: mentions ? Array.from(mentions.values, (value) => this.#hash(value)) : [ANYTHING],
      idKeys: mentions ? Array.from(mentions.idKeys, this.#hashName) : [],
      details,
      reported: details && [...new Set(records.flatMap((record) => [...this.#fieldsOf(record).keys()]))],
    };
  }

  #reaches({ named, idKeys, details, reported }: HeldWrite, record: ResultRecord, hashedField: string): boolean {
    const field = this.#fieldsOf(record).get(hashedField)!;
    if (details && !followsFrom(details, field) && !reported?.includes(hashedField)) return false;
    // Refunding one of a customer's orders names the customer, but leaves another's `order_status` alone.
    // Other fields may move together: a transfer changes two balances.
    const namesake = STATUS.test(field) ? namesakeOf(field, record.scope) : undefined;
    return !namesake || !idKeys.includes(this.#hashName(namesake.key)) || named.includes(this.#hash(namesake.value));
  }

  /** The keys of a record's facts, by their hashes. */
  #fieldsOf(record: ResultRecord): ReadonlyMap<string, string> {
    if (record.hashedKeys) return record.hashedKeys;
    const keys = (record.hashedKeys = new Map<string, string>());
    for (const key of record.facts.keys()) keys.set(this.#hashName(key), key);
    return keys;
  }

  /** Names one earlier call: the latest, and one that a contract backs where there is any. */
  #conflictOf(findings: readonly Finding[]): Conflict {
    let [chosen] = findings[0]!;
    for (const [one] of findings) {
      const isLater = one.declared === chosen.declared && one.earlier.startMs > chosen.earlier.startMs;
      if (isLater || (one.declared && !chosen.declared)) chosen = one;
    }
    const paths: string[] = [];
    for (const [{ earlier, field }, record] of findings) {
      if (earlier !== chosen.earlier) continue;
      const path = safeName(record.facts.get(this.#fieldsOf(record).get(field)!)!.path, this.#key.hash);
      if (!paths.includes(path) && paths.push(path) === MAX_CONFLICT_FIELDS) break;
    }
    return { spanId: chosen.earlier.spanId, fields: paths.sort(), basis: chosen.declared ? "declared" : "inferred" };
  }
}
