import { createHmac, hkdfSync } from "node:crypto";

/**
 * HMAC-SHA256 as 16 hex digits. Equal values get equal hashes in every run, and nobody without the key can test a
 * guess.
 */
export function keyedHash(keyBytes: Uint8Array): (value: string | Uint8Array) => string {
  return (value) => createHmac("sha256", keyBytes).update(value).digest("hex").slice(0, 16);
}

/**
 * The installation's secret. A separate key is derived for each use, so that an exported hash reveals nothing about the
 * others.
 */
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
