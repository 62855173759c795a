// A stored record is: magic bytes, total length, key id, name length, name, nonce, ciphertext, tag. The name is the
// record's key in the database, so that it can be recovered from a file whose index is damaged.
import { createCipheriv, createDecipheriv, createSecretKey, randomBytes, type KeyObject } from "node:crypto";
import type { MasterKey } from "../../base/keys/key.ts";

export const MAGIC = Buffer.from("\x89spw1\r\n\x1a", "latin1");
const LENGTH_AT = MAGIC.length;
const KEY_ID_AT = LENGTH_AT + 4;
const NAME_LENGTH_AT = KEY_ID_AT + 4;
export const HEADER_BYTES = NAME_LENGTH_AT + 2;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const CIPHER = "aes-256-gcm";

export const keyIdOf = (header: Buffer): number => header.readUInt32BE(KEY_ID_AT);
export const recordLength = (header: Buffer): number => header.readUInt32BE(LENGTH_AT);

/** The name that a record was sealed under, or undefined if its header is damaged. */
export function recordName(record: Buffer): string | undefined {
  if (record.length < HEADER_BYTES || !record.subarray(0, MAGIC.length).equals(MAGIC)) return undefined;
  if (recordLength(record) !== record.length) return undefined;
  return record.toString("utf8", HEADER_BYTES, HEADER_BYTES + record.readUInt16BE(NAME_LENGTH_AT));
}

/** Encrypts with the first key, and decrypts with whichever of them a record names. */
export class Sealer {
  readonly #keys: Map<number, KeyObject>;
  // Counting up from a random start never repeats within a process, which random nonces may after billions of records.
  readonly #nonce = randomBytes(NONCE_BYTES);

  constructor(keys: readonly MasterKey[], purpose: string) {
    this.#keys = new Map(
      keys.map((key) => [key.derive("key id").readUInt32BE(), createSecretKey(key.derive(purpose))]),
    );
  }

  seal(name: string, body: Uint8Array): Buffer {
    const [keyId, key] = this.#keys.entries().next().value!;
    const nameBytes = Buffer.byteLength(name);
    const head = Buffer.allocUnsafe(HEADER_BYTES + nameBytes);
    MAGIC.copy(head);
    head.writeUInt32BE(head.length + NONCE_BYTES + body.length + TAG_BYTES, LENGTH_AT);
    head.writeUInt32BE(keyId, KEY_ID_AT);
    head.writeUInt16BE(nameBytes, NAME_LENGTH_AT);
    head.write(name, HEADER_BYTES);
    this.#nonce.writeBigUInt64BE(BigInt.asUintN(64, this.#nonce.readBigUInt64BE(4) + 1n), 4);
    const cipher = createCipheriv(CIPHER, key, this.#nonce).setAAD(head);
    return Buffer.concat([head, this.#nonce, cipher.update(body), cipher.final(), cipher.getAuthTag()]);
  }

  /** Whether the record's header is intact, and names a key that we do not have. */
  needsAnotherKey(record: Buffer): boolean {
    return recordName(record) !== undefined && !this.#keys.has(keyIdOf(record));
  }

  /** Undefined when the record is damaged, or was sealed under another name or key. */
  open(name: string, record: Buffer): Buffer | undefined {
    const key = recordName(record) === name && this.#keys.get(keyIdOf(record));
    if (!key) return undefined;
    const nonceAt = HEADER_BYTES + record.readUInt16BE(NAME_LENGTH_AT);
    try {
      const nonce = record.subarray(nonceAt, nonceAt + NONCE_BYTES);
      const decipher = createDecipheriv(CIPHER, key, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(record.subarray(0, nonceAt)).setAuthTag(record.subarray(-TAG_BYTES));
      const body = decipher.update(record.subarray(nonceAt + NONCE_BYTES, -TAG_BYTES));
      decipher.final();
      return body;
    } catch {
      return undefined;
    }
  }
}
