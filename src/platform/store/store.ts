/** For keys that sort by number. */
export const ordinal = (number: number): string => number.toString(16).padStart(12, "0");

/** A key with no value deletes it. */
export type Write = readonly [key: string, value?: Uint8Array];

/** What a journal is kept in: a SealedDatabase, or memory. */
export interface Store {
  readonly inMemory: boolean;
  /** At start-up, in order. */
  keys(): Iterable<string>;
  /** Undefined when the record is missing or damaged. */
  get(key: string): Uint8Array | undefined;
  /** All or nothing, and durable once it resolves. One at a time. */
  commit(writes: readonly Write[]): Promise<void>;
  /** Whether the store can take `moreBytes` and still make the writes that deleting needs. */
  hasRoom(liveBytes: number, moreBytes: number): boolean;
  /** Whether its file was deleted or replaced while it was open, so that nothing in it outlives this process. */
  isGone?(): boolean;
  /** The disk that may go to data that we can do without. */
  readonly expendableBytes: number;
  /** Gets rid of what deleted records left behind, if it is time. Commits go on meanwhile, and it never rejects. */
  compactIfDue(liveBytes: number): Promise<void>;
  close(liveBytes: number): Promise<void>;
}

export class MemoryStore implements Store {
  readonly inMemory = true;
  readonly expendableBytes = Infinity;
  readonly #values = new Map<string, Uint8Array>();

  keys(): Iterable<string> {
    return [...this.#values.keys()].sort();
  }

  get(key: string): Uint8Array | undefined {
    return this.#values.get(key);
  }

  async commit(writes: readonly Write[]): Promise<void> {
    for (const [key, value] of writes) {
      if (value) this.#values.set(key, value);
      else this.#values.delete(key);
    }
  }

  hasRoom(): boolean {
    return true;
  }

  async compactIfDue(): Promise<void> {}

  async close(): Promise<void> {}
}
