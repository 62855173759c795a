// One random key for each record, in plain files that can be overwritten in place. The database keeps copies of what
// it deletes, so wiping the key is what really deletes a record.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import {
  closeSync,
  constants,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { groupBy } from "../../base/util/group-by.ts";
import { syncFolder } from "../../platform/store/data-files.ts";

const KEY_BYTES = 32;
const KEYS_PER_FILE = 8192;
const WIPED = Buffer.alloc(KEY_BYTES);
// Each key encrypts one message, and the record's outer seal authenticates it.
const CIPHER = "aes-256-ctr";
const NONCE = Buffer.alloc(16);

const fileOf = (sequence: number): number => Math.floor(sequence / KEYS_PER_FILE);
const offsetOf = (sequence: number): number => (sequence % KEYS_PER_FILE) * KEY_BYTES;

export class RecordKeys {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  /** Encrypts each body under a new key, numbered from `firstSequence`. The keys are on disk when it returns. */
  encrypt(firstSequence: number, bodies: readonly Uint8Array[]): Buffer[] {
    const keys = bodies.map(() => randomBytes(KEY_BYTES));
    this.#write(keys.map((key, index) => [firstSequence + index, key]));
    if (offsetOf(firstSequence) === 0 || fileOf(firstSequence) !== fileOf(firstSequence + keys.length)) {
      syncFolder(this.#folder);
    }
    return bodies.map((body, index) => createCipheriv(CIPHER, keys[index]!, NONCE).update(body));
  }

  /** Undefined once the key is wiped. */
  decrypt(sequence: number, encrypted: Buffer): Buffer | undefined {
    const key = Buffer.alloc(KEY_BYTES);
    this.#withFile(fileOf(sequence), (file) => readSync(file, key, 0, KEY_BYTES, offsetOf(sequence)));
    return key.equals(WIPED) ? undefined : createDecipheriv(CIPHER, key, NONCE).update(encrypted);
  }

  wipe(sequences: readonly number[]): void {
    this.#write(sequences.map((sequence) => [sequence, WIPED]));
  }

  /** Removes the files whose keys all come before this one. */
  removeBefore(sequence: number): void {
    for (const name of readdirSync(this.#folder)) if (Number(name) < fileOf(sequence)) rmSync(join(this.#folder, name));
  }

  #write(keys: readonly (readonly [sequence: number, key: Buffer])[]): void {
    for (const [number, inFile] of groupBy(keys, ([sequence]) => fileOf(sequence))) {
      this.#withFile(number, (file) => {
        for (const [sequence, key] of inFile) writeSync(file, key, 0, KEY_BYTES, offsetOf(sequence));
        fsyncSync(file);
      });
    }
  }

  #withFile(number: number, use: (file: number) => void): void {
    const file = openSync(join(this.#folder, String(number)), constants.O_RDWR | constants.O_CREAT, 0o600);
    try {
      use(file);
    } finally {
      closeSync(file);
    }
  }
}
