/** A key with no value deletes it. */
export type Write = readonly [key: string, value?: Uint8Array];

/** Ordered keys and values that change a batch at a time. */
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
  /** Whether it is time to get rid of what deleted records left behind. */
  isUntidy?(liveBytes: number, isClosing: boolean): boolean;
  /** Never beside a commit. */
  tidy?(): Promise<void>;
  close(): Promise<void>;
}

export class MemoryStore implements Store {
  readonly inMemory = true;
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

  async close(): Promise<void> {}
}
