import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type Document, type ErrorCode } from "yaml";
import { ConfigError, type Path } from "./config-error.ts";
import { valueAt } from "./settings.ts";

// The parser's own messages may quote the file, and the file may hold a credential.
const SYNTAX_ERRORS: Partial<Record<ErrorCode, [problem: string, fix: string]>> = {
  TAB_AS_INDENT: ["a tab is used as indentation", "Indent with spaces."],
  DUPLICATE_KEY: ["this key is written twice", "Keep one, or give the second component a name, as in type/name."],
  BAD_INDENT: ["the indentation is wrong, or a bracket is not closed", "Line this up with its neighbours."],
  MULTIPLE_DOCS: ["the file holds more than one YAML document", "Remove the --- line."],
  BAD_DQ_ESCAPE: ["a backslash in double quotes starts no known escape", "Use single quotes."],
  BLOCK_AS_IMPLICIT_KEY: [
    "a second key starts inside a value",
    "Check the indentation, and quote values that hold ': '.",
  ],
};
const OTHER_SYNTAX_ERROR = [
  "this is not valid YAML",
  "Check indentation, quotes and brackets. Quote a value that starts with * or a ${…} inside [ ] or { }.",
] as const;

/** A parsed YAML file that can still say where a value was written, and how. */
export class YamlSource {
  readonly value: unknown;
  readonly #document: Document;
  readonly #lines = new LineCounter();
  #asTyped: unknown;

  constructor(file: string, text: string) {
    const fail = (line: number | undefined, problem: string, fix: string): ConfigError =>
      new ConfigError(file, [{ line, path: [], problem, fix }]);
    if (text.includes("\0")) throw fail(undefined, "the file is not UTF-8 (it may be UTF-16)", "Save it as UTF-8.");
    // A lone carriage return ends a line in YAML. The parser would read the whole file as its first comment.
    this.#document = parseDocument(text.replace(/\r\n?/g, "\n"), {
      lineCounter: this.#lines,
      merge: true,
      logLevel: "error",
    });
    const [error] = this.#document.errors;
    if (error) {
      const [problem, fix] = SYNTAX_ERRORS[error.code] ?? OTHER_SYNTAX_ERROR;
      throw fail(this.#lines.linePos(error.pos[0]).line, problem, fix);
    }
    try {
      this.value = this.#document.toJS();
      JSON.stringify(this.value); // Throws on an alias that contains itself.
    } catch {
      throw fail(undefined, "an alias has no anchor, or expands without end", "Quote values that start with *.");
    }
  }

  /** The line of the deepest part of the path that the file has. */
  lineOf(path: Path): number | undefined {
    let node: unknown = this.#document.contents;
    let offset: number | undefined;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const start = pair?.key ?? node;
      if (!isNode(start)) break;
      offset = start.range?.[0];
    }
    return offset === undefined ? undefined : this.#lines.linePos(offset).line;
  }

  /** A plain number or boolean as it was typed, so that a setting which wants text keeps `0123`. */
  textOf(path: Path): string | undefined {
    const text = valueAt((this.#asTyped ??= asTyped(this.#document)), path);
    return typeof text === "string" ? text : undefined;
  }
}

/** The document's value, aliases followed, with each number and boolean as its text. */
function asTyped(document: Document): unknown {
  const copy = document.clone();
  visit(copy, {
    Scalar(role, scalar) {
      if (role !== "key" && scalar.value !== null) scalar.value = scalar.source;
    },
  });
  return copy.toJS();
}
