import protobuf from "protobufjs/minimal.js";

/** A protobuf reader that is confined to one message at a time. */
export class ProtoReader extends protobuf.BufferReader {
  readonly data: Buffer;
  readonly dataView: DataView;

  constructor(body: Uint8Array) {
    const data = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
    super(data);
    this.data = data;
    this.dataView = new DataView(body.buffer, body.byteOffset, body.byteLength);
  }

  /** Reads a tag or a length. Most take one byte, and this method is small enough to be inlined. */
  varint(): number {
    const first = this.data[this.pos]!;
    if (first > 0x7f || this.pos >= this.len) return this.uint32();
    this.pos++;
    return first;
  }

  /** Passes over this many bytes, and returns where they start. */
  take(length: number): number {
    const start = this.pos;
    if (start + length > this.len) throw new RangeError("a field is longer than what holds it");
    this.pos = start + length;
    return start;
  }

  /** Reads a length-prefixed field as a string. */
  text(encoding: "utf8" | "hex"): string {
    const start = this.take(this.varint());
    return this.data.toString(encoding, start, this.pos);
  }

  /** Confines the reader to the length-prefixed message that starts here. Returns the `len` to put back afterwards. */
  enter(): number {
    const outerLimit = this.len;
    const end = this.varint() + this.pos;
    if (end > outerLimit) throw new RangeError("a message is longer than what holds it");
    this.len = end;
    return outerLimit;
  }

  skipField(tag: number): void {
    if (tag >>> 3 === 0) throw new RangeError("field number 0");
    this.skipType(tag & 7, 0, tag >>> 3);
  }

  /** The 64 bits of a varint, as unsigned. */
  varint64(): bigint {
    const { low, high } = this.uint64();
    return high === 0 ? BigInt(low >>> 0) : (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
  }
}
