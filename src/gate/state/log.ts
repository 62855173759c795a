import { closeSync, fstatSync, mkdirSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import type { Sealer } from "../../platform/store/sealed-record.ts";
import type { Clock } from "../../sdk/components/context.ts";
import { DamagedRecord } from "./records.ts";
import { numbersIn, Segment, type Entry, type Head } from "./segment.ts";

export interface LogOptions {
  /** Undefined where there is none to share. */
  readonly folder: string | undefined;
  readonly sealer: Sealer;
  readonly clock: Clock;
  /** Told of each read or write that fails. */
  readonly onFault: (error: unknown) => void;
}

const SEGMENTS = 8;
const READ_BYTES = 2 ** 16;
const HEAD = /^(\w{1,32}) (\d{1,20}) /;
const HEAD_BYTES = 54;
const END = "end";

const bytesIn = (segments: readonly Segment[]): number => segments.reduce((sum, { bytes }) => sum + bytes, 0);

/**
 * Sealed JSON records by name, which processes append to shared files with no lock: the system puts each append whole
 * at the file's end, and that is their order. It is bounded by bytes, and the oldest file goes first.
 *
 * A record is a line, `NAME EXPIRY BASE64`, with a line feed on both sides, so that a torn one spoils no other. A file
 * stops at its first `end` line. Whoever wrote beyond that finds out on reading back, and writes again in the next.
 */
export class SharedLog<T> {
  readonly #maxBytes: number;
  readonly #options: LogOptions;
  /** Oldest first. The last is the one being read. */
  #segments: Segment[] = [];
  /** Undefined between two segments. */
  #file: number | undefined;
  /** A later file has been seen, or this one was deleted, so it is over even with no `end`. */
  #isPast = false;
  #buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  #isClosed = false;

  constructor(maxBytes: number, options: LogOptions) {
    this.#maxBytes = maxBytes;
    this.#options = options;
  }

  /** Takes in what other processes have appended. */
  catchUp(): void {
    this.#attempt(() => this.#readOn());
  }

  /** Of the records that have been taken in, those after a place that have not expired, in order. */
  entriesOf(name: string, after: number, nowMs: number): Entry[] {
    const found: Entry[] = [];
    for (let index = this.#segments.length - 1; index >= 0; index--) {
      const entries = this.#segments[index]!.entries.get(name) ?? [];
      for (let at = entries.length - 1; at >= 0; at--) {
        const entry = entries[at]!;
        if (entry.place <= after) return found.reverse();
        if (entry.expiresMs > nowMs) found.push(entry);
      }
    }
    return found.reverse();
  }

  /** Whether enough has been written since a record that one which must stay is due to be appended again. */
  isAging({ segment: { number } }: Entry): boolean {
    return bytesIn(this.#segments.filter((segment) => segment.number > number)) > this.#maxBytes / 4;
  }

  /** Undefined for a record that is damaged, or whose file has gone. */
  read(name: string, entry: Entry): T | undefined {
    return this.#attempt(() => {
      const line = entry.segment.lineAt(entry);
      if (line === undefined) return undefined;
      const body = this.#options.sealer.open(name, Buffer.from(line.slice(line.lastIndexOf(" ") + 1), "base64"));
      if (!body) throw new DamagedRecord();
      return JSON.parse(body.toString()) as T;
    });
  }

  /** `name` is up to 32 word characters. Takes in all that came before the record, and returns the record's place. */
  append(name: string, value: T, expiresMs: number): number | undefined {
    return this.#attempt(() => {
      const sealed = this.#options.sealer.seal(name, Buffer.from(JSON.stringify(value)));
      const line = `${name} ${Math.ceil(expiresMs)} ${sealed.toString("base64")}`;
      for (;;) {
        if (this.#file === undefined) this.#readOn();
        const segment = this.#segments.at(-1)!;
        this.#write(line);
        const place = this.#readOn({ name, expiresMs, line });
        const isCurrent = segment === this.#segments.at(-1);
        if (place !== undefined) {
          if (isCurrent && segment.bytes >= this.#maxBytes / SEGMENTS) this.#write(END);
          return place;
        }
        if (!isCurrent) continue;
        // It was written, yet is not there to read: the file has been cut short.
        this.#write(END);
        this.#leave();
        this.#options.onFault(new DamagedRecord());
      }
    });
  }

  /** Catches up, and removes the files whose records have all expired. */
  sweep(): void {
    this.#attempt(() => {
      if (this.#file !== undefined) {
        this.#lookAhead();
        this.#isPast ||= fstatSync(this.#file).nlink === 0;
      }
      this.#readOn();
      if (this.#segments.at(-1)!.dueMs <= this.#options.clock()) {
        this.#write(END);
        this.#readOn();
      }
      this.#removeOld();
    });
  }

  close(): void {
    this.#isClosed = true;
    this.#leave();
  }

  #attempt<Result>(work: () => Result): Result | undefined {
    try {
      return this.#isClosed || this.#options.folder === undefined ? undefined : work();
    } catch (error) {
      this.#options.onFault(error);
      return undefined;
    }
  }

  #write(line: string): void {
    const written = writeSync(this.#file!, `\n${line}\n`, null, "latin1");
    if (written < line.length + 2) throw Object.assign(new Error("a write was cut short"), { code: "ENOSPC" });
  }

  /** Reads to the end of the log, and returns the place of the line `own` if that was on the way. */
  #readOn(own?: Head & { line: string }): number | undefined {
    let place: number | undefined;
    for (;;) {
      const file = (this.#file ??= this.#openNext());
      const segment = this.#segments.at(-1)!;
      const start = segment.bytes;
      const length = readSync(file, this.#buffer, 0, this.#buffer.length, start);
      const text = length === 0 ? "" : this.#buffer.toString("latin1", 0, length);
      let isEnded = false;
      // A line with no end yet is still being written, and is read again.
      for (let from = 0, to; !isEnded && (to = text.indexOf("\n", from)) !== -1; from = to + 1) {
        const line = text.slice(from, to);
        segment.bytes = start + to + 1;
        isEnded = line === END;
        if (isEnded || line === "") continue;
        const head = line === own?.line ? own : this.#headAt(from, to);
        const entry = head && segment.add(head, start + from, line.length);
        if (head === own) place = entry?.place ?? place;
      }
      const isAllRead = length < this.#buffer.length;
      if (isEnded || (isAllRead && this.#isPast)) this.#leave();
      else if (isAllRead) return place;
      else if (segment.bytes === start) this.#buffer = Buffer.allocUnsafeSlow(2 * length);
    }
  }

  /** Decoded apart, since a slice of the text that was read would keep all of it alive. */
  #headAt(from: number, to: number): Head | undefined {
    const head = HEAD.exec(this.#buffer.toString("latin1", from, Math.min(to, from + HEAD_BYTES)));
    if (!head) this.#options.onFault(new DamagedRecord());
    return head ? { name: head[1]!, expiresMs: Number(head[2]) } : undefined;
  }

  #leave(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #openNext(): number {
    const folder = this.#options.folder!;
    const last = this.#segments.at(-1)?.number ?? 0;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#removeOld();
    const later = numbersIn(folder).filter((number) => number > last);
    const segment = new Segment(folder, later.length > 0 ? Math.min(...later) : last + 1);
    this.#file = openSync(segment.path, "a+", 0o600);
    this.#segments.push(segment);
    // Listed again: another process may have removed this file meanwhile, and opening it made a new one.
    this.#lookAhead();
    return this.#file;
  }

  #lookAhead(): void {
    const { number } = this.#segments.at(-1)!;
    this.#isPast = numbersIn(this.#options.folder!).some((other) => other > number);
  }

  #removeOld(): void {
    const nowMs = this.#options.clock();
    const [all, last] = [this.#segments, this.#segments.at(-1)];
    const kept = new Set(all.filter((segment) => segment === last || segment.expiresMs > nowMs));
    let bytes = bytesIn([...kept]);
    for (const oldest of kept) {
      if (oldest === last || bytes <= this.#maxBytes - this.#maxBytes / SEGMENTS) break;
      kept.delete(oldest);
      bytes -= oldest.bytes;
    }
    this.#segments = [...kept];
    for (const segment of all) if (!kept.has(segment)) rmSync(segment.path, { force: true });
  }
}
