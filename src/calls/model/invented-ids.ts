import { stringifyJson } from "../../base/json/json.ts";
import { isScrubbed } from "../../base/text/secret-marker.ts";
import type { Conversation } from "./conversation.ts";
import type { CallDraft } from "./drafts.ts";
import { idsIn } from "./identifiers.ts";

const MIN_ID_LENGTH = 3;

/** The numbers in a text. Only they are compared, since a model may add a prefix, a dash or zeros to an id. */
const numbersIn = (text: string): string[] => (text.match(/\d+/g) ?? []).map((digits) => digits.replace(/^0+/, ""));

/**
 * Sets `hasInventedId` on failed calls, which must be in start order. It stays undefined unless everything that the
 * model could have taken an id from is on record.
 */
export function markInventedIds(drafts: CallDraft[], conversation: Conversation, hasEarlierParts: boolean): void {
  const { userTexts, background } = conversation;
  if (userTexts.length === 0 || !drafts.some(({ call }) => call.ending === "failed")) return;
  // The results of earlier parts are gone, unless a history in this part repeats them.
  if (hasEarlierParts && !background.hasResults) return;

  const shown = new Set<string>();
  // Most failed calls have no id with a number in it, so nothing is read until one does.
  const unread = [...new Set(background.values), ...userTexts.map(({ text }) => text)];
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

  for (const { call, exchange } of drafts) {
    if (call.ending === "failed") {
      call.hasInventedId = idsIn(call.proposedArguments ?? call.arguments).some(isInvented);
    } else if (call.ending === "returned" || call.ending === "unknown") {
      const result = call.result ?? exchange?.response?.value;
      if (result === undefined) break;
      unread.push(result);
    }
  }
}
