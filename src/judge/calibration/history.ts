// What a run has said of a record so far, and what may have changed it since.
import { groupBy } from "../../base/util/group-by.ts";
import type { HeldCall, HeldFact, HeldRecord } from "./memory.ts";

/** A record is compared with this many of the latest statements about it. */
const MAX_STATEMENTS = 16;

/** One record of one call. */
export interface Statement {
  readonly call: HeldCall;
  readonly record: HeldRecord;
  /** The call's place in the run. */
  readonly turn: number;
}

export const isSameTool = (a: HeldCall, b: HeldCall): boolean =>
  a.name === b.name && (a.server === b.server || a.server === undefined || b.server === undefined);

export const isSameKind = (a: HeldRecord, b: HeldRecord): boolean => a.kinds.some((kind) => b.kinds.includes(kind));

const agree = (a: Record<string, string>, b: Record<string, string>): boolean =>
  Object.keys(a).every((key) => !Object.hasOwn(b, key) || a[key] === b[key]);

/** Whether no other id, such as a parent's, and no qualifier, such as a currency, sets the two apart. */
export const isSameQuestion = (a: HeldRecord, b: HeldRecord): boolean =>
  agree(a.ids, b.ids) && agree(a.qualifiers, b.qualifiers);

/** For each id in the call's records, the earlier statements with that id, oldest first. */
export function statementsAbout({ records }: HeldCall, earlier: readonly HeldCall[]): Map<string, Statement[]> {
  const byId = new Map(records.map(({ id }): [string, Statement[]] => [id, []]));
  earlier.forEach((call, turn) => {
    for (const record of call.records) {
      const statements = byId.get(record.id);
      if (statements && statements.push({ call, record, turn }) > MAX_STATEMENTS) statements.shift();
    }
  });
  return byId;
}

/** The latest statement in which the same tool answered the same question. */
export const previousAnswer = ({ call, record }: Statement, earlier: readonly Statement[]): Statement | undefined =>
  earlier.findLast(
    (one) => isSameTool(one.call, call) && isSameKind(one.record, record) && isSameQuestion(one.record, record),
  );

/**
 * A tool that changes its answer has seen the record change, so whoever gave the old value before then is out of date.
 * Returns the test for that.
 */
export function outdatedValues(statements: readonly Statement[]): (said: Statement, fact: HeldFact) => boolean {
  const replacedAt = new Map<string, number>();
  statements.forEach((later, index) => {
    const before = previousAnswer(later, statements.slice(0, index));
    const values = new Map(later.record.facts.map(({ name, value }) => [name, value]));
    for (const { name, value } of before?.record.facts ?? []) {
      if ((values.get(name) ?? value) !== value) replacedAt.set(name + value, later.turn);
    }
  });
  return ({ turn }, { name, value }) => (replacedAt.get(name + value) ?? -1) > turn;
}

/** Returns a look-up of the calls that may have written a record between two statements, or while either was read. */
export function writesAmong(calls: readonly HeldCall[]): (earlier: Statement, now: Statement) => HeldCall[] {
  const ANY_RECORD = "";
  const writes = calls.flatMap((call, turn) =>
    call.effect === "read" ? [] : (call.targets ?? [ANY_RECORD]).map((target) => ({ target, call, turn })),
  );
  const byTarget = groupBy(writes, ({ target }) => target);
  return (earlier, now) =>
    [...new Set([ANY_RECORD, ...Object.values(earlier.record.ids), ...Object.values(now.record.ids)])]
      // Of many writes to one record, the latest tell enough.
      .flatMap((target) => byTarget.get(target)?.slice(-MAX_STATEMENTS) ?? [])
      .filter(({ call, turn }) => turn > earlier.turn || call.endMs > (call === earlier.call ? now : earlier).call.startMs)
      .map(({ call }) => call);
}
