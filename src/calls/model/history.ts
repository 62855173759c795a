import { hash } from "node:crypto";
import { isJsonObject, type Json } from "../../base/json/json.ts";
import { append } from "../../base/util/group-by.ts";
import { readDefinitions, type Definitions } from "../dialects/definitions.ts";
import { parseEmbedded } from "../dialects/embedded.ts";
import { FlatList } from "../dialects/flattened.ts";
import { readMessages, type Proposal, type ToolResponse, type Utterance } from "../dialects/messages.ts";
import { recordedJson, type Recorded } from "../dialects/turns.ts";
import { REFUSED_BY_FRAMEWORK } from "../evidence/error-tables.ts";

/** An utterance, and for a proposal or a response the key that is the same in every history that repeats it. */
export interface HistoryEntry {
  readonly utterance: Utterance;
  readonly key?: string;
  /** The proposal that a response answers. */
  readonly answers?: Proposal;
}

interface OpenProposal {
  readonly label: string;
  readonly key: string;
  readonly proposal: Proposal;
}

const MAX_LABEL_LENGTH = 256;

const refusedTool = ({ value }: ToolResponse): string | undefined =>
  typeof value === "string" ? REFUSED_BY_FRAMEWORK.exec(value)?.[1] : undefined;

/** The first offset at which two texts differ. Bisection is far faster than a loop over characters. */
function firstDifference(a: string, b: string): number {
  let [same, limit] = [0, a.length];
  while (same < limit) {
    const middle = Math.ceil((same + limit) / 2);
    if (a.slice(same, middle) === b.slice(same, middle)) same = middle;
    else limit = middle - 1;
  }
  return same;
}

/** Whether an item put at this offset, before a `]`, would be read as the conversation's last message. */
function isEndOfMessages(text: string, at: number): boolean {
  const marker = "\uffff";
  const parsed = parseEmbedded(`${text.slice(0, at)},"${marker}"${text.slice(at)}`);
  const utterances: Utterance[] = [];
  readMessages(parsed, "user", utterances);
  const last = utterances.at(-1);
  return last?.kind === "user" && last.text === marker;
}

/** One conversation, read as it grows. Each model turn repeats all earlier ones, and only what is new is parsed. */
export class MessageHistory {
  /** The tools in the request that holds the messages, where it is more than a list of them. */
  offered: Definitions | undefined;
  #recorded: Recorded | undefined;
  /** The text from the `]` that closes the list of messages, once that is known. */
  #tail: string | undefined;
  /** The user's first words, which tell conversations apart where calls have no ids. */
  #opening: { readonly text: string; digest?: string } | undefined;
  readonly #occurrences = new Map<string, number>();
  /** Proposals not yet answered, by id and, for want of one, by name. */
  readonly #open = new Map<string, OpenProposal[]>();

  /** The proposals of the latest turn, for responses that can only be matched by their order. */
  #turn = { proposals: [] as OpenProposal[], answered: 0 };

  /** What `recorded` adds, or undefined when it is not this conversation grown longer. */
  extend(recorded: Recorded): HistoryEntry[] | undefined {
    const before = this.#recorded;
    let added: Json | undefined;
    if (typeof before === "string" && typeof recorded === "string") added = this.#addedTo(before, recorded);
    if (before instanceof FlatList && recorded instanceof FlatList) added = recorded.after(before);
    if (added === undefined) return undefined;
    this.#recorded = recorded;
    return this.#read(added, "user");
  }

  start(recorded: Recorded): HistoryEntry[] {
    this.#recorded = recorded;
    const parsed = parseEmbedded(recordedJson(recorded));
    if (Array.isArray(parsed)) this.#tail = "]";
    if (isJsonObject(parsed)) this.offered = readDefinitions(parsed);
    // JSON that was cut off is not the user's words: it holds tool results too.
    return typeof parsed === "string" && /^\s*[[{]\s*["{]/.test(parsed) ? [] : this.#read(parsed, "user");
  }

  /** The model's reply. It does not become part of the history until a later turn repeats it. */
  reply(recorded: Json): HistoryEntry[] {
    const branch = new MessageHistory();
    branch.#opening = this.#opening;
    const parsed = parseEmbedded(recorded);
    const entries = branch.#read(parsed, "assistant", this.#occurrences);
    const lastAsked = entries.findLastIndex(({ utterance }) => utterance.kind === "user");
    // An agent's output may be the whole conversation, which numbers its calls by itself.
    return lastAsked === -1 ? entries : new MessageHistory().#read(parsed, "assistant").slice(lastAsked + 1);
  }

  /** The messages that were put at the end of the list, where that is all that changed. A request may hold the list. */
  #addedTo(before: string, now: string): Json | undefined {
    if (now.length <= before.length) return now === before ? [] : undefined;
    const end = firstDifference(before, now);
    const tail = before.slice(end);
    if (!tail.startsWith("]") || now[end] !== "," || !now.endsWith(tail)) return undefined;
    // The list that grew may be another: of tools, of a message's parts, or of the rows in a result.
    if (this.#tail === undefined && isEndOfMessages(before, end)) this.#tail = tail;
    if (tail !== this.#tail) return undefined;
    const added = parseEmbedded(`[${now.slice(end + 1, -tail.length).trimStart()}]`);
    return Array.isArray(added) ? added : undefined;
  }

  #read(messages: Json, speaker: "user" | "assistant", earlier?: ReadonlyMap<string, number>): HistoryEntry[] {
    const utterances: Utterance[] = [];
    readMessages(messages, speaker, utterances);
    const entries: HistoryEntry[] = [];
    for (const utterance of utterances) {
      if (utterance.kind === "user") {
        this.#opening ??= { text: utterance.text };
        this.#turn = { proposals: [], answered: 0 };
      }
      if (utterance.kind === "response") entries.push(this.#answer(utterance));
      else if (utterance.kind !== "proposal") entries.push({ utterance });
      else if (!this.#isRestated(utterance)) entries.push({ utterance, key: this.#propose(utterance, earlier) });
    }
    return entries;
  }

  /**
   * A call's id, or else its name. A key is this label and a count, since some models repeat ids and some give none.
   */
  #labelOf({ id, name }: Proposal | ToolResponse): string {
    if (id !== undefined) return id.slice(0, MAX_LABEL_LENGTH);
    const opening = this.#opening ? (this.#opening.digest ??= hash("sha1", this.#opening.text).slice(0, 8)) : "";
    return `${name}@${opening}`.slice(0, MAX_LABEL_LENGTH);
  }

  /** Whether a proposal repeats an open one. LangChain lists a call both in the content and under `tool_calls`. */
  #isRestated({ id, name }: Proposal): boolean {
    return id !== undefined && id !== name && this.#open.get(id)?.at(-1)?.proposal.name === name;
  }

  #propose(proposal: Proposal, earlier?: ReadonlyMap<string, number>): string {
    const label = this.#labelOf(proposal);
    const count = this.#occurrences.get(label) ?? earlier?.get(label) ?? 0;
    this.#occurrences.set(label, count + 1);
    const key = `${label}#${count}`;
    const open = { label, key, proposal };
    append(this.#open, label, open);
    if (this.#turn.answered > 0) this.#turn = { proposals: [], answered: 0 };
    this.#turn.proposals.push(open);
    return key;
  }

  #answer(said: ToolResponse): HistoryEntry {
    const inOrder = this.#turn.proposals[this.#turn.answered++];
    const isAnonymous = said.id === undefined && said.name === undefined;
    const response = isAnonymous && !inOrder ? { ...said, name: refusedTool(said) } : said;
    if (isAnonymous && !inOrder && response.name === undefined) return { utterance: response };
    const label = isAnonymous && inOrder ? inOrder.label : this.#labelOf(response);
    const open = this.#open.get(label)?.shift();
    const key = open?.key ?? `${label}#${Math.max((this.#occurrences.get(label) ?? 0) - 1, 0)}`;
    return { utterance: response, key, answers: open?.proposal };
  }
}
