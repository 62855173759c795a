import { scopeValuesOf, type HeldFact, type HeldRecord } from "./held-record.ts";
import { hasId, idAt } from "./ids.ts";
import {
  ANYTHING,
  MemoryIndex,
  type HeldCall,
  type HeldWrite,
  type PastWrite,
  type ResultMemory,
  type Sighting,
} from "./memory.ts";

/** An id that more records share, such as a tenant's, does not identify one, and is not followed. */
const MAX_RECORDS_PER_ID = 64;
const NO_SIGHTINGS: readonly Sighting[] = [];

export interface Disagreement {
  readonly earlier: HeldCall;
  readonly field: string;
  readonly declared: boolean;
}

/** Whether a write that named the record can have changed this field of it. */
export type Reaches = (write: HeldWrite, field: string) => boolean;

/**
 * Where a record that was just remembered disagrees with other tools: for each field the latest, and one that a
 * contract backs where there is any. It replaces what its own tool said before. Undefined when each of its ids is
 * too common to follow.
 */
export function disagreementsOf(now: Sighting, index: MemoryIndex, reaches: Reaches): Disagreement[] | undefined {
  const related = relatedTo(now, index);
  if (!related) return undefined;
  const found: Disagreement[] = [];
  if (related.length === 0) return found;
  replaceEarlierPolls(now, related, index);
  const { record } = now;
  const latestFirst = related.filter((other) => !isSameTool(other.call, now.call) && scopesAgree(other.record, record));
  if (latestFirst.length > 1) latestFirst.sort((a, b) => b.call.startMs - a.call.startMs || b.turn - a.turn);
  for (const fact of record.facts) {
    let best: Disagreement | undefined;
    for (const earlier of latestFirst) {
      const before = factOf(earlier.record, fact.field);
      if (!before || !differ(before, fact)) continue;
      const declared = (earlier.record.declared || record.declared) && !before.generic && !fact.generic;
      if ((best && !declared) || !isSameEntity(earlier.record, before, record, fact)) continue;
      if (!isComparable(earlier.record, before, record, fact)) continue;
      if (wasWrittenBetween(earlier, now, fact, index, reaches)) continue;
      if (hasLookalike(now, fact, earlier, related) || hasLookalike(earlier, before, now, related)) continue;
      best = { earlier: earlier.call, field: fact.field, declared };
      if (declared) break;
    }
    if (best) found.push(best);
  }
  now.close();
  for (const other of related) other.close();
  return found;
}

/** Takes in a call that was judged elsewhere, with the same effect on the memory as judging it here. */
export function replayCall(call: HeldCall, memory: ResultMemory): void {
  const index = MemoryIndex.of(memory);
  const sightings = index.add(call);
  if (call.wrote) return;
  for (const sighting of sightings) replaceEarlierPolls(sighting, relatedTo(sighting, index) ?? NO_SIGHTINGS, index);
}

function relatedTo(now: Sighting, index: MemoryIndex): readonly Sighting[] | undefined {
  let related = NO_SIGHTINGS;
  let tooCommon: string[] | undefined;
  for (const value of scopeValuesOf(now.packed)) {
    const sightings = index.sightings.get(value) ?? NO_SIGHTINGS;
    if (sightings.length > MAX_RECORDS_PER_ID) (tooCommon ??= []).push(value);
    else if (sightings.length > 1) {
      const others = sightings.filter((sighting) => sighting !== now);
      related = related.length === 0 ? others : [...new Set(related.concat(others))];
    }
  }
  if (!tooCommon) return related;
  const { scope, ids } = now.record;
  return scope.some(({ key, value }) => ids.includes(key) && !tooCommon.includes(value)) ? related : undefined;
}

/** A tool that changes its answer has seen the record change, so whoever else gave the old answer is out of date too. */
function replaceEarlierPolls(now: Sighting, related: readonly Sighting[], index: MemoryIndex): void {
  for (const poll of related) {
    if (poll.call === now.call || !isSameTool(poll.call, now.call) || !isSameScope(poll.record, now.record)) continue;
    for (const before of poll.record.facts) {
      const fact = factOf(now.record, before.field);
      if (!fact || !differ(before, fact)) continue;
      for (const other of related) {
        if (isSameTool(other.call, now.call) || !scopesAgree(other.record, now.record)) continue;
        index.forget(other, (said) => said.field === before.field && overlap(said, before));
      }
    }
    index.forget(poll, (before) => factOf(now.record, before.field) !== undefined);
  }
}

const factsByField = new WeakMap<HeldFact[], Map<string, HeldFact>>();

function factOf({ facts }: HeldRecord, field: string): HeldFact | undefined {
  if (facts.length <= 16) return facts.find((fact) => fact.field === field);
  const byField = factsByField.get(facts) ?? new Map(facts.map((fact) => [fact.field, fact]));
  factsByField.set(facts, byField);
  return byField.get(field);
}

const isSameTool = (a: HeldCall, b: HeldCall): boolean =>
  a.tool === b.tool && (a.server === b.server || a.server === undefined || b.server === undefined);

const overlap = (a: HeldFact, b: HeldFact): boolean => a.values.some((value) => b.values.includes(value));

const differ = (a: HeldFact, b: HeldFact): boolean => a.numeric === b.numeric && !overlap(a, b);

function scopesAgree(a: HeldRecord, b: HeldRecord): boolean {
  for (const { key, value } of a.scope) if ((idAt(b.scope, key) ?? value) !== value) return false;
  return true;
}

const hasAllIdsOf = (a: HeldRecord, b: HeldRecord): boolean => b.ids.every((key) => hasId(a.scope, key));

const isSameScope = (a: HeldRecord, b: HeldRecord): boolean =>
  scopesAgree(a, b) && hasAllIdsOf(a, b) && hasAllIdsOf(b, a);

/** Given that their scopes agree: whether they share an id that makes the field a statement about one thing. */
function isSameEntity(a: HeldRecord, factA: HeldFact, b: HeldRecord, factB: HeldFact): boolean {
  if ((a.declared && !hasAllIdsOf(b, a)) || (b.declared && !hasAllIdsOf(a, b))) return false;
  const isSelfNamed = factA.selfNamed || factB.selfNamed;
  const joins = (from: HeldRecord, to: HeldRecord, fact: HeldFact): boolean =>
    from.ids.some((key) => (fact.selfNamed ? hasId(to.scope, key) : to.ids.includes(key)));
  if (!joins(a, b, factB) && !joins(b, a, factA)) return false;
  // An order and an invoice share a customer, yet each is a thing of its own.
  const isApart = (one: HeldRecord, other: HeldRecord): boolean =>
    one.ownIds.length > 0 && !one.ownIds.some((key) => hasId(other.scope, key));
  return isSelfNamed || !isApart(a, b) || !isApart(b, a);
}

/** A generic name needs a contract on one side, and on the other either a contract or no identity beyond the first's. */
function isComparable(a: HeldRecord, factA: HeldFact, b: HeldRecord, factB: HeldFact): boolean {
  if (factA.generic) return !factB.generic && hasAllIdsOf(b, a);
  return !factB.generic || hasAllIdsOf(a, b);
}

function wasWrittenBetween(
  earlier: Sighting,
  now: Sighting,
  { field }: HeldFact,
  index: MemoryIndex,
  reaches: Reaches,
): boolean {
  const explains = ({ turn, endMs, wrote }: PastWrite): boolean =>
    (turn > earlier.turn || endMs > now.call.startMs || (turn < earlier.turn && endMs > earlier.call.startMs)) &&
    (!wrote || reaches(wrote, field));
  const wasWritten = ({ value }: { value: string }): boolean => index.writesNaming(value)?.some(explains) ?? false;
  return wasWritten({ value: ANYTHING }) || earlier.record.scope.some(wasWritten) || now.record.scope.some(wasWritten);
}

/**
 * Whether `one` may be speaking of something other than `other`, and agrees with that: a member has one approved and
 * one denied claim, so "denied" for the member contradicts neither.
 */
function hasLookalike(one: Sighting, fact: HeldFact, other: Sighting, related: readonly Sighting[]): boolean {
  for (const third of related) {
    const said = third.call === one.call ? undefined : factOf(third.record, fact.field);
    if (!said || !overlap(said, fact) || !scopesAgree(third.record, one.record)) continue;
    const isDistinct = third.call === other.call || !scopesAgree(third.record, other.record);
    if (isDistinct && isSameEntity(third.record, said, one.record, fact)) return true;
  }
  return false;
}
