const [QUOTE, BACKSLASH, OPEN, CLOSE, NEWLINE] = Buffer.from('"\\{}\n');
/** Between requests: white space, a byte order mark, and the punctuation of an array that holds them. */
const BETWEEN = new Set(Buffer.from(" \t\r\n,[]\ufeff"));
/** At the start of a line, and with no quote after it, this opens a request: `{"resourceSpans"` and the like. */
const OPENING = Buffer.from('{"resource');

export interface JsonDocument {
  readonly line: number;
  /** Undefined when it is cut off: the input ended, or the next request began, before its last brace. */
  readonly bytes?: Buffer;
}

/** Splits a stream into its top-level JSON objects: one a line, pretty-printed, or in an array. It validates nothing. */
export async function* jsonDocuments(chunks: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<JsonDocument> {
  let [line, startLine, depth, size] = [1, 1, 0, 0];
  let [inString, escaped] = [false, false];
  let pieces: Buffer[] = [];
  /** How many bytes of `OPENING` this line has begun with, inside a document. Else -1. */
  let matched = -1;
  for await (const chunk of chunks) {
    let start = 0;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index]!;
      if (matched === OPENING.length && byte !== QUOTE) {
        yield { line: startLine };
        [pieces, start, startLine, depth, size, inString, escaped] = [[OPENING], index, line, 1, 0, true, false];
      }
      if (byte === NEWLINE) line++;
      if (byte === NEWLINE && depth > 0) matched = 0;
      else if (matched >= 0) matched = byte === OPENING[matched] ? matched + 1 : -1;
      if (depth === 0) {
        if (BETWEEN.has(byte)) continue;
        // A power cut can leave zeros in place of a request. Anything else is for the JSON parser to refuse.
        if (byte !== OPEN && byte !== 0) yield { line, bytes: Buffer.of(OPEN!) };
        [start, startLine, depth, size] = [index, line, 1, 0];
      } else if (inString) {
        inString = escaped || byte !== QUOTE;
        escaped = !escaped && byte === BACKSLASH;
      } else if (byte === QUOTE) {
        inString = true;
      } else if (byte === OPEN) {
        depth++;
      } else if (byte === CLOSE && --depth === 0) {
        yield { line: startLine, bytes: Buffer.concat([...pieces, chunk.subarray(start, index + 1)]) };
        pieces = [];
      }
    }
    if (depth === 0) continue;
    pieces.push(chunk.subarray(start));
    size += chunk.length - start;
    if (size > maxBytes) return yield { line: startLine, bytes: Buffer.concat(pieces) };
  }
  if (depth > 0) yield { line: startLine };
}
