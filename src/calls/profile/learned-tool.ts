// What earlier calls have shown of one tool. It is stored as JSON, and holds names, counts and hashes, never a value.
import type { Agreement } from "./agreements.ts";
import type { LearnedShape } from "./shape.ts";

/** What has held in this many runs is relied on. */
export const SURE_RUNS = 20;
/** What has not been seen in this many of the tool's runs is forgotten. */
export const FADE_RUNS = 1000;

const MAX_DURATIONS = 32;
const MAX_DEFINITION_HASHES = 48;
/** The most versions that are kept of one part of a definition, as one service sees it. */
const MAX_VERSIONS = 4;
const MAX_TALLIES = 32;

export interface DefinitionVersion {
  readonly part: "input_schema" | "output_schema" | "description";
  /** The hash of the service that saw it. Frameworks word one tool differently, so each has its own versions. */
  readonly seenBy: string;
  readonly hash: string;
  /** A later run has shown it too. */
  isRepeated?: true;
}

/** In how many runs something was so, and in how many it was not. */
export interface YesNoCounts {
  yes: number;
  no: number;
}

export interface LearnedTool {
  readonly server: string;
  readonly name: string;
  readonly shape: LearnedShape;
  agreements: Agreement[];
  /** For each `FieldRef.record`, the runs in which it was the result's main record. */
  readonly identities: [record: string, YesNoCounts][];
  /** By path: whether the field had changed when the record was read again, with no write between. */
  readonly moves: [path: string, YesNoCounts][];
  /** Whether a record had changed when it was read again, with only this tool between. */
  readonly changesReads: YesNoCounts;
  /** Whether a call failed. It counts calls, not runs. */
  readonly failures: YesNoCounts;
  /** The durations of the latest calls that returned. */
  durationsMs: number[];
  /** The newest last. */
  definitions: DefinitionVersion[];
}

export const newLearnedTool = (server: string, name: string): LearnedTool => ({
  server,
  name,
  shape: { runs: 0, forms: {}, fields: [], layouts: [], options: [], gaps: [] },
  agreements: [],
  identities: [],
  moves: [],
  changesReads: { yes: 0, no: 0 },
  failures: { yes: 0, no: 0 },
  durationsMs: [],
  definitions: [],
});

/** Counts one observation. Old counts are halved now and then, so that recent ones weigh more. */
export function count(tally: YesNoCounts, isSo: boolean): void {
  tally[isSo ? "yes" : "no"]++;
  if (tally.yes + tally.no < FADE_RUNS) return;
  tally.yes >>= 1;
  tally.no >>= 1;
}

/**
 * Counts in the name's tally. A tally starts only with the first `yes`, so that names which never have one take no
 * room.
 */
export function countByName(tallies: [string, YesNoCounts][], name: string, isSo: boolean): void {
  const tally = tallies.find(([known]) => known === name)?.[1];
  if (tally) count(tally, isSo);
  else if (isSo && tallies.length < MAX_TALLIES) tallies.push([name, { yes: 1, no: 0 }]);
}

export function countCall(tool: LearnedTool, failed: boolean, durationMs: number): void {
  count(tool.failures, failed);
  if (!failed && tool.durationsMs.push(Math.round(durationMs)) > MAX_DURATIONS) tool.durationsMs.shift();
}

/**
 * Notes a version of a definition, and tells whether it is a change. A known version never is, since old and new
 * alternate during a rollout. Text that is new in every run, such as one with the time in it, is one change only.
 */
export function noteDefinition(tool: LearnedTool, version: DefinitionVersion): boolean {
  const known = tool.definitions.filter(({ part, seenBy }) => part === version.part && seenBy === version.seenBy);
  const same = known.find(({ hash }) => hash === version.hash);
  if (same) {
    same.isRepeated = true;
    return false;
  }
  const dropped = known.length >= MAX_VERSIONS ? known[0] : undefined;
  tool.definitions = [...tool.definitions.filter((one) => one !== dropped), version].slice(-MAX_DEFINITION_HASHES);
  return known.length === 1 || known.at(-1)?.isRepeated === true;
}

/** The paths of the fields that often differ from one read to the next. */
export const movingFields = ({ moves }: LearnedTool): string[] =>
  moves.filter(([, { yes, no }]) => yes >= 5 && yes * 4 >= no).map(([path]) => path);

/**
 * Whether traffic shows that the tool writes. A few changes are enough, since to take a writer for a reader is worse.
 */
export function learnedWrites({ changesReads: { yes, no } }: LearnedTool): boolean | undefined {
  if (yes >= 3 && yes * 10 >= no) return true;
  return yes === 0 && no >= SURE_RUNS ? false : undefined;
}
