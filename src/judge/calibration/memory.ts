import type { Basis } from "../../sdk/attributes/calibration.ts";
import {
  countEntries,
  openRecord,
  scopeValuesOf,
  withoutFields,
  type HeldFact,
  type HeldRecord,
} from "./held-record.ts";

export interface Conflict {
  readonly spanId: string;
  /** Safe to export. */
  readonly fields: readonly string[];
  readonly basis: Basis;
}

export interface Comparison {
  readonly conflict?: Conflict;
  /** Not everything before it, or in it, could be compared. */
  readonly partial?: true;
}

/** What a write can have changed. */
export interface HeldWrite {
  /** The hashes of the values that it named, or `ANYTHING`. */
  readonly named: readonly string[];
  /** The hashed names of its id fields. */
  readonly idKeys: readonly string[];
  /** The rows of `DETAILS` that it set, if it set nothing else. */
  readonly details?: readonly number[];
  /** Beside `details`, the hashed names of the fields in its result, which it shows to be within its reach. */
  readonly reported?: readonly string[];
}

export interface HeldCall {
  readonly id: string;
  readonly spanId: string;
  readonly tool: string;
  readonly server?: string;
  readonly startMs: number;
  readonly endMs: number;
  /** Its contract has an `entity`. */
  readonly declared?: true;
  /** Packed. */
  readonly records: string[];
  readonly wrote?: HeldWrite;
  /** Kept so that a resend gets the same verdict. */
  comparison: Comparison;
}

/** `JSON.stringify` passes over a symbol, and the garbage collector finds it much cheaper than a `WeakMap`. */
const INDEX = Symbol("index");

/** What a trace's earlier results said. It holds hashes only, and survives `JSON.stringify`. */
export interface ResultMemory {
  calls: HeldCall[];
  overflowed: boolean;
  [INDEX]?: MemoryIndex;
}

export const newResultMemory = (): ResultMemory => ({ calls: [], overflowed: false });

export const ANYTHING = "*";

/** Ids, values and calls that one trace remembers: under 1 MB as JSON. Past it, the older half goes. */
const MAX_CELLS = 20_000;
const CELLS_PER_CALL = 4;
const MAX_WRITES_PER_VALUE = 32;
const SMALL_RECORD = 8;

/** One record of one call. */
export class Sighting {
  readonly call: HeldCall;
  /** The call's place in the order of judging. */
  readonly turn: number;
  packed: string;
  #record: HeldRecord | undefined;

  constructor(call: HeldCall, turn: number, packed: string) {
    this.call = call;
    this.turn = turn;
    this.packed = packed;
  }

  get record(): HeldRecord {
    return (this.#record ??= openRecord(this.packed, this.call.declared === true));
  }

  /** A small record is cheaper to open again than to carry through garbage collections. */
  close(): void {
    if (countEntries(this.packed) <= SMALL_RECORD) this.#record = undefined;
  }
}

export interface PastWrite {
  readonly turn: number;
  readonly endMs: number;
  /** Undefined where several old writes were merged into this one, which may then have changed any field. */
  readonly wrote: HeldWrite | undefined;
}

function cellsOf({ records, wrote }: HeldCall): number {
  let cells = CELLS_PER_CALL + (wrote ? wrote.named.length + wrote.idKeys.length + (wrote.reported?.length ?? 0) : 0);
  for (const packed of records) cells += countEntries(packed);
  return cells;
}

/** Look-ups over a memory, so that a call costs the same however many came before it. */
export class MemoryIndex {
  static of(memory: ResultMemory): MemoryIndex {
    return (memory[INDEX] ??= new MemoryIndex(memory));
  }

  readonly calls = new Map<string, HeldCall>();
  /** By the hash of each value in the record's scope. */
  readonly sightings = new Map<string, Sighting[]>();
  #writes: Map<string, PastWrite[]> | undefined;
  readonly #memory: ResultMemory;
  #cells = 0;

  private constructor(memory: ResultMemory) {
    this.#memory = memory;
    for (const call of memory.calls) this.#index(call);
  }

  /** Remembers the call, and gives a sighting for each of its records. */
  add(call: HeldCall): Sighting[] {
    if (this.#cells > MAX_CELLS) this.#forgetOlderHalf();
    this.#memory.calls.push(call);
    return this.#index(call);
  }

  writesNaming(value: string): readonly PastWrite[] | undefined {
    return this.#writes?.get(value);
  }

  /** Drops facts that are out of date, and the record when it has no others. */
  forget(sighting: Sighting, isOutdated: (fact: HeldFact) => boolean): void {
    const { call, record, packed } = sighting;
    const outdated = new Set(record.facts.filter(isOutdated).map(({ field }) => field));
    if (outdated.size === 0) return;
    const position = call.records.indexOf(packed);
    record.facts = record.facts.filter(({ field }) => !outdated.has(field));
    sighting.packed = record.facts.length === 0 ? "" : withoutFields(packed, outdated);
    this.#cells -= countEntries(packed) - countEntries(sighting.packed);
    call.records[position] = sighting.packed;
    if (record.facts.length > 0) return;
    call.records.splice(position, 1);
    for (const { value } of record.scope) {
      const others = this.sightings.get(value) ?? [];
      if (others.includes(sighting)) others.splice(others.indexOf(sighting), 1);
    }
  }

  #index(call: HeldCall): Sighting[] {
    const turn = this.calls.size;
    this.calls.set(call.id, call);
    this.#cells += cellsOf(call);
    if (call.wrote) this.#indexWrite(call.wrote.named, { turn, endMs: call.endMs, wrote: call.wrote });
    return call.records.map((packed) => {
      const sighting = new Sighting(call, turn, packed);
      for (const value of scopeValuesOf(packed)) {
        const known = this.sightings.get(value);
        if (!known) this.sightings.set(value, [sighting]);
        else if (known.at(-1) !== sighting) known.push(sighting);
      }
      return sighting;
    });
  }

  #indexWrite(named: readonly string[], write: PastWrite): void {
    const writes = (this.#writes ??= new Map<string, PastWrite[]>());
    for (const value of named) {
      const known = writes.get(value);
      if (!known) writes.set(value, [write]);
      else if (known.push(write) > MAX_WRITES_PER_VALUE) {
        const [oldest, next] = [known.shift()!, known[0]!];
        known[0] = { turn: next.turn, endMs: Math.max(oldest.endMs, next.endMs), wrote: undefined };
      }
    }
  }

  #forgetOlderHalf(): void {
    let cells = 0;
    const lastDropped = this.#memory.calls.findLastIndex((call) => (cells += cellsOf(call)) > MAX_CELLS / 2);
    this.#memory.calls = this.#memory.calls.slice(lastDropped + 1);
    this.#memory.overflowed = true;
    for (const map of [this.calls, this.sightings, this.#writes]) map?.clear();
    this.#cells = 0;
    for (const call of this.#memory.calls) this.#index(call);
  }
}
