import { createHmac, hash, hkdfSync } from "node:crypto";

const BLOCK_BYTES = 64;
const DIGEST_BYTES = 32;
/** Past this, setting up Node's own HMAC is a small part of the cost. */
const SHORT_TEXT = 1024;

/**
 * HMAC-SHA256 as 16 hex digits: equal values join across runs, and nobody without the key can test a guess. Most values
 * are short, and for those the two digests of RFC 2104 cost a third less than an `Hmac` object and its collection.
 */
export function keyedHash(keyBytes: Uint8Array): (value: string | Uint8Array) => string {
  const block = keyBytes.length > BLOCK_BYTES ? hash("sha256", keyBytes, "buffer") : keyBytes;
  const padded = (pad: number, room: number): Buffer =>
    Buffer.alloc(BLOCK_BYTES + room).map((_, index) => (block[index] ?? 0) ^ pad) as Buffer;
  const [inner, outer] = [padded(0x36, 3 * SHORT_TEXT), padded(0x5c, DIGEST_BYTES)];
  const innerByLength: Buffer[] = [];
  return (value) => {
    if (typeof value !== "string" || value.length > SHORT_TEXT) {
      return createHmac("sha256", keyBytes).update(value).digest("hex").slice(0, 16);
    }
    const length = inner.write(value, BLOCK_BYTES);
    const message = (innerByLength[length] ??= inner.subarray(0, BLOCK_BYTES + length));
    outer.write(hash("sha256", message, "binary"), BLOCK_BYTES, "binary");
    return hash("sha256", outer).slice(0, 16);
  };
}

/** The installation's secret. Each use gets a key of its own, so that a published hash says nothing about the rest. */
export class MasterKey {
  readonly hash: ReturnType<typeof keyedHash>;
  readonly #secret: string;

  constructor(secret: string) {
    this.#secret = secret;
    this.hash = keyedHash(this.derive("hash"));
  }

  /** 32 bytes for one named purpose. */
  derive(purpose: string): Buffer {
    return Buffer.from(hkdfSync("sha256", this.#secret, "spanward", purpose, 32));
  }
}
