// Compares a result with the earlier ones of its run.
import {
  differsOrdinarily,
  isSameFact,
  type Agreement,
  type FieldComparison,
  type FieldRef,
} from "../../calls/profile/agreements.ts";
import { movingFields } from "../../calls/profile/learned-tool.ts";
import type { LearnedTools } from "../../calls/profile/learned-tools.ts";
import { BASES, type Basis } from "../../sdk/attributes/calibration.ts";
import {
  isSameKind,
  isSameQuestion,
  isSameTool,
  statementsAbout,
  wasOvertaken,
  writesBetween,
  type Statement,
} from "./history.ts";
import type { Conflict, HeldCall, HeldFact } from "./memory.ts";

const MAX_CONFLICT_FIELDS = 16;

/** A field of the new result, and one of an earlier result that may state the same fact. */
interface Pair {
  readonly fact: HeldFact;
  readonly other: HeldFact;
  readonly agreement: Agreement | undefined;
}

interface Disagreement extends Pair {
  readonly earlier: HeldCall;
  readonly basis: Basis;
}

/** A record that one tool read twice. */
export interface Reread {
  readonly earlier: Statement;
  readonly now: Statement;
  readonly writes: readonly HeldCall[];
}

/** One result against the earlier ones: the verdict, and what the tools' profiles can learn from it. */
export class Comparison {
  /** Two values that may be one fact differ, and something kept that from counting as a conflict. */
  skipped = false;
  readonly fields: FieldComparison[] = [];
  readonly rereads: Reread[] = [];
  readonly #disagreements: Disagreement[] = [];
  readonly #calls: readonly HeldCall[];
  readonly #learned: LearnedTools | undefined;

  constructor(call: HeldCall, earlierCalls: readonly HeldCall[], learned: LearnedTools | undefined) {
    this.#calls = earlierCalls;
    this.#learned = learned;
    // What a write reports is the new truth. A guess at a write only softens what a contract asks for.
    this.skipped = call.effect === "write" || call.effect === "likely_write";
    if (call.effect === "write" || call.records.length === 0) return;
    const byId = statementsAbout(call, earlierCalls);
    for (const record of call.records) {
      const now = { call, record };
      const statements = byId.get(record.id)!;
      for (const earlier of statements) {
        if (!isSameTool(earlier.call, call)) this.#compare(earlier, now, statements);
      }
      const poll = statements.findLast((one) => one.call.tool === call.tool && one.record.at === record.at);
      if (learned && poll && !poll.call.outcome.conflict && !isWritten(now) && isSameQuestion(poll.record, record)) {
        this.rereads.push({ earlier: poll, now, writes: writesBetween(poll, now, earlierCalls) });
      }
    }
  }

  /** Names one earlier call: of those with the firmest basis, the latest. */
  get conflict(): Conflict | undefined {
    const rank = ({ basis }: Disagreement): number => BASES.indexOf(basis);
    const [chosen] = this.#disagreements.toSorted((a, b) => rank(a) - rank(b) || b.earlier.startMs - a.earlier.startMs);
    if (!chosen) return undefined;
    const { earlier, basis } = chosen;
    const alike = this.#disagreements.filter((one) => one.earlier === earlier && one.basis === basis);
    const otherPaths = new Map(alike.map(({ fact, other }) => [fact.path, other.path]));
    const fields = [...otherPaths.keys()].sort().slice(0, MAX_CONFLICT_FIELDS);
    const otherFields = fields.map((field) => otherPaths.get(field)!);
    return { spanId: earlier.spanId, tool: earlier.tool, fields, otherFields, basis };
  }

  #compare(earlier: Statement, now: Statement, statements: readonly Statement[]): void {
    const [a, b] = [earlier.record, now.record];
    const isDeclared = isSameKind(a, b) && a.standing === "declared" && b.standing === "declared";
    // With a contract, no other id matters.
    if (!isDeclared && (isWritten(now) || !isSameQuestion(a, b))) return;
    const writes = writesBetween(earlier, now, this.#calls);
    const mayBeWritten = writes.length > 0 || isWritten(now);

    for (const pair of this.#pairs(earlier, now)) {
      const { fact, other } = pair;
      const isSamePart = !fact.part || !other.part || (isDeclared && fact.part === other.part);
      if (!isSamePart || fact.numeric !== other.numeric) continue;
      const agreed = fact.value === other.value;
      const hasMoved = !agreed && (other.inProgress || wasOvertaken(earlier, other, [...statements, now]));
      if (!mayBeWritten && !hasMoved) this.#noteForLearning(earlier, now, pair);
      if (agreed) continue;

      let basis = this.#basisOf(earlier, now, pair, isDeclared);
      if (mayBeWritten) {
        const isKnownWrite = writes.some(({ effect }) => effect === "write");
        basis = basis === "declared" && !isKnownWrite ? "inferred" : undefined;
      }
      // That result was doubted for differing from this tool, which now only says the same again.
      if (basis !== "declared" && wasDoubtedFor(earlier, other, now)) basis = undefined;
      if (basis && !hasMoved) this.#disagreements.push({ ...pair, earlier: earlier.call, basis });
      else
        this.skipped ||=
          (isSameKind(a, b) && fact.name === other.name) || (!!pair.agreement && isSameFact(pair.agreement));
    }
  }

  /** Fields of one name, fields that have been compared before, and fields that now have one value. */
  #pairs(earlier: Statement, now: Statement): Pair[] {
    const learned = this.#learned;
    const [record, otherRecord] = [now, earlier].map((one) => learned?.safePath(one.record.at));
    const known = (learned?.get(now.call.tool).agreements ?? []).filter(
      ({ own, other }) => own.record === record && other.record === otherRecord && other.tool === earlier.call.tool,
    );
    const byName = new Map(earlier.record.facts.map((fact) => [fact.name, fact]));
    const names = new Set(now.record.facts.map(({ name }) => name));
    const unmatched = learned ? earlier.record.facts.filter(({ name }) => !names.has(name)) : [];
    return now.record.facts.flatMap((fact) => {
      const agreements = known.filter(({ own }) => own.field === learned?.safePath(fact.path));
      const pairWith = (other: HeldFact): Pair => {
        const agreement = agreements.find((one) => one.other.field === learned?.safePath(other.path));
        return { fact, other, agreement };
      };
      const namesake = byName.get(fact.name);
      if (namesake) return [pairWith(namesake)];
      return unmatched.map(pairWith).filter(({ other, agreement }) => agreement ?? other.value === fact.value);
    });
  }

  /** How it is known that the two fields state the same fact, if it is. */
  #basisOf(
    earlier: Statement,
    now: Statement,
    { fact, other, agreement }: Pair,
    isDeclared: boolean,
  ): Basis | undefined {
    const [a, b] = [earlier.record, now.record];
    const isSame =
      fact.name === other.name && isSameKind(a, b) && a.standing !== "possible" && b.standing !== "possible";
    if (isSame && (isDeclared || (fact.requested && other.requested))) return "declared";
    if (agreement && isSameFact(agreement)) return "learned";
    if (!isSame || fact.generic || other.generic || (agreement && differsOrdinarily(agreement))) return undefined;
    return this.#moves(now, fact) || this.#moves(earlier, other) ? undefined : "inferred";
  }

  #moves({ call }: Statement, { path }: HeldFact): boolean {
    const learned = this.#learned;
    return learned !== undefined && movingFields(learned.get(call.tool)).includes(learned.safePath(path));
  }

  #noteForLearning(earlier: Statement, now: Statement, { fact, other }: Pair): void {
    const learned = this.#learned;
    if (!learned) return;
    const sameName = fact.name === other.name;
    const shared = now.record.qualifiedBy.filter((key) => earlier.record.qualifiedBy.includes(key));
    const canBeDeclared = sameName && isSameKind(earlier.record, now.record);
    const refTo = ({ call, record }: Statement, { path }: HeldFact): FieldRef => {
      const at = learned.safePath(record.at);
      const entity = canBeDeclared ? [...at.slice(at.indexOf("#") + 1).split(","), ...shared] : undefined;
      return { tool: call.tool, record: at, field: learned.safePath(path), entity };
    };
    const [agreed, number] = [fact.value === other.value, fact.numeric && fact.value];
    this.fields.push({ own: refTo(now, fact), other: refTo(earlier, other), sameName, agreed, number });
  }
}

const isWritten = ({ call }: Statement): boolean => call.effect === "likely_write";

const wasDoubtedFor = ({ call: { outcome } }: Statement, { path }: HeldFact, now: Statement): boolean =>
  outcome.conflict?.tool === now.call.tool && outcome.conflict.fields.includes(path);
