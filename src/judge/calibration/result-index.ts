// What a run has said of a record so far, and what may have changed it since.
import { keepNewest } from "../../base/model/trace-memory.ts";
import type { HashedCall, HashedFact, HashedRecord, ResultMemory } from "./memory.ts";

/** The calls, ids and values that one run remembers: about 1 MB as JSON. Past it, the older half goes. */
const MAX_SIZE = 16_000;
/** A record is compared with this many of the latest statements about it, and as many writes. */
const MAX_PER_RECORD = 16;
const MAX_COUNTED = 2000;
const ANY_RECORD = "";

/** What one call's result said about one record. */
export interface Statement {
  readonly call: HashedCall;
  readonly record: HashedRecord;
  /** How many remembered calls came before this one. */
  readonly order: number;
}

export const isSameTool = (a: HashedCall, b: HashedCall): boolean =>
  a.name === b.name && (a.server === b.server || a.server === undefined || b.server === undefined);

export const isSameKind = (a: HashedRecord, b: HashedRecord): boolean => a.kinds.some((kind) => b.kinds.includes(kind));

const agree = (a: Record<string, string>, b: Record<string, string>): boolean =>
  Object.keys(a).every((key) => !Object.hasOwn(b, key) || a[key] === b[key]);

/** Whether no other id, such as a parent's, and no qualifier, such as a currency, sets the two apart. */
export const isSameQuestion = (a: HashedRecord, b: HashedRecord): boolean =>
  agree(a.ids, b.ids) && agree(a.qualifiers, b.qualifiers);

/** The latest statement in which the same tool answered the same question. */
export const previousAnswer = ({ call, record }: Statement, earlier: readonly Statement[]): Statement | undefined =>
  earlier.findLast(
    (one) => isSameTool(one.call, call) && isSameKind(one.record, record) && isSameQuestion(one.record, record),
  );

/**
 * Returns a test for whether a value is out of date: after it was stated, some tool that had given that value too gave
 * another. That tool has seen the record change.
 */
export function outdatedValues(statements: readonly Statement[]): (said: Statement, fact: HashedFact) => boolean {
  let replacedAt: Map<string, number> | undefined;
  return ({ order }, { name, value }) => ((replacedAt ??= replacements(statements)).get(name + value) ?? -1) > order;
}

/** For each fact's name and value, the `order` of the last call in which a tool gave another value in its place. */
function replacements(statements: readonly Statement[]): Map<string, number> {
  const replacedAt = new Map<string, number>();
  statements.forEach((later, index) => {
    const before = previousAnswer(later, statements.slice(0, index));
    if (!before) return;
    const values = new Map(later.record.facts.map(({ name, value }) => [name, value]));
    for (const { name, value } of before.record.facts) {
      if ((values.get(name) ?? value) !== value) replacedAt.set(name + value, later.order);
    }
  });
  return replacedAt;
}

function addLatest<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  const list = lists.get(key);
  if (!list) lists.set(key, [item]);
  else if (list.push(item) > MAX_PER_RECORD) list.shift();
}

const indexes = new WeakMap<ResultMemory, ResultIndex>();

/** A run's memory, indexed so that a call costs the same however many came before it. */
export class ResultIndex {
  readonly #memory: ResultMemory;
  readonly #calls = new Map<string, HashedCall>();
  readonly #statements = new Map<string, Statement[]>();
  readonly #writes = new Map<string, Omit<Statement, "record">[]>();
  readonly #counted: Set<string>;
  #size = 0;

  static of(memory: ResultMemory): ResultIndex {
    const index = indexes.get(memory) ?? new ResultIndex(memory);
    indexes.set(memory, index);
    return index;
  }

  private constructor(memory: ResultMemory) {
    this.#memory = memory;
    this.#counted = new Set(memory.counted);
    for (const call of memory.calls) this.#index(call);
  }

  /** The `order` that the next call gets. */
  get order(): number {
    return this.#calls.size;
  }

  call(id: string): HashedCall | undefined {
    return this.#calls.get(id);
  }

  /** What the latest calls said about the record, oldest first. */
  statementsAbout({ id }: HashedRecord): readonly Statement[] {
    return this.#statements.get(id) ?? [];
  }

  /** The calls that may have written the record between two statements, or while either was being read. */
  writesBetween(earlier: Statement, now: Statement): HashedCall[] {
    if (this.#writes.size === 0) return [];
    return [ANY_RECORD, ...Object.values(earlier.record.ids), ...Object.values(now.record.ids)]
      .flatMap((target) => this.#writes.get(target) ?? [])
      .filter(
        ({ call, order }) => order > earlier.order || call.endMs > (call === earlier.call ? now : earlier).call.startMs,
      )
      .map(({ call }) => call);
  }

  add(call: HashedCall): void {
    if (this.#size > MAX_SIZE) this.#forgetOlderHalf();
    this.#memory.calls.push(call);
    this.#index(call);
  }

  /** True for a key that is new to the run, so that profiles count a run once. False past `MAX_COUNTED` keys. */
  isFirstCount(key: string): boolean {
    if (this.#counted.has(key) || this.#counted.size >= MAX_COUNTED) return false;
    this.#counted.add(key);
    this.#memory.counted.push(key);
    return true;
  }

  #index(call: HashedCall): void {
    const { order } = this;
    this.#calls.set(call.id, call);
    this.#size += call.size;
    for (const record of call.records) addLatest(this.#statements, record.id, { call, record, order });
    if (call.effect !== "read")
      for (const target of call.targets ?? [ANY_RECORD]) addLatest(this.#writes, target, { call, order });
  }

  #forgetOlderHalf(): void {
    const { calls } = this.#memory;
    let size = 0;
    keepNewest(calls, calls.length - 1 - calls.findLastIndex((call) => (size += call.size) > MAX_SIZE / 2));
    this.#memory.overflowed = true;
    for (const map of [this.#calls, this.#statements, this.#writes]) map.clear();
    this.#size = 0;
    for (const call of calls) this.#index(call);
  }
}
