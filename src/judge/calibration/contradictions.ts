// Compares a result with the earlier ones of its run.
import { differsOrdinarily, isSameFact, type FieldComparison } from "../../calls/profile/agreements.ts";
import { movingFields } from "../../calls/profile/learned-tool.ts";
import type { LearnedTools } from "../../calls/profile/learned-tools.ts";
import { BASES, type Basis } from "../../sdk/attributes/calibration.ts";
import { isWrite } from "./effect.ts";
import { asComparison, pairsOf, type FieldPair } from "./field-pairs.ts";
import {
  isSameKind,
  isSameQuestion,
  isSameTool,
  outdatedValues,
  previousAnswer,
  type ResultIndex,
  type Statement,
} from "./result-index.ts";
import type { Conflict, HashedCall, HashedFact } from "./memory.ts";

const MAX_CONFLICT_FIELDS = 16;
/** How many compared fields of one result the profiles learn from. */
const MAX_LEARNED_FIELDS = 512;

interface Disagreement extends FieldPair {
  readonly earlier: HashedCall;
  readonly basis: Basis;
}

/** A record that one tool read twice, and the calls that may have written it meanwhile. */
export interface Reread {
  readonly earlier: Statement;
  readonly now: Statement;
  readonly writes: readonly HashedCall[];
}

/** One result against the earlier ones: the verdict, and what the tools' profiles can learn from it. */
export class Comparison {
  /** A difference was not counted as a conflict, so the result cannot be said to agree. */
  skipped: boolean;
  readonly fields: FieldComparison[] = [];
  readonly rereads: Reread[] = [];
  readonly #disagreements: Disagreement[] = [];
  readonly #learned: LearnedTools | undefined;

  constructor(call: HashedCall, index: ResultIndex, learned: LearnedTools | undefined) {
    this.#learned = learned;
    this.skipped = isWrite(call.effect);
    // A write's result gives the record's new state, which may rightly differ from the old.
    if (call.effect === "write") return;
    for (const record of call.records) {
      const [now, statements] = [{ call, record, order: index.order }, index.statementsAbout(record)];
      if (statements.length === 0) continue;
      const isOutdated = outdatedValues([...statements, now]);
      for (const earlier of statements) {
        if (!isSameTool(earlier.call, call)) this.#compare(earlier, now, index.writesBetween(earlier, now), isOutdated);
      }
      const earlier = previousAnswer(now, statements);
      if (earlier && !earlier.call.outcome.conflict && !isWrite(call.effect)) {
        this.rereads.push({ earlier, now, writes: index.writesBetween(earlier, now) });
      }
    }
  }

  /** The conflict to report. It names one earlier call: the latest of those with the firmest basis. */
  get conflict(): Conflict | undefined {
    if (this.#disagreements.length === 0) return undefined;
    const rank = ({ basis }: Disagreement): number => BASES.indexOf(basis);
    const chosen = this.#disagreements.toSorted(
      (a, b) => rank(a) - rank(b) || b.earlier.startMs - a.earlier.startMs,
    )[0]!;
    const { earlier, basis } = chosen;
    const alike = this.#disagreements.filter((one) => one.earlier === earlier && one.basis === basis);
    const otherPaths = new Map(alike.map(({ fact, other }) => [fact.path, other.path]));
    const fields = [...otherPaths.keys()].sort().slice(0, MAX_CONFLICT_FIELDS);
    const otherFields = fields.map((field) => otherPaths.get(field)!);
    return { spanId: earlier.spanId, tool: earlier.tool, fields, otherFields, basis };
  }

  #compare(
    earlier: Statement,
    now: Statement,
    between: readonly HashedCall[],
    isOutdated: (said: Statement, fact: HashedFact) => boolean,
  ): void {
    const isDeclared = isDeclaredSame(earlier, now);
    // With a contract, no other id matters.
    if (!isDeclared && !isSameQuestion(earlier.record, now.record)) return;
    const writes = isWrite(now.call.effect) ? [...between, now.call] : between;

    for (const pair of pairsOf(earlier, now, this.#learned)) {
      const { fact, other } = pair;
      const isSamePart = !fact.part || !other.part || (isDeclared && fact.part === other.part);
      if (!isSamePart || fact.numeric !== other.numeric) continue;
      const differs = fact.value !== other.value;
      const wasReplaced = (name: string): boolean => isOutdated(earlier, { ...other, name });
      const hasMoved = differs && (other.inProgress || wasReplaced(other.name) || wasReplaced(fact.name));
      if (this.#learned && writes.length === 0 && !hasMoved && this.fields.length < MAX_LEARNED_FIELDS) {
        this.fields.push(asComparison(earlier, now, pair, this.#learned));
      }
      if (!differs) continue;

      const sameFact = this.#basisOf(earlier, now, pair);
      const basis = hasMoved ? undefined : afterWrites(sameFact, writes);
      if (basis && !isRepeatOfDoubt(earlier, now, other, basis))
        this.#disagreements.push({ ...pair, earlier: earlier.call, basis });
      else
        this.skipped ||= sameFact !== undefined || (fact.name === other.name && isSameKind(earlier.record, now.record));
    }
  }

  /** How it is known that the two fields state the same fact, if it is. */
  #basisOf(earlier: Statement, now: Statement, { fact, other, agreement }: FieldPair): Basis | undefined {
    const isSameRecord =
      isSameKind(earlier.record, now.record) && [earlier, now].every(({ record }) => record.standing !== "possible");
    const isSameField = isSameRecord && fact.name === other.name;
    if (isSameField && (isDeclaredSame(earlier, now) || (fact.requested && other.requested))) return "declared";
    if (agreement && isSameFact(agreement)) return "learned";
    if (!isSameField || fact.generic || other.generic || (agreement && differsOrdinarily(agreement))) return undefined;
    return this.#movesByItself(now, fact) || this.#movesByItself(earlier, other) ? undefined : "inferred";
  }

  #movesByItself({ call }: Statement, { path }: HashedFact): boolean {
    const learned = this.#learned;
    return learned !== undefined && movingFields(learned.get(call.tool)).includes(learned.safePath(path));
  }
}

const isDeclaredSame = ({ record: a }: Statement, { record: b }: Statement): boolean =>
  a.standing === "declared" && b.standing === "declared" && isSameKind(a, b);

/** A write in between may explain a difference. One that is only guessed weakens a declared conflict to `inferred`. */
function afterWrites(basis: Basis | undefined, writes: readonly HashedCall[]): Basis | undefined {
  if (writes.length === 0) return basis;
  return basis === "declared" && writes.every(({ effect }) => effect !== "write") ? "inferred" : undefined;
}

/** Whether this conflict was already reported on the earlier result, and the tool only repeats its side of it. */
function isRepeatOfDoubt(earlier: Statement, now: Statement, { path }: HashedFact, basis: Basis): boolean {
  const { conflict } = earlier.call.outcome;
  return basis !== "declared" && conflict?.tool === now.call.tool && conflict.fields.includes(path);
}
