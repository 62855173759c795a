const EDGE_BYTES = 512;

/** The two ends of a message that was too large to keep. Its id is at one of them. */
export interface Oversized {
  readonly head: string;
  readonly tail: string;
}

/** Gathers one message at a time. Past the limit it keeps only the ends. */
export class BoundedBuffer {
  readonly #maxBytes: number;
  #chunks: Buffer[] = [];
  #bytes = 0;
  #head: string | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    if (this.#bytes <= this.#maxBytes) return;
    const kept = Buffer.concat(this.#chunks);
    this.#head ??= kept.toString("utf8", 0, EDGE_BYTES);
    this.#chunks = [kept.subarray(-EDGE_BYTES)];
  }

  take(): Buffer | Oversized {
    const chunks = this.#chunks;
    const head = this.#head;
    const bytes = chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
    this.#chunks = [];
    this.#bytes = 0;
    this.#head = undefined;
    return head === undefined ? bytes : { head, tail: bytes.toString() };
  }
}

export async function readBounded(stream: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Buffer | Oversized> {
  const buffer = new BoundedBuffer(maxBytes);
  for await (const chunk of stream) buffer.add(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
  return buffer.take();
}

/** Calls `onLine` with each line of a byte stream, less its line feed. `end` gives it an unfinished last one. */
export function lineSplitter(maxBytes: number, onLine: (line: Buffer | Oversized) => void) {
  const line = new BoundedBuffer(maxBytes);
  return {
    push: (chunk: Buffer): void => {
      let start = 0;
      while (start < chunk.length) {
        const end = chunk.indexOf(10, start);
        if (end === -1) return line.add(chunk.subarray(start));
        line.add(chunk.subarray(start, end));
        onLine(line.take());
        start = end + 1;
      }
    },
    end: (): void => onLine(line.take()),
  };
}
