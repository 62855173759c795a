import { Refusal } from "./request.ts";

/** Arrays and maps inside one attribute value. Structured messages that carry a tool's JSON Schema reach about 20. */
export const MAX_VALUE_DEPTH = 64;
/** A byte limit is not enough: two bytes on the wire can ask for hundreds in memory. */
export const MAX_RECORDS = 250_000;
export const MAX_VALUES = 2_000_000;
/** Traces are held and routed one by one, each with a copy of its resource and scope. */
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

  /** A map costs about as much memory as four plain values. */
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
