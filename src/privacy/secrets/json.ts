import { endOfJsonString, MAX_JSON_DEPTH } from "../../base/json/json.ts";
import { codeAt } from "../../base/text/code-at.ts";
import { blankMarker } from "../../base/text/secret-marker.ts";
import { findKeyLine, isKeyOpenAfter } from "./private-keys.ts";
import { JSON_ESCAPE, placeInEscaped, unescape } from "./escapes.ts";
import { addShifted, mergeOverlaps, replaced, type Detection } from "./detection.ts";
import { ANY_SECRET, isTelling, type Sense, type SenseOf } from "./names.ts";
import type { CleanText, Passages } from "./clean-text.ts";
import { isLabel, ListReader, senseOfMember, senseOfValue, type Columns, type Key } from "./structure.ts";

/** How the strings and numbers inside JSON are searched. */
export interface LeafSearch {
  readonly senseOf: SenseOf;
  /** A pattern rule must see everything, so with one no shortcut is taken. */
  readonly hasPatterns: boolean;
  keyOf(name: string): Key;
  /**
   * Where the string that opens there ends, or -1 unless it is quiet: short, without escapes, and sure to be clean
   * unless its key says otherwise. As a key, a quiet string has no role and no telling sense.
   */
  endOfQuietString(text: string, open: number): number;
  inText(text: string, sense: Sense | undefined, depth: number): Detection[] | undefined;
  inListItem(text: string, sense: Sense | undefined, list: ListReader, depth: number): Detection[] | undefined;
  inNumber(digits: string, sense: Sense | undefined): Detection | undefined;
}

interface Frame {
  readonly parent: Frame | undefined;
  readonly nesting: number;
  readonly isObject: boolean;
  /** Null until it is asked for, where it is known not to be telling. */
  sense: Sense | undefined | null;
  /** Where the key of the member being read opens, or -1 where a key comes next. */
  keyAt: number;
  /** A quiet key is only looked up when its value calls for a search. */
  key: Key | undefined;
  label: Sense | undefined;
  /** Where the string of a `value` member opens, in case its `name` comes later. */
  valueAt: number;
  valueKey: string;
  list: ListReader | undefined;
  readonly start: number;
  /** The position of the item or member that is being read. */
  index: number;
  /** The columns of a list of headings that is a member of this object, or the first item of this list. */
  header: Columns | undefined;
  /** In a list, the objects that have been read since the last passage was noted. */
  passage: { readonly start: number; readonly foundBefore: number } | undefined;
}

const [QUOTE, COMMA, COLON, SPACE, LINE_FEED, RETURN, TAB] = [0x22, 0x2c, 0x3a, 0x20, 0x0a, 0x0d, 0x09];
const [OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = [0x7b, 0x7d, 0x5b, 0x5d];
const SCALAR = /-?\d[\d.eE+-]*|true|false|null/y;
const isKubernetesSecret = (text: string) => text.includes("Secret") && /"kind": ?"Secret(?:List)?"/.test(text);
/** Each passage costs a digest, so short messages are noted together. */
const MIN_PASSAGE_LENGTH = 1024;

const newFrame = (parent: Frame | undefined, start: number, isObject: boolean, sense: Frame["sense"]): Frame => ({
  parent,
  nesting: parent ? parent.nesting + 1 : 0,
  isObject,
  sense,
  keyAt: -1,
  key: undefined,
  label: undefined,
  valueAt: -1,
  valueKey: "",
  list: undefined,
  start,
  index: 0,
  header: undefined,
  passage: undefined,
});

/** A conversation grows at its end, so its earlier messages keep their place in their list. */
const placeIn = (list: Frame, at: number): number => (at - list.start) * MAX_JSON_DEPTH + list.nesting;

const isList = ({ isObject, parent }: Frame): boolean => !isObject && parent !== undefined;

/** For a row in `[headings, row, …]` or `{ "columns": headings, "rows": [row, …] }`. */
const headerOf = ({ parent }: Frame): Columns | undefined =>
  parent?.isObject ? undefined : (parent?.header ?? parent?.parent?.header);

/** Whether the value that comes next is known to have no telling sense, without looking anything up. */
const isUnnamed = ({ key, sense, parent }: Frame): boolean =>
  key === undefined && !isTelling(sense ?? undefined) && parent?.key?.role !== "data";

/**
 * Searches JSON token by token instead of parsing it. So it may be cut off, a detection never
 * leaves its string, and every other byte, those of numbers included, stays as it was.
 * With `clean`, it passes over the objects of a list that it found clean before.
 */
export class JsonSearch {
  readonly #text: string;
  readonly #leaves: LeafSearch;
  readonly #depth: number;
  readonly #found: Detection[];
  readonly #passages: Passages | undefined;
  #isKubernetesSecret: boolean | undefined;
  /** Between the first and last lines of a private key that comes as a string for each line. */
  #isInPrivateKey = false;

  constructor(text: string, leaves: LeafSearch, depth: number, found: Detection[], clean?: CleanText) {
    this.#text = text;
    this.#leaves = leaves;
    this.#depth = depth;
    this.#found = found;
    this.#passages = text.length < MIN_PASSAGE_LENGTH ? undefined : clean?.passagesIn(text);
  }

  /** Reads the value that opens at `start`. Returns where it ends or, if it stops being JSON, where its last member began. */
  read(start: number, sense: Sense | undefined): number {
    const text = this.#text;
    const root = newFrame(undefined, start, false, sense);
    let frame = root;
    let memberStart = start;
    let index = start;
    const { length } = text;
    while (index < length) {
      switch (codeAt(text, index)) {
        case QUOTE: {
          const quietEnd = this.#leaves.endOfQuietString(text, index);
          const end = quietEnd === -1 ? endOfJsonString(text, index) : quietEnd;
          if (!endsToken(text, end)) return memberStart;
          if (!frame.isObject) {
            // A string says something about the next one, so no passage may hold it.
            frame.passage = undefined;
            const given = this.#senseOf(frame) ?? headerOf(frame)?.get(frame.index);
            this.#search(index, end, given, (frame.list ??= new ListReader()));
          } else if (frame.keyAt === -1) {
            // `{"x-api-key", "…"}` is a pair in several languages.
            if (codeAt(text, end) === COMMA) return index;
            frame.keyAt = memberStart = index;
            if (quietEnd === -1) frame.key = this.#readKey(index, end);
          } else if (quietEnd === -1 || !isUnnamed(frame)) {
            this.#readMember(index, end, frame, quietEnd !== -1);
          }
          index = end;
          break;
        }
        case OPEN_BRACE:
        case OPEN_BRACKET: {
          if (frame.nesting >= MAX_JSON_DEPTH) return memberStart;
          const isObject = codeAt(text, index) === OPEN_BRACE;
          const cleanLength = isObject && isList(frame) ? this.#beforeItem(frame, index) : 0;
          if (cleanLength > 0) memberStart = index += cleanLength;
          else frame = newFrame(frame, index++, isObject, isUnnamed(frame) ? null : this.#senseIn(frame));
          break;
        }
        case CLOSE_BRACE:
        case CLOSE_BRACKET: {
          const { isObject, list } = frame;
          frame = frame.parent ?? root;
          if (list?.columns && (frame.isObject || frame.index === 0)) frame.header = list.columns;
          index++;
          if (isObject && isList(frame)) this.#afterItem(frame, (memberStart = index));
          break;
        }
        case COMMA:
          frame.keyAt = -1;
          frame.key = undefined;
          frame.index++;
          index++;
          break;
        case COLON:
        case SPACE:
        case LINE_FEED:
        case RETURN:
        case TAB:
          index++;
          break;
        default: {
          SCALAR.lastIndex = index;
          if (!SCALAR.test(text) || !endsToken(text, SCALAR.lastIndex)) return memberStart;
          const end = SCALAR.lastIndex;
          if (this.#leaves.hasPatterns || !isUnnamed(frame)) this.#readScalar(index, end, this.#senseIn(frame));
          index = end;
        }
      }
      if (frame === root) break;
    }
    return index;
  }

  /** Returns the length of the clean passage that starts with this object, or 0. */
  #beforeItem(list: Frame, start: number): number {
    if (!this.#passages || list.passage) return 0;
    // What stands around a passage may make a secret of what was clean elsewhere.
    if (this.#isInPrivateKey || this.#senseOf(list) || headerOf(list) || this.#holdsKubernetesSecret()) return 0;
    const length = this.#passages.lengthAt(start, placeIn(list, start));
    if (length === 0) list.passage = { start, foundBefore: this.#found.length };
    return length;
  }

  #afterItem(list: Frame, end: number): void {
    if (!list.passage) return;
    const { start, foundBefore } = list.passage;
    const isClean = this.#found.length === foundBefore && !this.#isInPrivateKey;
    if (isClean && end - start < MIN_PASSAGE_LENGTH) return;
    list.passage = undefined;
    // The only part of a message is noted with that message.
    const isOnlyItem = start === list.start + 1 && this.#text[end] === "]";
    if (isClean && !isOnlyItem) this.#passages?.add(start, end, placeIn(list, start));
  }

  /** Its `kind` may stand anywhere, and makes secrets of all `data`. */
  #holdsKubernetesSecret(): boolean {
    return (this.#isKubernetesSecret ??= isKubernetesSecret(this.#text));
  }

  #senseOf(frame: Frame): Sense | undefined {
    if (frame.sense === null) frame.sense = this.#senseIn(frame.parent!);
    return frame.sense;
  }

  /** The sense of the value that is being read. */
  #senseIn(frame: Frame): Sense | undefined {
    const { keyAt, label, parent } = frame;
    if (keyAt === -1) return this.#senseOf(frame);
    frame.key ??= this.#readKey(keyAt, endOfJsonString(this.#text, keyAt));
    if (parent?.key?.role === "data" && this.#holdsKubernetesSecret()) return ANY_SECRET;
    return senseOfMember(frame.key, this.#senseOf(frame), label);
  }

  #readScalar(start: number, end: number, sense: Sense | undefined): void {
    if (sense?.needs !== "any" && !this.#leaves.hasPatterns) return;
    const detection = this.#leaves.inNumber(this.#text.slice(start, end), sense);
    if (detection) this.#found.push({ ...detection, start, end, quote: '"' });
  }

  #readKey(open: number, end: number): Key {
    const spelled = this.#leaves.keyOf(this.#between(open, end));
    return spelled.isClean ? spelled : this.#leaves.keyOf(this.#search(open, end, undefined));
  }

  #readMember(open: number, end: number, frame: Frame, isQuiet: boolean): void {
    const sense = this.#senseIn(frame);
    const { name, role } = frame.key!;
    const content =
      isQuiet && !isTelling(sense) ? undefined : this.#search(open, end, sense, undefined, role !== "label");
    if (role === "label") this.#label(frame, content ?? this.#between(open, end));
    if (role !== "value") return;
    frame.valueKey = name;
    frame.valueAt = open;
  }

  #label(frame: Frame, name: string): void {
    const label = this.#leaves.senseOf(name);
    if (!isLabel(frame.key!.name, label) || (isTelling(frame.label) && !isTelling(label))) return;
    frame.label = label;
    if (frame.valueAt === -1) return;
    // The value was judged under another sense.
    if (this.#found.length > 0) this.#found.at(-1)!.isFinal = false;
    this.#search(frame.valueAt, endOfJsonString(this.#text, frame.valueAt), senseOfValue(frame.valueKey, label));
    frame.valueAt = -1;
  }

  /** A string as it is spelled, without its quotes. */
  #between(open: number, end: number): string {
    const text = this.#text;
    // With a space added, a string that was cut off ends one later.
    const isClosed = end < text.length || endOfJsonString(`${text.slice(open)} `, 0) === end - open;
    return text.slice(open + 1, isClosed ? end - 1 : end);
  }

  /** Searches one string and returns its content. `standsAlone` is for one that says nothing about the others. */
  #search(open: number, end: number, sense: Sense | undefined, list?: ListReader, standsAlone = false): string {
    const raw = this.#between(open, end);
    const content = raw.includes("\\") ? contentOf(this.#text.slice(open, end), raw) : raw;
    const keyLine = this.#isInPrivateKey ? findKeyLine(content) : undefined;
    this.#isInPrivateKey = isKeyOpenAfter(content, this.#isInPrivateKey);
    let inner = list
      ? this.#leaves.inListItem(content, sense, list, this.#depth + 1)
      : this.#leaves.inText(content, sense, this.#depth + 1);
    if (keyLine) inner = [keyLine, ...(inner ?? [])];
    if (!inner) return content;
    const merged = mergeOverlaps(inner);
    const isFinal = standsAlone && this.#isSettled(content, merged, sense);
    for (const detection of merged) {
      detection.quote &&= JSON.stringify(detection.quote).slice(1, -1);
      detection.isFinal = isFinal;
    }
    addShifted(this.#found, placeInEscaped(merged, raw, JSON_ESCAPE), open + 1);
    return content;
  }

  /** Searches a string as it will be once these are replaced, which spares searching the whole text again. */
  #isSettled(content: string, found: readonly Detection[], sense: Sense | undefined): boolean {
    if (this.#depth > 0 || this.#leaves.hasPatterns) return false;
    const next = replaced(content, found, ({ rule }) => blankMarker(rule));
    return !this.#leaves.inText(next, sense, 1);
  }
}

function endsToken(text: string, at: number): boolean {
  if (at === text.length) return true;
  const next = codeAt(text, at);
  return next <= SPACE || next === COMMA || next === COLON || next === CLOSE_BRACE || next === CLOSE_BRACKET;
}

function contentOf(quoted: string, raw: string): string {
  // A thrown error costs more than unescaping a short string by hand, and hostile input could throw at every one.
  if (raw.length < 256) return unescape(raw, JSON_ESCAPE);
  try {
    return JSON.parse(quoted) as string;
  } catch {
    return unescape(raw, JSON_ESCAPE);
  }
}
