// What a run has said of a record so far, and what may have changed it since.
import { keepNewest } from "../../base/model/trace-memory.ts";
import type { HashedCall, HashedFact, HashedRecord, ResultMemory } from "./memory.ts";

/** The calls, ids and values that one run remembers: about 1 MB as JSON. Past it, the older half goes. */
const MAX_SIZE = 16_000;
/** A record is compared with this many of the latest statements about it, and as many writes. */
const MAX_PER_RECORD = 16;
const MAX_COUNTED = 2000;
const ANY_RECORD = "";

/** One record of one call. */
export interface Statement {
  readonly call: HashedCall;
  readonly record: HashedRecord;
  /** The call's place in the run. */
  readonly turn: number;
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
 * A tool that changes its answer has seen the record change, so whoever gave the old value before then is out of date.
 * Returns the test for that.
 */
export function outdatedValues(statements: readonly Statement[]): (said: Statement, fact: HashedFact) => boolean {
  let replacedAt: Map<string, number> | undefined;
  return ({ turn }, { name, value }) => ((replacedAt ??= replacements(statements)).get(name + value) ?? -1) > turn;
}

/** By a fact's name and value, the last turn at which a tool gave another in its place. */
function replacements(statements: readonly Statement[]): Map<string, number> {
  const replacedAt = new Map<string, number>();
  statements.forEach((later, index) => {
    const before = previousAnswer(later, statements.slice(0, index));
    if (!before) return;
    const values = new Map(later.record.facts.map(({ name, value }) => [name, value]));
    for (const { name, value } of before.record.facts) {
      if ((values.get(name) ?? value) !== value) replacedAt.set(name + value, later.turn);
    }
  });
  return replacedAt;
}

function addLatest<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  const list = lists.get(key);
  if (!list) lists.set(key, [item]);
  else if (list.push(item) > MAX_PER_RECORD) list.shift();
}

const histories = new WeakMap<ResultMemory, ResultIndex>();

/** A run's memory, indexed so that a call costs the same however many came before it. */
export class ResultIndex {
  readonly #memory: ResultMemory;
  readonly #calls = new Map<string, HashedCall>();
  readonly #statements = new Map<string, Statement[]>();
  readonly #writes = new Map<string, Omit<Statement, "record">[]>();
  readonly #counted: Set<string>;
  #size = 0;

  static of(memory: ResultMemory): ResultIndex {
    const history = histories.get(memory) ?? new ResultIndex(memory);
    histories.set(memory, history);
    return history;
  }

  private constructor(memory: ResultMemory) {
    this.#memory = memory;
    this.#counted = new Set(memory.counted);
    for (const call of memory.calls) this.#index(call);
  }

  /** The place that the next call gets. */
  get turn(): number {
    return this.#calls.size;
  }

  call(id: string): HashedCall | undefined {
    return this.#calls.get(id);
  }

  /** Oldest first. */
  statementsAbout({ id }: HashedRecord): readonly Statement[] {
    return this.#statements.get(id) ?? [];
  }

  /** The calls that may have written the record between two statements, or while either was being read. */
  writesBetween(earlier: Statement, now: Statement): HashedCall[] {
    if (this.#writes.size === 0) return [];
    return [ANY_RECORD, ...Object.values(earlier.record.ids), ...Object.values(now.record.ids)]
      .flatMap((target) => this.#writes.get(target) ?? [])
      .filter(
        ({ call, turn }) => turn > earlier.turn || call.endMs > (call === earlier.call ? now : earlier).call.startMs,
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
    const { turn } = this;
    this.#calls.set(call.id, call);
    this.#size += call.size;
    for (const record of call.records) addLatest(this.#statements, record.id, { call, record, turn });
    if (call.effect !== "read")
      for (const target of call.targets ?? [ANY_RECORD]) addLatest(this.#writes, target, { call, turn });
  }

  #forgetOlderHalf(): void {
    const { calls } = this.#memory;
    let size = 0;
    keepNewest(calls, calls.length - 1 - calls.findLastIndex((call) => (size += call.size) > MAX_SIZE / 2));
    this.#memory.overflowed = true;
    for (const index of [this.#calls, this.#statements, this.#writes]) index.clear();
    this.#size = 0;
    for (const call of calls) this.#index(call);
  }
}
