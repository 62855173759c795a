// What a run has said of one record so far, and what may have changed it since.
import type { HeldCall, HeldFact, HeldRecord } from "./memory.ts";

/** A record is compared with this many of the latest statements about it. */
const MAX_STATEMENTS = 16;

/** One record of one call. */
export interface Statement {
  readonly call: HeldCall;
  readonly record: HeldRecord;
}

/** For each id in the call's records, the earlier statements with that id, oldest first. */
export function statementsAbout({ records }: HeldCall, earlier: readonly HeldCall[]): Map<string, Statement[]> {
  const byId = new Map(records.map(({ id }): [string, Statement[]] => [id, []]));
  for (const call of earlier) {
    for (const record of call.records) {
      const statements = byId.get(record.id);
      if (statements && statements.push({ call, record }) > MAX_STATEMENTS) statements.shift();
    }
  }
  return byId;
}

export const isSameTool = (a: HeldCall, b: HeldCall): boolean =>
  a.name === b.name && (a.server === b.server || a.server === undefined || b.server === undefined);

export const isSameKind = (a: HeldRecord, b: HeldRecord): boolean => a.kinds.some((kind) => b.kinds.includes(kind));

const agree = (a: Record<string, string>, b: Record<string, string>): boolean =>
  Object.keys(a).every((key) => !Object.hasOwn(b, key) || a[key] === b[key]);

/** Whether no other id, such as a parent's, and no qualifier, such as a currency, sets the two apart. */
export const isSameQuestion = (a: HeldRecord, b: HeldRecord): boolean =>
  agree(a.ids, b.ids) && agree(a.qualifiers, b.qualifiers);

/** The calls that may have written the record between two statements, or while either was being read. */
export function writesBetween(earlier: Statement, now: Statement, calls: readonly HeldCall[]): HeldCall[] {
  const ids = [...Object.values(earlier.record.ids), ...Object.values(now.record.ids)];
  const from = calls.indexOf(earlier.call);
  return calls.filter((call, index) => {
    if (call.effect === "read") return false;
    const isBetween = index > from || call.endMs > (index === from ? now : earlier).call.startMs;
    return isBetween && (call.targets?.some((id) => ids.includes(id)) ?? true);
  });
}

/**
 * Whether a tool that once gave the earlier value has since given another. It saw the record change, so whoever else
 * gave that value is out of date too. `statements` ends with the one being judged.
 */
export function wasOvertaken(earlier: Statement, fact: HeldFact, statements: readonly Statement[]): boolean {
  const since = statements.indexOf(earlier) + 1;
  return statements.slice(since).some((later, offset) =>
    statements.slice(0, since + offset).some((before) => {
      if (!isSameTool(before.call, later.call) || !isSameQuestion(before.record, later.record)) return false;
      return before.record.facts.some(
        ({ name, value }) =>
          value === fact.value && later.record.facts.some((said) => said.name === name && said.value !== value),
      );
    }),
  );
}
