// Which fields a tool's results have, and what a new result lacks beside them.
import { countDeviatingRun, countUsualRun, newDeviation, type Deviation } from "./deviation.ts";
import { FADE_RUNS, SURE_RUNS } from "./learned-tool.ts";
import { areUsual, learnOptions, type LearnedOptions } from "./options.ts";
import { parentOf, type ResultForm, type ResultShape } from "./result-shape.ts";

const MAX_FIELDS = 256;
const MAX_LAYOUTS = 16;
const MAX_LAYOUT_FIELDS = 64;
const MAX_GAPS = 8;
/** Runs between two passes that forget what is old. */
const FADE_EVERY = 10;

/** `lastRun`, here and below, is the value of `LearnedShape.runs` when the thing was last seen. */
interface Seen {
  runs: number;
  lastRun: number;
}

export interface LearnedField extends Seen {
  readonly path: string;
  types: string[];
  /** The runs since a usual result last lacked it. */
  streak: number;
  optional: boolean;
}

/** The top-level names of one of the tool's usual kinds of result. */
interface ResultLayout extends Seen {
  readonly names: readonly string[];
}

export interface LearnedShape {
  /** The runs that have taught it. */
  runs: number;
  /** When each form of result was last seen. */
  readonly forms: Partial<Record<ResultForm, number>>;
  fields: LearnedField[];
  layouts: ResultLayout[];
  readonly options: LearnedOptions;
  /** Recent gaps, which may yet prove to be a lasting change. */
  gaps: (Deviation & Pick<ShapeGap, "missing" | "isText">)[];
}

/** What a result lacks. `isText` says that it lacks everything, being text where the tool always gave data. */
export interface ShapeGap {
  readonly completeness: number;
  readonly missing: string[];
  readonly isText?: true;
}

/** Tells whether this run has yet to be counted for the key. */
export type OncePerRun = (key: string) => boolean;

export const isAlwaysGiven = ({ streak, optional }: LearnedField): boolean =>
  streak >= (optional ? FADE_RUNS : SURE_RUNS);

/** What a result lacks. Undefined while the tool is being learned, and where nothing is expected of the result. */
export function gapIn(result: ResultShape, learned: LearnedShape): ShapeGap | undefined {
  if (learned.runs < SURE_RUNS) return undefined;
  const always = learned.fields.filter(isAlwaysGiven).map(({ path }) => path);
  if (result.form === "text") {
    // A list of plain values may come as its only item.
    const gaveRecords = learned.forms.object !== undefined || learned.fields.length > 0;
    if (learned.forms.text !== undefined || !gaveRecords) return undefined;
    return { completeness: 0, missing: always.filter((path) => parentOf(path) === ""), isText: true };
  }
  const expected = always.filter((path) => result.objects.has(parentOf(path)));
  // In a list, a field counts by the share of records that have it.
  const shareOf = (path: string): number => (result.fields.get(path)?.given ?? 0) / result.objects.get(parentOf(path))!;
  const lost = namesLost(result.layout, learned.layouts);
  const lacking = expected.filter((path) => shareOf(path) < 1);
  if (lacking.length + lost.length === 0) return expected.length > 0 ? { completeness: 1, missing: [] } : undefined;

  const top = expected.filter((path) => parentOf(path) === "");
  const leaves = expected.filter((path) => !result.objects.has(path) && !result.objects.has(`${path}[]`));
  // The many fields inside one part must not hide that other parts are gone, so the top level is also scored alone.
  const scores = [top, leaves].filter(({ length }) => length > 0).map((paths) => mean(paths.map(shareOf)));
  if (lost.length > 0) scores.push(result.layout.length / (result.layout.length + lost.length));
  const missing = [...new Set([...lacking, ...lost])];
  return scores.length > 0 ? { completeness: Math.min(...scores), missing } : undefined;
}

/** A result that was asked for in a new way may rightly lack fields. It is neither doubted nor learned from. */
export const isExcused = (gap: ShapeGap, result: ResultShape, learned: LearnedShape): boolean =>
  gap.completeness < 1 && !areUsual(result.options, learned.options);

const mean = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;

/** Whether `whole` has all these names, in this order. */
function isPartOf(names: readonly string[], whole: readonly string[]): boolean {
  let at = 0;
  return names.every((name) => (at = whole.indexOf(name, at) + 1) > 0);
}

const haveSameNames = (a: ResultLayout, b: ResultLayout): boolean =>
  a.names.length === b.names.length && a.names.every((name) => b.names.includes(name));

/**
 * The top-level names that a result has lost. A tool with several kinds of result may have few fields that it always
 * gives, so the result is also compared with each usual layout. If it contains none of them and is a subset of one, it
 * has lost the rest of that one. Key order helps to match them, as a program writes its keys the same way each time.
 */
function namesLost(names: readonly string[], layouts: readonly ResultLayout[]): string[] {
  // With the list full, the tool has more kinds than are known.
  if (names.length === 0 || layouts.length >= MAX_LAYOUTS) return [];
  if (layouts.some((layout) => isPartOf(layout.names, names))) return [];
  // If two layouts differ only in order, the order of the keys tells nothing.
  if (layouts.some((a) => layouts.some((b) => a !== b && haveSameNames(a, b)))) return [];
  const wholes = layouts.filter((layout) => isPartOf(names, layout.names));
  if (wholes.reduce((runs, layout) => runs + layout.runs, 0) < SURE_RUNS) return [];
  return wholes[0]!.names.filter((name) => !names.includes(name) && wholes.every((one) => one.names.includes(name)));
}

/** Learns from a result that nothing is wrong with. */
export function learnShape(learned: LearnedShape, result: ResultShape, once: OncePerRun): void {
  learnOptions(learned.options, result.options, learned.runs === 0);
  const isNewRun = once("shape");
  if (isNewRun) learned.runs++;
  learned.forms[result.form] = learned.runs;
  learnFields(learned, result, isNewRun);
  learnLayout(learned, result.layout, once);
  learned.gaps = learned.gaps.filter((gap) => {
    const isDisproved =
      gap.isText || gap.missing.some((path) => result.fields.has(path) || result.layout.includes(path));
    return !(isDisproved && once(`no gap ${gap.missing.join()}`) && countUsualRun(gap));
  });
  if (isNewRun && learned.runs % FADE_EVERY === 0) fade(learned);
}

function learnFields(learned: LearnedShape, result: ResultShape, isNewRun: boolean): void {
  const { runs, fields } = learned;
  if (fields.filter(({ path }) => result.fields.has(path)).length < result.fields.size) addNewFields(learned, result);
  for (const field of fields) {
    const given = result.fields.get(field.path);
    if (given) {
      if (isNewRun || field.runs === 0) {
        field.runs++;
        field.streak++;
      }
      field.lastRun = runs;
      for (const type of given.types) if (!field.types.includes(type)) field.types.push(type);
    }
    const objects = result.objects.get(parentOf(field.path)) ?? 0;
    if ((given?.given ?? 0) < objects) Object.assign(field, { streak: 0, optional: true });
  }
}

function addNewFields({ runs, fields }: LearnedShape, result: ResultShape): void {
  const known = new Set(fields.map(({ path }) => path));
  const knownParents = new Set(fields.map(({ path }) => parentOf(path)));
  for (const path of result.fields.keys()) {
    if (known.has(path) || fields.length >= MAX_FIELDS) continue;
    // While the tool is being learned, a field that earlier results lacked is optional. Later, it is taken as an
    // addition.
    const optional = runs <= SURE_RUNS && knownParents.has(parentOf(path));
    fields.push({ path, types: [], runs: 0, lastRun: 0, streak: 0, optional });
  }
}

function learnLayout({ layouts, runs }: LearnedShape, names: readonly string[], once: OncePerRun): void {
  if (names.length === 0 || names.length > MAX_LAYOUT_FIELDS || !once(`layout ${names.join()}`)) return;
  const layout = layouts.find((known) => known.names.length === names.length && isPartOf(names, known.names));
  if (layout) Object.assign(layout, { runs: layout.runs + 1, lastRun: runs });
  else if (layouts.length < MAX_LAYOUTS) layouts.push({ names, runs: 1, lastRun: runs });
}

function fade(learned: LearnedShape): void {
  const isRecent = (lastRun: number, runs = FADE_RUNS): boolean => learned.runs - lastRun < runs;
  // A key that came only once or twice is probably data, and is dropped sooner so that real fields have room.
  learned.fields = learned.fields.filter(({ runs, lastRun }) => isRecent(lastRun, runs < 3 ? SURE_RUNS : FADE_RUNS));
  learned.layouts = learned.layouts.filter(({ lastRun }) => isRecent(lastRun));
  for (const [form, lastRun] of Object.entries(learned.forms))
    if (!isRecent(lastRun)) delete learned.forms[form as ResultForm];
}

/** Counts a result with a gap. Once that gap has lasted it becomes the tool's shape, and this returns when it began. */
export function countGap(
  learned: LearnedShape,
  { missing, isText }: ShapeGap,
  atMs: number,
  once: OncePerRun,
): number | undefined {
  if (!once(`gap ${isText} ${missing.join()}`)) return undefined;
  let gap = learned.gaps.find((known) => known.isText === isText && known.missing.join() === missing.join());
  if (!gap) {
    gap = { ...newDeviation(atMs), missing, isText };
    learned.gaps = [gap, ...learned.gaps.toSorted((a, b) => b.runs - a.runs)].slice(0, MAX_GAPS);
  }
  const sinceMs = countDeviatingRun(gap, atMs);
  if (sinceMs === undefined) return undefined;
  learned.gaps = [];
  if (isText) {
    learned.forms.text = learned.runs;
  } else {
    // They are forgotten, not made optional: should they come back for good, they are soon expected again.
    learned.fields = learned.fields.filter(({ path }) => !missing.includes(path));
    learned.layouts = learned.layouts.filter(({ names }) => !names.some((name) => missing.includes(name)));
  }
  return sinceMs;
}
