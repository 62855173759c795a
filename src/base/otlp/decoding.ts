import { Refusal } from "./request.ts";

/** How deep arrays and maps may nest in one attribute value. Messages that carry a tool's JSON Schema reach about 20. */
export const MAX_VALUE_DEPTH = 64;
/** Objects are counted as well as bytes, because two bytes on the wire can decode to hundreds in memory. */
export const MAX_RECORDS = 250_000;
export const MAX_VALUES = 2_000_000;
/**
 * The limit on a request's resources and scopes, counted once for each trace, since each trace is held with its own
 * copy.
 */
export const MAX_REPEATED_BYTES = 2 ** 27;

const RECORD_BYTES = 400;
const VALUE_BYTES = 64;
const MAX_NOTES = 5;

/** Data that breaks the format. The message names a field or a rule, and never quotes the data. */
export class BadData extends Error {
  override readonly name = "BadData";
}

/** What one request has used of its limits, and what its sender should be told. */
export class Decoding {
  rejected = 0;
  readonly #notes = new Set<string>();
  readonly limited: boolean;
  #records = 0;
  #values = 0;

  constructor(limited: boolean) {
    this.limited = limited;
  }

  /** A rough size of the decoded objects, apart from their text. */
  get overheadBytes(): number {
    return this.#records * RECORD_BYTES + this.#values * VALUE_BYTES;
  }

  get message(): string {
    return [...this.#notes].join("; ");
  }

  addRecord(): void {
    if (++this.#records > MAX_RECORDS && this.limited) {
      throw tooMany(MAX_RECORDS, "spans, events, links, log records and data points");
    }
  }

  addValues(count: number): void {
    this.#values += count;
    if (this.#values > MAX_VALUES && this.limited) throw tooMany(MAX_VALUES, "attribute values");
  }

  /** Checks the depth of an array or map, and counts it as three more values, since it takes about the memory of four. */
  enterContainer(depth: number): void {
    if (depth >= MAX_VALUE_DEPTH) throw new BadData(`a value is nested more than ${MAX_VALUE_DEPTH} deep`);
    this.addValues(3);
  }

  note(message: string): void {
    if (this.#notes.size < MAX_NOTES) this.#notes.add(message);
  }

  reject(count: number, what: string, error: unknown): void {
    if (error instanceof Refusal) throw error;
    this.rejected += count;
    this.note(`rejected a ${what}: ${error instanceof BadData ? error.message : "its protobuf is malformed"}`);
  }
}

export const tooMany = (limit: number, what: string): Refusal =>
  new Refusal("too_large", `the request holds more than ${limit} ${what}; send smaller batches`);
