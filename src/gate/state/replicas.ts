import { LRUCache } from "lru-cache";
import type { Clock } from "../../sdk/components/context.ts";
import type { LogEntry, RunLog } from "./run-log.ts";

interface ReplicaOptions<Value, Memory> {
  readonly clock: Clock;
  readonly rememberMs: number;
  create(): Memory;
  replay(memory: Memory, value: Value): void;
}

interface Replica<Memory> {
  readonly memory: Memory;
  readonly builtMs: number;
  /** The position in the log of the last entry that it holds. */
  position?: string;
  size: number;
  /** When the first of its entries expires. */
  staleMs: number;
}

/** The cache is bounded by values, not by runs. A run that it drops is replayed when it is next needed. */
const MAX_SIZE = 2 ** 17;
const SIZE_OF_EMPTY_RUN = 32;
/** A very large run counts as this much, so that it can stay. The log's own limit bounds such runs. */
const MAX_SIZE_OF_RUN = MAX_SIZE / 8;
/** A copy loses its expired entries only by being rebuilt, which happens at most this often in a `remember` period. */
const REBUILDS_PER_REMEMBER = 10;

/** This process's copies of the memories that a `RunLog` holds. */
export class Replicas<Value, Memory> {
  readonly #log: RunLog<Value>;
  readonly #options: ReplicaOptions<Value, Memory>;
  readonly #replicas = new LRUCache<string, Replica<Memory>>({
    maxSize: MAX_SIZE,
    sizeCalculation: ({ size }) => Math.min(SIZE_OF_EMPTY_RUN + size, MAX_SIZE_OF_RUN),
  });

  constructor(log: RunLog<Value>, options: ReplicaOptions<Value, Memory>) {
    this.#log = log;
    this.#options = options;
  }

  /** The run's memory, with all that any gate has appended. */
  read(runId: string): Memory {
    const { clock, rememberMs } = this.#options;
    const nowMs = clock();
    const held = this.#replicas.get(runId);
    const isUsable = held && nowMs < Math.max(held.staleMs, held.builtMs + rememberMs / REBUILDS_PER_REMEMBER);
    // A copy, because the cache measures only an object that is new to it.
    const replica = isUsable
      ? { ...held }
      : { memory: this.#options.create(), builtMs: nowMs, size: 0, staleMs: Infinity };
    for (const [position, entry] of this.#log.entriesOf(runId, isUsable ? held.position : undefined)) {
      if (entry === null) this.#log.noteGap(runId, "failed", nowMs + rememberMs);
      if (entry) this.#options.replay(replica.memory, entry.value);
      advance(replica, position, entry ?? undefined);
    }
    this.#replicas.set(runId, replica);
    return replica.memory;
  }

  append(runId: string, value: Value, size: number): void {
    this.#log.append(runId, this.#entryOf(value, size));
  }

  /** For a value that the caller adds to the memory itself. Call it in the transaction in which that was read. */
  appendApplied(runId: string, value: Value, size: number): void {
    const [replica, entry] = [this.#replicas.peek(runId)!, this.#entryOf(value, size)];
    advance(replica, this.#log.append(runId, entry) ?? replica.position, entry);
  }

  #entryOf(value: Value, size: number): LogEntry<Value> {
    return { value, size, expiresMs: this.#options.clock() + this.#options.rememberMs };
  }
}

function advance(
  replica: Replica<unknown>,
  position: string | undefined,
  { size = 0, expiresMs = Infinity } = {},
): void {
  replica.position = position;
  replica.size += size;
  replica.staleMs = Math.min(replica.staleMs, expiresMs);
}
