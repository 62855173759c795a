// Python instrumentations often record `str(value)` in place of JSON.
import { closingQuote, isTooLargeToParse, MAX_JSON_DEPTH, parseJson, type Json } from "./json.ts";

/** Longer text stays text. This parser is far slower than the one for JSON. */
export const MAX_PYTHON_LENGTH = 1024 * 1024;

const SPACE = /\s*/y;
const STRING_OPENING = /[bu]?['"]/y;
const NUMBER = /-?\d+(?:\.\d+)?(?:e[+-]?\d+)?\b/y;
const NAME = /-?[A-Za-z_][\w.]*/y;
const KEYWORD = /[A-Za-z_]\w*=/y;
/** An object that prints no fields, such as `<Status.OPEN: 'open'>` or `<Response [200]>`. */
const OPAQUE = /<[^<>\n]{1,256}>/y;
const ENUM_VALUE = /^<[\w.]+: '?([^']*)'?>$/;
const ESCAPE = /\\(?:x[\da-f]{2}|u[\da-f]{4}|U00(?:0[\da-f]|10)[\da-f]{4}|.)/gs;

const WORDS = new Map<string, Json>(
  Object.entries({ True: true, False: false, None: null, nan: null, inf: null, "-inf": null }),
);
const MIXED_WORDS = new Map([...WORDS, ...Object.entries({ true: true, false: false, null: null })]);
const ESCAPED = new Map(Object.entries({ n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' }));

const unescaped = (escape: string): string =>
  escape.length > 2 ? String.fromCodePoint(parseInt(escape.slice(2), 16)) : (ESCAPED.get(escape.charAt(1)) ?? escape);

/** Each method gives undefined at the first thing that Python would not have printed. */
class Parser {
  readonly #text: string;
  readonly #words: ReadonlyMap<string, Json>;
  #at = 0;

  constructor(text: string, words: ReadonlyMap<string, Json>) {
    this.#text = text;
    this.#words = words;
  }

  /** One value, or a Pydantic model's `a=1 b=2`. */
  all(): Json | undefined {
    const fields: [string, Json][] = [];
    for (let keyword; (keyword = this.#match(KEYWORD));) {
      const value = this.#value(1);
      if (value === undefined) return undefined;
      fields.push([keyword.slice(0, -1), value]);
    }
    const value = fields.length === 0 ? this.#value(0) : fields.length > 1 ? Object.fromEntries(fields) : undefined;
    return this.#text.slice(this.#at).trim() === "" ? value : undefined;
  }

  #skipSpace(): void {
    SPACE.lastIndex = this.#at;
    SPACE.test(this.#text);
    this.#at = SPACE.lastIndex;
  }

  #match(pattern: RegExp): string | undefined {
    this.#skipSpace();
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.#text)?.[0];
    this.#at += found?.length ?? 0;
    return found;
  }

  #take(character: string): boolean {
    this.#skipSpace();
    if (this.#text[this.#at] !== character) return false;
    this.#at++;
    return true;
  }

  #value(depth: number): Json | undefined {
    if (depth >= MAX_JSON_DEPTH) return undefined;
    if (this.#match(STRING_OPENING)) return this.#string();
    if (this.#take("[")) return this.#items("]", depth);
    if (this.#take("(")) return this.#items(")", depth);
    if (this.#take("{")) return this.#items("}", depth);
    const number = this.#match(NUMBER);
    if (number) return parseJson(number);
    const opaque = this.#match(OPAQUE);
    if (opaque) return ENUM_VALUE.exec(opaque)?.[1] ?? opaque;
    const start = this.#at;
    const name = this.#match(NAME);
    if (name === undefined || !this.#take("(")) return this.#words.get(name ?? "");
    // `Order(id=1)` is its fields and `Decimal('1.5')` its one argument. `date(2025, 1, 31)` stays as it was printed.
    const given = this.#items(")", depth);
    if (!Array.isArray(given)) return given;
    return given.length === 1 ? given[0] : this.#text.slice(start, this.#at);
  }

  #string(): string | undefined {
    const start = this.#at;
    const end = closingQuote(this.#text, start - 1, this.#text[start - 1]);
    if (end === -1) return undefined;
    this.#at = end + 1;
    return this.#text.slice(start, end).replace(ESCAPE, unescaped);
  }

  /** An object where every item has a key, and otherwise a list. */
  #items(closing: string, depth: number): Json | undefined {
    const entries: [key: string | undefined, value: Json][] = [];
    while (!this.#take(closing)) {
      let key = this.#match(KEYWORD)?.slice(0, -1);
      let value = this.#value(depth + 1);
      if (closing === "}" && value !== undefined && this.#take(":")) {
        key = typeof value === "object" ? "" : String(value);
        value = this.#value(depth + 1);
      }
      if (value === undefined) return undefined;
      entries.push([key, value]);
      if (!this.#take(",") && this.#text[this.#at] !== closing) return undefined;
    }
    const isObject = entries.length > 0 ? entries.every(([key]) => key !== undefined) : closing === "}";
    return isObject ? (Object.fromEntries(entries) as Json) : entries.map(([, value]) => value);
  }
}

/**
 * The value that Python printed as this text, or undefined where it is no such text. Models mix its quotes with JSON's
 * `true`, `false` and `null`, which `allowJsonWords` accepts.
 */
export function parsePython(text: string, { allowJsonWords = false } = {}): Json | undefined {
  if (text.length > MAX_PYTHON_LENGTH || isTooLargeToParse(text)) return undefined;
  return new Parser(text, allowJsonWords ? MIXED_WORDS : WORDS).all();
}
