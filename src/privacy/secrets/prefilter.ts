import { codeAt } from "../../base/text/code-at.ts";

/** The shortest run of base64 characters that is reported. */
export const MIN_RUN = 20;

/** Looks closer at a hit and returns how far it read. It is not called again before there, which keeps the work linear. */
export type Check<Context> = (text: string, start: number, end: number, context: Context) => number;

export interface Literal<Context> {
  readonly text: string;
  /** Without this, it is found in any letter case. */
  readonly isExact?: boolean;
  /** With none, it only keeps a text from being quiet. */
  readonly check?: Check<Context>;
}

const QUOTE = 0x22;
const ASCII = 128;
/** Characters outside ASCII share the upper half by their low bits, so a hit on them may be false. */
const COLUMNS = 256;
const RUN_MASK = Int8Array.from({ length: COLUMNS }, (_, code) => (/[\w+/-]/.test(String.fromCharCode(code)) ? -1 : 0));

/** Reading a character from a string costs as much as all the rest, so text is copied here a piece at a time. */
const PIECE_LENGTH = 8192;
const piece = Buffer.alloc(2 * PIECE_LENGTH);
const PIECE_CODES = new DataView(piece.buffer, piece.byteOffset, piece.length);

/** A literal or a long run, and the check that it calls for. */
interface Hit<Context> {
  readonly check: Check<Context>;
  readonly start: number;
  readonly end: number;
}

/** The table folds the case of ASCII letters only, so other words go in as lower case, capitalized and upper case. */
function spellingsOf(text: string): Iterable<string> {
  const lower = text.toLowerCase();
  if (/^[\0-\x7f]*$/.test(lower)) return [lower];
  const spellings = [lower, lower.charAt(0).toUpperCase() + lower.slice(1), lower.toUpperCase()];
  return new Set(spellings.map((spelling) => spelling.replace(/[A-Z]/g, (letter) => letter.toLowerCase())));
}

/** For a literal that ends there in some letter case. */
const endsAt = <Context>({ text: literal, isExact }: Literal<Context>, text: string, end: number): boolean =>
  !isExact || text.startsWith(literal, end - literal.length);

/**
 * Finds many literals, and every long run of base64 characters, in one pass that costs the same
 * however many literals there are (Aho-Corasick, with failure links folded into the table).
 */
export class Prefilter<Context> {
  /** The state after each state and character, negated where a literal ends. */
  readonly #next: Int16Array;
  readonly #endings: Literal<Context>[][] = [];
  readonly #onRun: Check<Context>;
  // Where `#advance` stopped.
  #state = 0;
  #run = 0;

  constructor(literals: readonly Literal<Context>[], onRun: Check<Context>) {
    this.#onRun = onRun;
    const children = [new Map<number, number>()];
    for (const { text, isExact, check } of literals) {
      for (const spelling of spellingsOf(text)) {
        let node = 0;
        for (let index = 0; index < spelling.length; index++) {
          const code = spelling.charCodeAt(index);
          const column = code < ASCII ? code : ASCII | (code & 0x7f);
          if (!children[node]!.has(column)) children[node]!.set(column, children.push(new Map()) - 1);
          node = children[node]!.get(column)!;
        }
        (this.#endings[node] ??= []).push({ text: isExact ? text : spelling, isExact, check });
      }
    }

    const next = new Int16Array(children.length * COLUMNS);
    const queue = [{ node: 0, fallback: 0 }];
    for (const { node, fallback } of queue) {
      const row = node * COLUMNS;
      next.copyWithin(row, fallback * COLUMNS, (fallback + 1) * COLUMNS);
      children[node]!.forEach((child, column) => {
        const childFallback = Math.abs(next[row + column]!);
        const inherited = this.#endings[childFallback];
        if (inherited) (this.#endings[child] ??= []).push(...inherited);
        next[row + column] = this.#endings[child] ? -child : child;
        if (column >= 0x61 && column <= 0x7a) next[row + column - 0x20] = next[row + column]!;
        queue.push({ node: child, fallback: childFallback });
      });
    }
    this.#next = next;
  }

  /**
   * Reads from `start`, which may be a quote, up to the next quote or `end`. Returns where that is, or -1 if there is a
   * hit on the way. Quicker than `scan` for a few words, and slower for more.
   */
  endOfQuiet(text: string, start: number, end: number): number {
    const next = this.#next;
    const masks = RUN_MASK;
    let state = 0;
    let run = 0;
    for (let index = start; index < end; index++) {
      let code = codeAt(text, index);
      if (code >= ASCII) code = ASCII | (code & 0x7f);
      run = (run + 1) & masks[code]!;
      state = next[(state << 8) | code]!;
      if (state < 0) {
        state = -state;
        for (const literal of this.#endings[state]!) if (endsAt(literal, text, index + 1)) return -1;
      }
      if (run === MIN_RUN) return -1;
      if (code === QUOTE && index > start) return index;
    }
    return end;
  }

  /** Runs the check of each hit, in the order in which they end. A check may itself scan. */
  scan(text: string, context: Context): void {
    let readTo: Map<Check<Context>, number> | undefined;
    let state = 0;
    let run = 0;
    for (let offset = 0; offset < text.length; offset += PIECE_LENGTH) {
      const hits = this.#hitsInPiece(text, offset, state, run);
      state = this.#state;
      run = this.#run;
      for (const { check, start, end } of hits) {
        if (start < (readTo?.get(check) ?? 0)) continue;
        const to = check(text, start, end, context);
        if (to > start) (readTo ??= new Map()).set(check, to);
      }
    }
  }

  #hitsInPiece(text: string, offset: number, state: number, run: number): Hit<Context>[] {
    const length = piece.write(text.slice(offset, offset + PIECE_LENGTH), "utf16le") >> 1;
    const hits: Hit<Context>[] = [];
    this.#state = state;
    this.#run = run;
    for (let index = 0; index < length;) {
      index = this.#advance(index, length);
      const end = offset + index;
      if (this.#state < 0) {
        this.#state = -this.#state;
        for (const literal of this.#endings[this.#state]!) {
          const { check } = literal;
          if (check && endsAt(literal, text, end)) hits.push({ check, start: end - literal.text.length, end });
        }
      } else if (index < length) {
        hits.push(this.#takeRun(end));
      }
    }
    if (offset + length === text.length && this.#run >= MIN_RUN) hits.push(this.#takeRun(text.length));
    return hits;
  }

  #takeRun(end: number): Hit<Context> {
    const start = end - this.#run;
    this.#run = 0;
    return { check: this.#onRun, start, end };
  }

  /** Reads up to the end of a literal or of a long run. The hottest loop of all, kept small so that it stays compiled. */
  #advance(start: number, end: number): number {
    // Locals, since the compiled loop would load and check a module's constants on every turn.
    const next = this.#next;
    const codes = PIECE_CODES;
    const masks = RUN_MASK;
    const minRun = MIN_RUN | 0;
    let state = this.#state | 0;
    let run = this.#run | 0;
    let index = start | 0;
    while (index < end && state >= 0) {
      let code = codes.getUint16(index << 1, true);
      if (code > 0x7f) code = 0x80 | (code & 0x7f);
      // A mask, since a branch at the end of every word would be mispredicted.
      const mask = masks[code]!;
      if (run >= minRun && mask === 0) break;
      run = (run + 1) & mask;
      state = next[(state << 8) | code]!;
      index++;
    }
    this.#state = state;
    this.#run = run;
    return index;
  }
}
