import { safeName } from "../../base/model/names.ts";
import { groupBy } from "../../base/util/group-by.ts";
import type { Call } from "../../calls/model/call.ts";
import { profileOf } from "../../calls/profile/profile.ts";
import { actionOf, type CallAction } from "./action.ts";
import type { Fingerprint } from "./fingerprint.ts";
import type { CallValues, Place, Position } from "./known-values.ts";
import { leavesOf, type Leaf } from "./leaves.ts";
import { withoutAddresses } from "./links.ts";
import { serverOf, type RunValues } from "./run-values.ts";
import { valuesIn, type ValueContext } from "./values.ts";
import { UNSPACED, wordsOf } from "./words.ts";

/** The values of one field that have the same kind and place. The map is from fingerprint to spelling checksum. */
type Group = Omit<Position, "field"> & { readonly values: Map<number, number> };

/** A write's result of up to this length is taken for the tool's own confirmation, which no outsider wrote. */
const MAX_CONFIRMATION_LENGTH = 300;
const CONFIRMS = new Set<CallAction>(["create", "update", "delete", "send"]);
const IS_UNSPACED = new RegExp(UNSPACED, "u");
const NO_TOPIC = /^(?:https|please|about|after|before|could|first|following|should|their|there|these|which|would)$/;

/** A small hash of exactly how a value is written, which tells a copy from a reformatted value. It is never 0. */
export const spellingChecksum = (ofSpelling: Fingerprint): number => (ofSpelling.short % 9999) + 1;

/** The values of a call that has ended, to be given to `KnownValues`. Secrets must have been scrubbed from it. */
export function valuesOf(call: Call, run: RunValues, spanId = call.spanId): CallValues {
  const { fingerprint, hash, tools } = run;
  const contract = tools.for(call.name);
  const profile = profileOf(call, contract);
  const [given, answer] = [leavesOf(call.arguments), leavesOf(call.result)];
  const context: ValueContext = {
    hash,
    fingerprint,
    isId: profile.isId,
    userSaid: (text) => run.user.phraseSaidAtMs(wordsOf(text)) < Infinity,
    isOnTopic: topicTest(given, run),
  };

  // The topic only decides a value's place, which is not kept for arguments.
  const ofArguments = { ...context, isOnTopic: () => true };
  const sent = new Set<number>();
  for (const leaf of given) for (const value of valuesIn(leaf, ofArguments)) sent.add(value.fingerprint);

  const length = answer.reduce((sum, { text }) => sum + text.length, 0);
  const isConfirmation = length <= MAX_CONFIRMATION_LENGTH && CONFIRMS.has(actionOf(call, contract));
  const isUntrusted = contract.untrusted ?? (isConfirmation ? false : undefined);
  const placeOf = (place: Place, { key }: Leaf): Place => {
    if (isUntrusted === false) return "field";
    // An untrusted tool's fields may be written by outsiders, so they count as free text, of the kind in which URLs are
    // meant to be opened. Ids stay fields, because the system assigns them.
    return isUntrusted && place === "field" && !context.isId(key) ? "link" : place;
  };

  const returned: CallValues["returned"] = [];
  for (const [path, leaves] of groupBy(answer, ({ path }) => path)) {
    const groups: Group[] = [];
    for (const leaf of withoutRepeats(leaves)) {
      for (const { fingerprint: value, spelling, kind, place } of valuesIn(leaf, context)) {
        const group = groupFor(value, { kind, place: placeOf(place, leaf), isEcho: sent.has(value) }, groups);
        group?.values.set(value, spelling ? spellingChecksum(fingerprint(spelling)) : 0);
      }
    }
    const field = groups.length > 0 ? safeName(path, hash) : "";
    for (const { values, ...position } of groups) returned.push({ field, ...position, values: [...values] });
  }

  const { id, name: tool, startMs, endMs } = call;
  return { source: { id, spanId, tool, server: serverOf(call, run), startMs, endMs }, sent: [...sent], returned };
}

/** The rows of a list often hold the same text in a field, and it need be read only once. */
const withoutRepeats = (leaves: Leaf[]): Iterable<Leaf> =>
  leaves.length > 1 ? new Map(leaves.map((leaf) => [leaf.text, leaf])).values() : leaves;

/** The group that a value belongs in, added to `groups` if it is new. Undefined if the value is not worth keeping. */
function groupFor(value: number, { kind, place, isEcho }: Omit<Group, "values">, groups: Group[]): Group | undefined {
  if (isEcho && place !== "field") return undefined;
  // A term adds nothing to a value of another kind that stands in the same place.
  const hasIt = (one: Group): boolean =>
    one.place === place && (one.kind === kind || kind === "term") && one.values.has(value);
  if (groups.some(hasIt)) return undefined;
  let group = groups.find((one) => one.kind === kind && one.place === place && one.isEcho === isEcho);
  if (!group) groups.push((group = { kind, place, isEcho, values: new Map() }));
  return group;
}

/** The words that can say what a text is about. Where there are no spaces, a word is about two characters. */
function topicsOf(text: string): string[] {
  const topics: string[] = [];
  const words = wordsOf(text);
  for (const [at, word] of words.entries()) {
    if (word.length >= 5 && !NO_TOPIC.test(word)) topics.push(word.endsWith("s") ? word.slice(0, -1) : word);
    else if (word.length === 1 && IS_UNSPACED.test(word)) topics.push(word + (words[at + 1] ?? " "));
  }
  return topics;
}

/** Tests whether a sentence shares a topic with the user's words or with the call's search query. */
function topicTest(given: readonly Leaf[], { user }: RunValues): (sentence: string) => boolean {
  let asked: Set<string> | undefined;
  const isSaid = (word: string): boolean => user.saidAtMs(word) < Infinity;
  const isTopic = (topic: string): boolean => asked!.has(topic) || isSaid(topic) || isSaid(`${topic}s`);
  return (sentence) => {
    asked ??= new Set(given.flatMap(({ key, text }) => (/^q$|query|search|keyword/i.test(key) ? topicsOf(text) : [])));
    // An attacker can put the task's words into a URL, so addresses do not make a sentence on topic.
    return (asked.size > 0 || user.hasSpoken) && topicsOf(withoutAddresses(sentence)).some(isTopic);
  };
}
