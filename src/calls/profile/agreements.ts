// Which fields of two tools state the same fact, learned from how often they agree about one record.
import { countDeviatingRun, countUsualRun, newDeviation, type Deviation } from "./deviation.ts";
import { count, FADE_RUNS, SURE_RUNS, type LearnedTool, type YesNoCounts } from "./learned-tool.ts";

const MAX_AGREEMENTS = 128;

/** A field of one kind of record in a tool's results. */
export interface FieldRef {
  /** As `toolKey` gives it. */
  readonly tool: string;
  /** Where the record is in the result, and what names it: `items[]#item_id`. */
  readonly record: string;
  readonly field: string;
  /** The `entity` that would join the two records in a contract, if one can. */
  readonly entity?: readonly string[];
}

/**
 * How two tools' fields have compared: `yes` counts the runs in which they agreed. Both tools' profiles hold a copy.
 */
export interface Agreement extends YesNoCounts {
  readonly own: FieldRef;
  readonly other: FieldRef;
  readonly sameName: boolean;
  /**
   * The hash of the only value on which the fields have agreed so far. Two flags that are always false agree by chance,
   * so this must be cleared by a second value before the agreement counts.
   */
  onlyValue?: string;
  /** Differences since it became sure. They are conflicts, so they are kept out of the tally. */
  deviation?: Deviation;
  /** The profile's count of runs when the two were last compared. */
  lastRun: number;
}

/** What one comparison of two fields showed. */
export interface FieldComparison extends Pick<Agreement, "own" | "other" | "sameName"> {
  readonly agreed: boolean;
  /** The hash of the value, if it is a number or a flag. */
  readonly number: string | undefined;
}

export const isSameFact = ({ yes, no, onlyValue }: Agreement): boolean =>
  yes >= SURE_RUNS && no * 50 <= yes && onlyValue === undefined;

/** Whether the fields differ too often for each difference to be a fault: in five runs, and a tenth of all. */
export const differsOften = ({ yes, no }: Agreement): boolean => no >= 5 && no * 9 >= yes;

export const differsOrdinarily = (agreement: Agreement): boolean =>
  agreement.yes + agreement.no >= SURE_RUNS && differsOften(agreement);

const isSameField = (a: FieldRef, b: FieldRef): boolean =>
  a.field === b.field && a.record === b.record && a.tool === b.tool;

const agreementOn = (tool: LearnedTool, own: FieldRef, other: FieldRef): Agreement | undefined =>
  tool.agreements.find((known) => isSameField(known.own, own) && isSameField(known.other, other));

function add(tool: LearnedTool, agreement: Agreement): boolean {
  // Chance agreements of numbers and flags are many, and must leave room for the others.
  const limit = agreement.onlyValue === undefined ? MAX_AGREEMENTS : MAX_AGREEMENTS / 2;
  if (tool.agreements.length >= limit) {
    tool.agreements = tool.agreements.filter(({ lastRun }) => tool.shape.runs - lastRun < FADE_RUNS);
  }
  return tool.agreements.length < limit && tool.agreements.push(agreement) > 0;
}

/** Counts a comparison in both profiles. Where two fields have now stopped agreeing for good, returns since when. */
export function countComparison(
  tool: LearnedTool,
  otherTool: LearnedTool,
  { own, other, sameName, agreed, number }: FieldComparison,
  atMs: number,
): number | undefined {
  let agreement = agreementOn(tool, own, other);
  if (!agreement) {
    agreement = { own, other, sameName, yes: 0, no: 0, onlyValue: sameName ? undefined : number, lastRun: 0 };
    if (!add(tool, agreement)) return undefined;
  }
  agreement.lastRun = tool.shape.runs;
  let sinceMs: number | undefined;
  if (agreed) {
    count(agreement, true);
    if (agreement.onlyValue !== number) agreement.onlyValue = undefined;
    if (agreement.deviation && countUsualRun(agreement.deviation)) agreement.deviation = undefined;
  } else if (isSameFact(agreement)) {
    sinceMs = countDeviatingRun((agreement.deviation ??= newDeviation(atMs)), atMs);
    if (sinceMs !== undefined) Object.assign(agreement, { yes: 0, no: SURE_RUNS, deviation: undefined });
  } else {
    count(agreement, false);
  }

  const mirrored = { ...agreement, own: other, other: own, lastRun: otherTool.shape.runs };
  const known = agreementOn(otherTool, other, own);
  if (known) Object.assign(known, { onlyValue: undefined, deviation: undefined }, mirrored);
  else add(otherTool, mirrored);
  return sinceMs;
}
