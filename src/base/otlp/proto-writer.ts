/** Up to this length, a loop copies text faster than a call into Node does. */
const SHORT_TEXT = 48;
const MAX_BYTES_PER_CHARACTER = 3;
/** Longer text is measured first, so that the buffer does not grow to three times what it needs. */
const LONG_TEXT = 2 ** 16;
const MAX_VARINT_BYTES = 10;

const widthOf = (value: number): number => (value < 0x80 ? 1 : Math.ceil((32 - Math.clz32(value)) / 7));
const hexDigit = (code: number): number => (code & 0xf) + (code >> 6) * 9;

/** A protobuf writer. The one in protobufjs takes no bigint, and reads each long string three times. */
export class ProtoWriter {
  data = Buffer.allocUnsafeSlow(2 ** 16);
  dataView = new DataView(this.data.buffer);
  pos = 0;

  reserve(bytes: number): void {
    if (this.pos + bytes > this.data.length) this.#grow(bytes);
  }

  /** Writes an unsigned integer of at most 32 bits. */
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
    this.dataView.setBigUint64(this.pos, value, true);
    let low = this.dataView.getUint32(this.pos, true);
    let high = this.dataView.getUint32(this.pos + 4, true);
    for (; high > 0; high >>>= 7) {
      this.data[this.pos++] = low | 0x80;
      low = (low >>> 7) | (high << 25);
    }
    this.varint(low);
  }

  fixed32(value: number): void {
    const at = this.#advance(4);
    this.dataView.setUint32(at, value, true);
  }

  fixed64(value: bigint): void {
    const at = this.#advance(8);
    this.dataView.setBigUint64(at, value, true);
  }

  double(value: number): void {
    const at = this.#advance(8);
    this.dataView.setFloat64(at, value, true);
  }

  bytes(value: Uint8Array): void {
    const at = this.varint(value.length).#advance(value.length);
    this.data.set(value, at);
  }

  hex(digits: string): void {
    const length = digits.length >> 1;
    const start = this.varint(length).#advance(length);
    const { data } = this;
    for (let index = 0; index < length; index++) {
      data[start + index] = (hexDigit(digits.charCodeAt(2 * index)) << 4) | hexDigit(digits.charCodeAt(2 * index + 1));
    }
  }

  /** A lone surrogate becomes U+FFFD. As invalid UTF-8, it could make a back end refuse the whole batch. */
  string(text: string): void {
    const length = text.length;
    this.reserve(MAX_VARINT_BYTES + (length > LONG_TEXT ? Buffer.byteLength(text) : length * MAX_BYTES_PER_CHARACTER));
    if (length <= SHORT_TEXT) {
      const { data } = this;
      let at = this.pos;
      let allBits = (data[at++] = length);
      for (let index = 0; index < length; index++) allBits |= data[at++] = text.charCodeAt(index);
      if (allBits <= 0x7f) return void (this.pos = at);
    }
    const mark = this.open(length);
    this.pos += this.data.write(text, this.pos);
    this.close(mark);
  }

  /**
   * Starts a length-prefixed part, and returns the position to give to `close`. Room for the length is reserved from
   * `likelyBytes`. If that guess is wrong, `close` moves the content.
   */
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

  /** Returns a copy of what was written, and wipes the buffer for its next use, since it may hold secrets. */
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
    this.dataView = new DataView(data.buffer);
  }
}
