import { codeAt, lengthOf } from "../text/code-at.ts";

/** Up to this length, a loop copies text faster than a call into Node does. */
const SHORT_TEXT = 48;
const MAX_BYTES_PER_CHARACTER = 3;
/** Longer text is measured first, so that the buffer does not grow to three times what it needs. */
const LONG_TEXT = 2 ** 16;
const MAX_VARINT_BYTES = 10;

const widthOf = (value: number): number => (value < 0x80 ? 1 : Math.ceil((32 - Math.clz32(value)) / 7));
const hexDigit = (code: number): number => (code & 0xf) + (code >> 6) * 9;

/** A protobuf writer. The one in protobufjs takes no bigint, and reads each long string three times. */
export class Output {
  data = Buffer.allocUnsafeSlow(2 ** 16);
  words = new DataView(this.data.buffer);
  pos = 0;

  reserve(bytes: number): void {
    if (this.pos + bytes > this.data.length) this.#grow(bytes);
  }

  /** Not negative, and of 32 bits at most. */
  varint(value: number): this {
    this.reserve(MAX_VARINT_BYTES);
    const { data } = this;
    let [rest, at] = [value >>> 0, this.pos];
    for (; rest > 0x7f; rest >>>= 7) data[at++] = rest | 0x80;
    data[at] = rest;
    this.pos = at + 1;
    return this;
  }

  varint64(value: bigint): void {
    this.reserve(MAX_VARINT_BYTES);
    this.words.setBigUint64(this.pos, value, true);
    let low = this.words.getUint32(this.pos, true);
    let high = this.words.getUint32(this.pos + 4, true);
    for (; high > 0; high >>>= 7) {
      this.data[this.pos++] = low | 0x80;
      low = (low >>> 7) | (high << 25);
    }
    this.varint(low);
  }

  fixed32(value: number): void {
    const at = this.#advance(4);
    this.words.setUint32(at, value, true);
  }

  fixed64(value: bigint): void {
    const at = this.#advance(8);
    this.words.setBigUint64(at, value, true);
  }

  double(value: number): void {
    const at = this.#advance(8);
    this.words.setFloat64(at, value, true);
  }

  bytes(value: Uint8Array): void {
    const at = this.varint(value.length).#advance(value.length);
    this.data.set(value, at);
  }

  hex(digits: string): void {
    const length = lengthOf(digits) >> 1;
    const start = this.varint(length).#advance(length);
    const { data } = this;
    for (let index = 0; index < length; index++) {
      data[start + index] = (hexDigit(codeAt(digits, 2 * index)) << 4) | hexDigit(codeAt(digits, 2 * index + 1));
    }
  }

  /** A lone surrogate becomes U+FFFD. As invalid UTF-8, it could make a back end refuse the whole batch. */
  string(text: string): void {
    const length = lengthOf(text);
    this.reserve(MAX_VARINT_BYTES + (length > LONG_TEXT ? Buffer.byteLength(text) : length * MAX_BYTES_PER_CHARACTER));
    if (length <= SHORT_TEXT) {
      const { data } = this;
      let at = this.pos;
      let allBits = (data[at++] = length);
      for (let index = 0; index < length; index++) allBits |= data[at++] = codeAt(text, index);
      if (allBits <= 0x7f) return void (this.pos = at);
    }
    const mark = this.open(length);
    this.pos += this.data.write(text, this.pos);
    this.close(mark);
  }

  /** Starts a length-prefixed part. A wrong guess at its size only costs a move. Returns the mark for `close`. */
  open(likelyBytes = 0): number {
    const width = widthOf(likelyBytes);
    const mark = this.#advance(width);
    this.data[mark] = width;
    return mark;
  }

  close(mark: number): void {
    const guessedWidth = this.data[mark]!;
    const length = this.pos - mark - guessedWidth;
    if (length < 0x80 && guessedWidth === 1) return void (this.data[mark] = length);
    const width = widthOf(length);
    this.reserve(MAX_VARINT_BYTES);
    if (width !== guessedWidth) this.data.copyWithin(mark + width, mark + guessedWidth, this.pos);
    this.pos = mark;
    this.varint(length).pos += length;
  }

  /** A copy of what was written. The writer starts again, and keeps none of it. */
  finish(): Buffer {
    const body = Buffer.allocUnsafe(this.pos);
    this.data.copy(body, 0, 0, this.pos);
    this.data.fill(0, 0, this.pos);
    this.pos = 0;
    return body;
  }

  #advance(bytes: number): number {
    this.reserve(bytes);
    return (this.pos += bytes) - bytes;
  }

  #grow(bytes: number): void {
    const data = Buffer.allocUnsafeSlow(Math.max(2 * this.data.length, this.pos + bytes + 2 ** 16));
    this.data.copy(data, 0, 0, this.pos);
    this.data = data;
    this.words = new DataView(data.buffer);
  }
}
