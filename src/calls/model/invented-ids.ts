import { stringifyJson } from "../../base/json/json.ts";
import { isScrubbed } from "../../base/text/secret-marker.ts";
import type { Conversation } from "./conversation.ts";
import type { CallDraft } from "./drafts.ts";
import { idsIn } from "./identifiers.ts";

const MIN_ID_LENGTH = 3;

/** A model may add a prefix, a dash or zeros to an id that it read, so only the numbers in it are compared. */
const numbersIn = (text: string): string[] => (text.match(/\d+/g) ?? []).map((digits) => digits.replace(/^0+/, ""));

/**
 * For failed calls, given in start order, whether the model sent an id that it had been shown nowhere. A call gets no
 * answer unless all that the model could have taken the id from is on record.
 */
export function findInventedIds(
  drafts: readonly CallDraft[],
  { userTexts, background }: Conversation,
  hasEarlierParts: boolean,
): Map<CallDraft, boolean> | undefined {
  if (userTexts.length === 0 || !drafts.some(({ call }) => call.ending === "failed")) return undefined;
  // Earlier results have left with their spans, unless a history in this part repeats them.
  if (hasEarlierParts && !background.hasResults) return undefined;

  const answers = new Map<CallDraft, boolean>();
  const shown = new Set<string>();
  // Most failed calls have no id with a number in it, so nothing is read until one does.
  const unread = [...new Set(background.values)];
  for (const { text } of userTexts) unread.push(text);
  const wasShown = (number: string): boolean => {
    while (!shown.has(number) && unread.length > 0) {
      const value = unread.pop() ?? null;
      for (const each of numbersIn(typeof value === "string" ? value : stringifyJson(value))) shown.add(each);
    }
    return shown.has(number);
  };
  // An id with no digits may be a word that the model was right to derive.
  const isInvented = (id: string): boolean =>
    id.length >= MIN_ID_LENGTH && !isScrubbed(id) && !numbersIn(id).every(wasShown);

  for (const draft of drafts) {
    const { call, exchange } = draft;
    if (call.ending === "failed") {
      answers.set(draft, idsIn(call.proposedArguments ?? call.arguments).some(isInvented));
    } else if (call.ending === "returned" || call.ending === "unknown") {
      const result = call.result ?? exchange?.response?.value;
      if (result === undefined) break;
      unread.push(result);
    }
  }
  return answers;
}
