// Which fields of two statements about one record are worth comparing.
import { groupBy } from "../../base/util/group-by.ts";
import type { Agreement, FieldComparison, FieldRef } from "../../calls/profile/agreements.ts";
import type { LearnedTools } from "../../calls/profile/learned-tools.ts";
import { isSameKind, type Statement } from "./result-index.ts";
import type { HashedFact } from "./memory.ts";

/** If more fields than this share a value, as with `true`, that value pairs none of them. */
const MAX_ALIKE = 4;

/** A field of the new result, and one of an earlier result that may state the same fact. */
export interface FieldPair {
  readonly fact: HashedFact;
  readonly other: HashedFact;
  /** What earlier runs have shown of the two. */
  readonly agreement?: Agreement | undefined;
}

/** Pairs fields of the same name. With profiles, it also pairs those that were compared before or have equal values. */
export function pairsOf(earlier: Statement, now: Statement, learned: LearnedTools | undefined): FieldPair[] {
  const byName = new Map(earlier.record.facts.map((fact) => [fact.name, fact]));
  if (!learned)
    return now.record.facts.flatMap((fact) => (byName.has(fact.name) ? { fact, other: byName.get(fact.name)! } : []));

  const [record, otherRecord] = [now, earlier].map((one) => learned.safePath(one.record.at));
  const agreements = learned
    .get(now.call.tool)
    .agreements.filter(
      ({ own, other }) => own.record === record && other.record === otherRecord && other.tool === earlier.call.tool,
    );
  const names = new Set(now.record.facts.map(({ name }) => name));
  const unmatched = earlier.record.facts.filter(({ name }) => !names.has(name));
  const byValue = groupBy(unmatched, ({ value }) => value);

  const pairs: FieldPair[] = [];
  for (const fact of now.record.facts) {
    const field = learned.safePath(fact.path);
    const known = agreements.filter(({ own }) => own.field === field);
    const agreementWith = ({ path }: HashedFact) => known.find(({ other }) => other.field === learned.safePath(path));
    const sameNamed = byName.get(fact.name);
    if (sameNamed) {
      pairs.push({ fact, other: sameNamed, agreement: agreementWith(sameNamed) });
      continue;
    }
    const comparedBefore = known.length > 0 ? unmatched.filter(agreementWith) : [];
    const alike = byValue.get(fact.value) ?? [];
    for (const other of new Set([...comparedBefore, ...(alike.length > MAX_ALIKE ? [] : alike)])) {
      pairs.push({ fact, other, agreement: agreementWith(other) });
    }
  }
  return pairs;
}

/** The pair as the tools' profiles count it. */
export function asComparison(
  earlier: Statement,
  now: Statement,
  { fact, other }: FieldPair,
  learned: LearnedTools,
): FieldComparison {
  const sameName = fact.name === other.name;
  const canBeDeclared = sameName && isSameKind(earlier.record, now.record);
  const qualifiers = now.record.qualifiedBy.filter((key) => earlier.record.qualifiedBy.includes(key));
  const refTo = ({ call, record }: Statement, { path }: HashedFact): FieldRef => {
    const at = learned.safePath(record.at);
    const entity = canBeDeclared ? [...at.slice(at.indexOf("#") + 1).split(","), ...qualifiers] : undefined;
    return { tool: call.tool, record: at, field: learned.safePath(path), entity };
  };
  const [agreed, number] = [fact.value === other.value, fact.numeric && fact.value];
  return { own: refTo(now, fact), other: refTo(earlier, other), sameName, agreed, number };
}
