const [QUOTE, BACKSLASH, OPEN, CLOSE, NEWLINE] = Buffer.from('"\\{}\n');
/** Between requests: white space, a byte order mark, and the punctuation of an array that holds them. */
const BETWEEN = new Set(Buffer.from(" \t\r\n,[]\ufeff"));

export interface JsonDocument {
  readonly line: number;
  readonly bytes: Buffer;
}

/** Splits a stream into its top-level JSON objects: one a line, pretty-printed, or in an array. It validates nothing. */
export async function* jsonDocuments(chunks: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<JsonDocument> {
  let [line, startLine, depth, size] = [1, 1, 0, 0];
  let [inString, escaped] = [false, false];
  let pieces: Buffer[] = [];
  for await (const chunk of chunks) {
    let start = 0;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index]!;
      if (byte === NEWLINE) line++;
      if (depth === 0) {
        if (BETWEEN.has(byte)) continue;
        // Whatever this is, the JSON parser is the one to refuse it.
        if (byte !== OPEN) yield { line, bytes: Buffer.of(OPEN!) };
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
    if (size > maxBytes) break;
  }
  if (depth > 0) yield { line: startLine, bytes: Buffer.concat(pieces) };
}
