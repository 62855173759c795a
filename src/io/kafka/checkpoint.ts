// An offset alone cannot say how far a partition has been delivered, because traces overlap: whatever offset is
// committed, some delivered trace has records on both sides of it, and its tail would be judged again alone.
// So a commit's metadata lists the traces that are still owed, which is to say not wholly delivered, each by the
// position of its first undelivered spans.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { LRUCache } from "lru-cache";
import protobuf from "protobufjs/minimal.js";

const PREFIX = "spanward1:";
/** A broker's default `offset.metadata.max.bytes`. */
const MAX_METADATA_BYTES = 4096;
const MAX_INFLATED_BYTES = 2 ** 22;
const MAX_SKIPPED_TRACES = 50_000;

/** One trace in one record. A record that is not keyed by trace holds several, counted in order of appearance. */
export interface TracePosition {
  readonly offset: number;
  readonly index: number;
}

export interface OwedTrace extends TracePosition {
  /** Some of the trace was judged and delivered before this position. */
  readonly hasEarlierParts: boolean;
}

/** Everything before `end` has been delivered, except each owed trace from its position on. */
export interface Checkpoint {
  readonly end: number;
  readonly owed: readonly OwedTrace[];
}

export interface Commit {
  readonly offset: number;
  readonly metadata: string;
}

/** The offset is that of the first owed trace, so no consumer misses one. Undefined if the metadata would not fit. */
export function toCommit({ end, owed }: Checkpoint): Commit | undefined {
  const sorted = owed.toSorted((a, b) => a.offset - b.offset);
  if (!sorted[0]) return { offset: end, metadata: "" };
  const { offset } = sorted[0];
  const writer = protobuf.Writer.create().uint32(end - offset);
  let previous = offset;
  for (const one of sorted) {
    const detail = one.index * 2 + Number(one.hasEarlierParts);
    writer.uint32((one.offset - previous) * 2 + Number(detail > 0));
    if (detail > 0) writer.uint32(detail);
    previous = one.offset;
  }
  const metadata = PREFIX + deflateRawSync(writer.finish()).toString("base64");
  return metadata.length <= MAX_METADATA_BYTES ? { offset, metadata } : undefined;
}

/** Metadata that is not ours, as after an operator has reset the group, means that all from the offset on is owed. */
export function fromCommit({ offset, metadata }: Commit): Checkpoint {
  const plain = { end: offset, owed: [] };
  if (!metadata.startsWith(PREFIX)) return plain;
  try {
    const packed = Buffer.from(metadata.slice(PREFIX.length), "base64");
    const reader = protobuf.Reader.create(inflateRawSync(packed, { maxOutputLength: MAX_INFLATED_BYTES }));
    const end = offset + reader.uint32();
    const owed: OwedTrace[] = [];
    for (let at = offset; reader.pos < reader.len;) {
      const step = reader.uint32();
      const detail = step & 1 ? reader.uint32() : 0;
      at += step >>> 1;
      owed.push({ offset: at, index: detail >>> 1, hasEarlierParts: (detail & 1) === 1 });
    }
    return { end, owed };
  } catch {
    return plain;
  }
}

/** Tells a checkpoint's owed spans from its delivered ones. Ask in the order of the log; asking again is safe. */
export class Replay {
  end: number;
  readonly #owedAt: Map<string, OwedTrace>;
  readonly #found = new Set<OwedTrace>();
  readonly #owedFrom = new Map<string, number>();
  readonly #judgedElsewhere = new LRUCache<string, true>({ maxSize: MAX_SKIPPED_TRACES, sizeCalculation: () => 1 });

  constructor({ end, owed }: Checkpoint) {
    this.end = end;
    this.#owedAt = new Map(owed.map((one) => [`${one.offset} ${one.index}`, one]));
  }

  isOwed(traceId: string, { offset, index }: TracePosition): boolean {
    if (offset >= this.end) return true;
    const first = this.#owedAt.get(`${offset} ${index}`);
    if (first) {
      this.#found.add(first);
      this.#owedFrom.set(traceId, offset);
    }
    const isOwed = offset >= (this.#owedFrom.get(traceId) ?? Infinity);
    if (!isOwed || first?.hasEarlierParts) this.#judgedElsewhere.set(traceId, true);
    return isOwed;
  }

  /** Passes records that cannot be read. If an owed trace began in them its id is unknown, so all after them is owed. */
  passUnreadable(offset: number): void {
    const isLost = (one: OwedTrace): boolean => one.offset <= offset && !this.#found.has(one);
    if (offset < this.end && [...this.#owedAt.values()].some(isLost)) this.end = offset;
  }

  hasEarlierParts(traceId: string): boolean {
    return this.#judgedElsewhere.has(traceId);
  }
}
