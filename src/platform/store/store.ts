/** A number as text of a fixed width, so that keys sort in numeric order. */
export const ordinal = (number: number): string => number.toString(16).padStart(12, "0");

/** A key with no value deletes it. */
export type Write = readonly [key: string, value?: Uint8Array];

/** What a journal is kept in: a SealedDatabase, or memory. */
export interface Store {
  readonly inMemory: boolean;
  /** All keys, in order. It is called only at start-up. */
  keys(): Iterable<string>;
  /** Undefined when the record is missing or damaged. */
  get(key: string): Uint8Array | undefined;
  /** Writes all or nothing, and resolves once that is durable. Only one commit may be under way. */
  commit(writes: readonly Write[]): Promise<void>;
  /** Whether the store can take `moreBytes` and still make the writes that deleting needs. */
  hasRoom(liveBytes: number, moreBytes: number): boolean;
  /** Whether its file was deleted or replaced while it was open, so that nothing in it outlives this process. */
  isGone?(): boolean;
  /** How much disk may be used for data that can be dropped, such as trace memory. */
  readonly expendableBytes: number;
  /** Clears deleted records from the file, if that is due. Commits go on meanwhile, and it never rejects. */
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
