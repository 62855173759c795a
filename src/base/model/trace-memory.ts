import type { z } from "zod";

/** Declares one thing that a stage remembers between the parts of a trace. It is stored as JSON. */
export interface MemorySlot<T extends object> {
  readonly name: string;
  /** Counts from 1. Raise it when the stored form changes, and give `migrate`. */
  readonly version: number;
  /** Checks what comes back from the store. */
  readonly schema: z.ZodType<T>;
  create(): T;
  /** Turns the stored form of an earlier version into the current one. */
  migrate?(stored: unknown, version: number): unknown;
}

const storedName = (name: string, version: number): string => (version === 1 ? name : `${name}@${version}`);

/** What stages know about a trace's earlier parts. It is stored with the release. */
export class TraceMemory {
  readonly slots: Record<string, unknown>;
  readonly #opened = new Set<string>();
  #lost: boolean;

  constructor(slots: Record<string, unknown> = {}, lost = false) {
    this.slots = slots;
    this.#lost = lost;
  }

  /** Earlier parts of this trace have left, and what was known about them is gone. A verdict must say so. */
  get lost(): boolean {
    return this.#lost;
  }

  /** Whether the slot holds anything, from this part or an earlier one. */
  has(slot: MemorySlot<object>): boolean {
    return this.#storedVersion(slot) !== undefined;
  }

  /** The slot's value, to be changed in place. One that cannot be read starts afresh, and the memory is `lost`. */
  open<T extends object>(slot: MemorySlot<T>): T {
    const name = storedName(slot.name, slot.version);
    if (!this.#opened.has(name)) {
      this.slots[name] = this.#read(slot) ?? slot.create();
      this.#opened.add(name);
    }
    return this.slots[name] as T;
  }

  /** For a user's own stage: a slot with no schema or version. */
  slot<T extends object>(name: string, create: () => T): T {
    return (this.slots[name] ??= create()) as T;
  }

  #storedVersion({ name, version }: MemorySlot<object>): number | undefined {
    while (version > 0 && !(storedName(name, version) in this.slots)) version--;
    return version || undefined;
  }

  #read<T extends object>(slot: MemorySlot<T>): T | undefined {
    const version = this.#storedVersion(slot);
    if (version === undefined) return undefined;
    const name = storedName(slot.name, version);
    const stored = this.slots[name];
    delete this.slots[name];
    const { data } = slot.schema.safeParse(version === slot.version ? stored : slot.migrate?.(stored, version));
    this.#lost ||= data === undefined;
    return data;
  }
}

/** Bounds a remembered list by removing its oldest items, and returns those. */
export const keepNewest = <T>(items: T[], max: number): T[] => items.splice(0, Math.max(0, items.length - max));

/** Lets `update` change a remembered list of pairs as a map, and then keeps its newest `max` entries. */
export function updateAsMap<T>(pairs: [string, T][], max: number, update: (map: Map<string, T>) => void): void {
  const map = new Map(pairs);
  update(map);
  pairs.length = 0;
  for (const pair of map) pairs.push(pair);
  keepNewest(pairs, max);
}
