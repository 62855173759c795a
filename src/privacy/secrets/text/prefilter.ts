/** The shortest run of base64 characters that is reported. */
export const MIN_RUN = 20;

/** Looks closer at a hit and returns how far it read. It is not called again before there, which keeps the work linear. */
export type Check<Context> = (text: string, start: number, end: number, context: Context) => number;

export interface Literal<Context> {
  readonly text: string;
  /** Without this, it is found in any letter case. */
  readonly isExact?: boolean;
  /** A literal with no check only counts for `endOfTrivial`. */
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

const columnOf = (code: number): number => (code < ASCII ? code : ASCII | (code & 0x7f));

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

interface State<Context> {
  readonly children: Map<number, State<Context>>;
  /** The literals that end here. */
  readonly endings: Literal<Context>[];
  /** The state of the longest shorter text that this one ends in. */
  fallback?: State<Context>;
  number: number;
}

/** The trie of the literals, shallowest states first. */
function statesOf<Context>(literals: readonly Literal<Context>[]): State<Context>[] {
  const newState = (): State<Context> => ({ children: new Map(), endings: [], fallback: undefined, number: 0 });
  const root = newState();
  for (const { text, isExact, check } of literals) {
    for (const spelling of spellingsOf(text)) {
      let state = root;
      for (let index = 0; index < spelling.length; index++) {
        const column = columnOf(spelling.charCodeAt(index));
        if (!state.children.has(column)) state.children.set(column, newState());
        state = state.children.get(column)!;
      }
      state.endings.push({ text: isExact ? text : spelling, isExact, check });
    }
  }
  const states = [root];
  for (const state of states) {
    state.children.forEach((child, column) => {
      let shorter = state.fallback;
      while (shorter && !shorter.children.has(column)) shorter = shorter.fallback;
      child.fallback = shorter?.children.get(column) ?? root;
      child.endings.push(...child.fallback.endings);
      child.number = states.push(child) - 1;
    });
  }
  return states;
}

/**
 * The state after each character and state, negated where a literal ends. Most text stays in the first few states, so
 * with a column for each character, the part of the table that is in use fits the processor's cache.
 */
function tableOf<Context>(states: readonly State<Context>[]): Int16Array {
  const table = new Int16Array(COLUMNS * states.length);
  const columns = new Map<number, Int16Array>();
  for (const { children, number } of states) {
    children.forEach((child, code) => {
      if (!columns.has(code)) columns.set(code, table.subarray(code * states.length, (code + 1) * states.length));
      columns.get(code)![number] = child.endings.length > 0 ? -child.number : child.number;
    });
  }
  const fallbacks = states.map(({ fallback }) => fallback?.number ?? 0);
  columns.forEach((column, code) => {
    for (let state = 1; state < fallbacks.length; state++) column[state] ||= column[fallbacks[state]!]!;
    if (code >= 0x61 && code <= 0x7a) table.set(column, (code - 0x20) * states.length);
  });
  return table;
}

/** Finds many literals, and every long run of base64 characters, in one pass that costs the same for any number (Aho-Corasick). */
export class Prefilter<Context> {
  readonly #next: Int16Array;
  readonly #endings: readonly (readonly Literal<Context>[])[];
  readonly #onRun: Check<Context>;
  // Where `#advance` stopped.
  #state = 0;
  #run = 0;

  constructor(literals: readonly Literal<Context>[], onRun: Check<Context>) {
    const states = statesOf(literals);
    this.#next = tableOf(states);
    this.#endings = states.map(({ endings }) => endings);
    this.#onRun = onRun;
  }

  /**
   * Reads from `start`, which may be a quote, up to the next quote or `end`. Returns where that is, or -1 if there is a
   * hit on the way. Quicker than `scan` for a few words, and slower for more.
   */
  endOfTrivial(text: string, start: number, end: number): number {
    const next = this.#next;
    const stateCount = this.#endings.length;
    const masks = RUN_MASK;
    let state = 0;
    let run = 0;
    for (let index = start; index < end; index++) {
      const code = columnOf(text.charCodeAt(index));
      run = (run + 1) & masks[code]!;
      state = next[(Math.imul(code, stateCount) + state) | 0]!;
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
    const stateCount = this.#endings.length;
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
      state = next[(Math.imul(code, stateCount) + state) | 0]!;
      index++;
    }
    this.#state = state;
    this.#run = run;
    return index;
  }
}
