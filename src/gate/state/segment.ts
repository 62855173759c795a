import { closeSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { errorCode } from "../../base/util/errors.ts";

const PLACES_PER_SEGMENT = 2 ** 32;

/** What a record's line says in the clear. */
export interface Head {
  readonly name: string;
  readonly expiresMs: number;
}

/** Where a record is. */
export interface Entry {
  readonly segment: Segment;
  /** The same in every process, and greater for a later record. */
  readonly place: number;
  readonly bytes: number;
  readonly expiresMs: number;
}

/** Of the segments in a folder. */
export const numbersIn = (folder: string): number[] =>
  readdirSync(folder).flatMap((name) => (/^\d+\.log$/.test(name) ? Number.parseInt(name) : []));

/** What this process has read of one file of a `SharedLog`. */
export class Segment {
  readonly number: number;
  readonly path: string;
  readonly entries = new Map<string, Entry[]>();
  bytes = 0;
  /** When the first of its records expires, and when the last does. */
  dueMs = Infinity;
  expiresMs = 0;

  constructor(folder: string, number: number) {
    this.number = number;
    this.path = join(folder, `${number}.log`);
  }

  add({ name, expiresMs }: Head, offset: number, bytes: number): Entry {
    const entry = { segment: this, place: this.number * PLACES_PER_SEGMENT + offset, bytes, expiresMs };
    const known = this.entries.get(name);
    if (known) known.push(entry);
    else this.entries.set(name, [entry]);
    this.dueMs = Math.min(this.dueMs, expiresMs);
    this.expiresMs = Math.max(this.expiresMs, expiresMs);
    return entry;
  }

  /** Undefined where another process has removed the file. */
  lineAt({ place, bytes }: Entry): string | undefined {
    let file: number | undefined;
    try {
      file = openSync(this.path, "r");
      const line = Buffer.allocUnsafe(bytes);
      return line.toString("latin1", 0, readSync(file, line, 0, bytes, place % PLACES_PER_SEGMENT));
    } catch (error) {
      if (errorCode(error) === "ENOENT") return undefined;
      throw error;
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
}
