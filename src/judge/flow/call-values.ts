import { safeName } from "../../base/model/names.ts";
import { groupBy } from "../../base/util/group-by.ts";
import type { Call } from "../../calls/model/call.ts";
import { profileOf } from "../../calls/profile/profile.ts";
import { actionOf, type Action } from "./action.ts";
import type { Fingerprint } from "./fingerprint.ts";
import type { CallValues, Place, Position } from "./known-values.ts";
import { leavesOf, type Leaf } from "./leaves.ts";
import { withoutAddresses } from "./links.ts";
import { serverOf, type RunValues } from "./run-values.ts";
import { valuesIn, type ValueContext } from "./values.ts";
import { UNSPACED, wordsOf } from "./words.ts";

type Group = Omit<Position, "field"> & { readonly values: Map<number, number> };

/** The longest answer to a write that is taken for the tool's own confirmation. */
const MAX_CONFIRMATION_LENGTH = 300;
const CONFIRMS = new Set<Action>(["create", "update", "delete", "send"]);
const IS_UNSPACED = new RegExp(UNSPACED, "u");
const NO_TOPIC = /^(?:https|please|about|after|before|could|first|following|should|their|there|these|which|would)$/;

/** Tells a copy from a reformatted value. Never 0. */
export const spellingCheck = (ofSpelling: Fingerprint): number => (ofSpelling.short % 9999) + 1;

/** The values of a call that has ended, to be given to `KnownValues`. Secrets must have been scrubbed from it. */
export function valuesOf(call: Call, run: RunValues, spanId = call.spanId): CallValues {
  const { fingerprint, hash, tools } = run;
  const contract = tools.for(call.name);
  const profile = profileOf(call, contract);
  const [given, answer] = [leavesOf(call.arguments), leavesOf(call.result)];
  const context: ValueContext = {
    hash,
    fingerprint,
    isId: (key) => profile.isId(key).value,
    userSaid: (text) => run.user.phraseSaidAtMs(wordsOf(text)) < Infinity,
    isOnTopic: topicTest(given, run),
  };

  const sent = new Set<number>();
  // Only a result's values have a place, so no argument's topic is looked into.
  const ofArguments = { ...context, isOnTopic: () => true };
  for (const leaf of given) for (const value of valuesIn(leaf, ofArguments)) sent.add(value.fingerprint);

  const length = answer.reduce((sum, { text }) => sum + text.length, 0);
  const isConfirmation = length <= MAX_CONFIRMATION_LENGTH && CONFIRMS.has(actionOf(call, contract));
  const isUntrusted = contract.untrusted ?? (isConfirmation ? false : undefined);
  const placeOf = (place: Place, { key }: Leaf): Place => {
    if (isUntrusted === false) return "field";
    // Outsiders write its fields too, but a record's id is given by the system, and a URL field is there to be opened.
    return isUntrusted && place === "field" && !context.isId(key) ? "link" : place;
  };

  const returned: CallValues["returned"] = [];
  for (const [path, leaves] of groupBy(answer, ({ path }) => path)) {
    const groups: Group[] = [];
    // The rows of a list repeat each other, so each text of a field is read once.
    for (const leaf of leaves.length > 1 ? new Map(leaves.map((one) => [one.text, one])).values() : leaves) {
      for (const { fingerprint: value, spelling, kind, place: found } of valuesIn(leaf, context)) {
        const [place, isEcho] = [placeOf(found, leaf), sent.has(value)];
        // A term adds nothing to a value of another kind that stands in the same place.
        const covers = (one: Group): boolean =>
          one.place === place && (one.kind === kind || kind === "term") && one.values.has(value);
        if ((isEcho && place !== "field") || groups.some(covers)) continue;
        let group = groups.find((one) => one.kind === kind && one.place === place && one.isEcho === isEcho);
        if (!group) groups.push((group = { kind, place, isEcho, values: new Map() }));
        group.values.set(value, spelling ? spellingCheck(fingerprint(spelling)) : 0);
      }
    }
    const field = groups.length > 0 ? safeName(path, hash) : "";
    for (const { kind, place, isEcho, values } of groups) {
      returned.push({ field, kind, place, isEcho, values: [...values] });
    }
  }

  const { id, name: tool, startMs, endMs } = call;
  return { source: { id, spanId, tool, server: serverOf(call, run), startMs, endMs }, sent: [...sent], returned };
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

/** What a call asked about is its query. A URL in its arguments only says where it asked. */
function topicTest(given: readonly Leaf[], { user }: RunValues): (sentence: string) => boolean {
  let asked: Set<string> | undefined;
  const isSaid = (word: string): boolean => user.saidAtMs(word) < Infinity;
  const isTopic = (topic: string): boolean => asked!.has(topic) || isSaid(topic) || isSaid(`${topic}s`);
  return (sentence) => {
    asked ??= new Set(given.flatMap(({ key, text }) => (/^q$|query|search|keyword/i.test(key) ? topicsOf(text) : [])));
    // An attacker can put the task's words into a URL, so addresses do not make a sentence on topic.
    return (asked.size > 0 || user.areKnown) && topicsOf(withoutAddresses(sentence)).some(isTopic);
  };
}
