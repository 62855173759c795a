import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Piece } from "../../base/otlp/pieces.ts";
import { errorCode } from "../../base/util/errors.ts";
import { Change, type Journal } from "../../platform/store/journal.ts";
import type { Logger } from "../../sdk/components/context.ts";
import type { Exporter, ExportError } from "../../sdk/components/exporter.ts";
import type { DeliverySettings } from "../config/delivery.ts";
import { accountKey, type Account } from "./accounts.ts";
import { attempt, type Attempt } from "./attempt.ts";
import type { Queue, Queued } from "./queue.ts";

const MIN_WAIT_MS = 10;
/** A destination cannot talk us into waiting longer than this. */
const MAX_RETRY_AFTER_MS = 3_600_000;
const DRAIN_RETRY_MS = 250;
const COMMIT_RETRY_MS = 1000;
/** Requests shrink once one has failed this often, and grow back with each that is delivered. */
const FAILURES_BEFORE_SHRINKING = 3;
const MIN_MERGE_BYTES = 2 ** 16;
const MERGE_GROWTH = 1.1;
const RESTART_GRACE_MS = 900_000;

/** Waits are measured on a clock that nobody can set. */
const clock = (): number => performance.now();

export interface SenderOptions {
  readonly queue: Queue;
  readonly exporter: Exporter;
  readonly retry: DeliverySettings["retry_on_failure"];
  readonly consumers: number;
  /** Small entries are joined into requests of up to this size. */
  readonly mergeBytes: number;
  readonly journal: Journal;
  readonly logger: Logger;
}

/** Empties one queue into its exporter. Each consumer retries its own batch, so one bad batch blocks no other. */
export class Sender {
  /** Why the last attempt failed, until one succeeds. */
  failure: string | undefined;
  readonly #options: SenderOptions;
  readonly #claimed = new Set<Queued>();
  readonly #consumers = new Set<Promise<void>>();
  readonly #draining = new AbortController();
  readonly #stopped = new AbortController();
  #pausedUntilMs = 0;
  #mergeBytes: number;
  #hasDelivered = false;
  #saidUnsupported = false;

  constructor(options: SenderOptions) {
    this.#options = options;
    this.#mergeBytes = options.mergeBytes;
    setMaxListeners(0, this.#draining.signal, this.#stopped.signal);
  }

  start(): void {
    this.#options.queue.onArrival = () => this.#addConsumers();
    this.#addConsumers();
  }

  /** Sends what it can until `deadline` fires. Data on disk is left for the next start once the destination fails. */
  async drain(deadline: AbortSignal): Promise<void> {
    const stop = (): void => this.#stopped.abort();
    if (deadline.aborted) stop();
    deadline.addEventListener("abort", stop);
    this.#draining.abort();
    while (this.#consumers.size > 0) await Promise.all(this.#consumers);
    stop();
  }

  #addConsumers(): void {
    while (this.#consumers.size < this.#options.consumers && !this.#stopped.signal.aborted) {
      const entries = this.#claim();
      if (entries.length === 0) return;
      const consumer = this.#deliver(entries).then((isDone) => {
        this.#consumers.delete(consumer);
        // What a draining consumer gave up on stays claimed, and nothing more is started in its place.
        if (!isDone) return;
        for (const entry of entries) this.#claimed.delete(entry);
        this.#addConsumers();
      });
      this.#consumers.add(consumer);
    }
  }

  #claim(): Queued[] {
    const { queue } = this.#options;
    const entries: Queued[] = [];
    let bytes = 0;
    for (const entry of queue.waiting.entries) {
      if (this.#claimed.has(entry) || queue.busy.has(entry)) continue;
      if ((bytes += entry.bytes) > this.#mergeBytes && entries.length > 0) break;
      this.#claimed.add(entry);
      entries.push(entry);
    }
    return entries;
  }

  /** False when shutdown came before the entries had left the queue. */
  async #deliver(claimed: Queued[]): Promise<boolean> {
    const { queue, retry, journal } = this.#options;
    const startedAtMs = clock();
    const leavesDataOnDisk = (): boolean => this.#draining.signal.aborted && !journal.store.inMemory;
    for (let failures = 0; ; failures++) {
      if (clock() < this.#pausedUntilMs) await this.#wait(this.#pausedUntilMs - clock());
      if (this.#stopped.signal.aborted || (clock() < this.#pausedUntilMs && leavesDataOnDisk())) return false;
      // Some may have been dropped or purged during the wait.
      const entries = claimed.filter((entry) => queue.waiting.entries.has(entry) && !queue.busy.has(entry));
      const outOfTime = retry.max_elapsed_time > 0 && clock() - startedAtMs >= retry.max_elapsed_time;
      const isLastTry = (!retry.enabled || outOfTime) && !this.#draining.signal.aborted;

      for (const entry of entries) queue.busy.add(entry);
      const hasLeft = entries.length === 0 || (await this.#send(entries, isLastTry));
      for (const entry of entries) queue.busy.delete(entry);

      if (hasLeft) return true;
      if (leavesDataOnDisk()) return false;
      if (failures + 1 >= FAILURES_BEFORE_SHRINKING) this.#shrink(claimed);
      const baseMs = Math.min(retry.initial_interval * retry.multiplier ** Math.min(failures, 100), retry.max_interval);
      await this.#wait(baseMs * (1 + retry.randomization_factor * (2 * Math.random() - 1)));
    }
  }

  /** A backlog makes large requests, which a slow link or a proxy may never let through. Half goes back in line. */
  #shrink(claimed: Queued[]): void {
    const bytes = claimed.reduce((total, entry) => total + entry.bytes, 0);
    if (claimed.length < 2 || bytes <= MIN_MERGE_BYTES) return;
    this.#mergeBytes = Math.min(this.#mergeBytes, Math.max(MIN_MERGE_BYTES, bytes / 2));
    for (const entry of claimed.splice(claimed.length >> 1)) this.#claimed.delete(entry);
    this.#addConsumers();
  }

  /** True once the entries have left the queue: delivered, parked, or put back in smaller pieces. */
  async #send(entries: readonly Queued[], isLastTry: boolean): Promise<boolean> {
    const { queue, exporter } = this.#options;
    const change = new Change();
    const pieces = entries.flatMap((entry) => queue.read(change, entry) ?? []);
    if (pieces.length > 0) {
      const result = await attempt(exporter, queue.signal, joined(pieces), this.#stopped.signal, this.#takesSignal);
      if (result.delivered > 0) {
        this.#hasDelivered = true;
        this.#mergeBytes = Math.min(this.#mergeBytes * MERGE_GROWTH, this.#options.mergeBytes);
      }
      const gaveUp = isLastTry ? result.left.splice(0) : [];
      for (const piece of gaveUp) result.refused.push([piece, `gave up retrying: ${result.failure?.message}`]);
      this.#report(result);
      const madeProgress = result.delivered + result.rejected + result.unsupported + result.refused.length > 0;
      if (result.failure && !madeProgress && pieces.length === entries.length) return false;
      queue.count(change, "delivered", result.delivered);
      queue.count(change, "dropped:rejected_by_destination", result.rejected);
      queue.count(change, "dropped:unsupported_signal", result.unsupported);
      const owing = queue.owing(entries);
      for (const [piece, because, isBad] of result.refused)
        queue.park(change, piece, because, isBad ? undefined : owing);
      for (const piece of result.left) queue.append(change, piece, owing);
    }
    for (const entry of entries) queue.takeOut(change, queue.waiting, entry);
    return this.#commit(change);
  }

  /** A proxy that restarts with us may route traces before logs. Later, "not found" means that the back end was replaced. */
  get #takesSignal(): boolean {
    const { queue, journal } = this.#options;
    const has = (account: Account): boolean => accountKey(queue.exporter, queue.signal, account) in journal.counts;
    return this.#hasDelivered || (clock() < RESTART_GRACE_MS && has("delivered") && !has("dropped:unsupported_signal"));
  }

  /** Only the commit is repeated, since sending again would duplicate the data. */
  async #commit(change: Change): Promise<boolean> {
    for (;;) {
      try {
        await this.#options.journal.commit(change);
        return true;
      } catch (error) {
        this.#options.logger.error("could not record a delivery in the store", { error: errorCode(error) });
        if (this.#draining.signal.aborted) return false;
        await this.#wait(COMMIT_RETRY_MS);
      }
    }
  }

  #report({ rejected, unsupported, refused, failure, delivered }: Attempt): void {
    const { logger, queue } = this.#options;
    const { signal } = queue;
    if (rejected > 0) logger.warn("the destination rejected part of a batch", { signal, items: rejected });
    if (unsupported > 0 && !this.#saidUnsupported) {
      this.#saidUnsupported = true;
      logger.warn(`the destination takes no ${signal}; they are dropped and counted`);
    }
    const reason = refused[0]?.[1];
    if (reason !== undefined) {
      const items = refused.reduce((total, [piece]) => total + piece.items, 0);
      logger.error("the destination did not take data, which is now parked; see spanward queue", {
        signal,
        items,
        reason,
      });
    }
    if (failure) this.#noteFailure(failure);
    else if (this.failure !== undefined && delivered > 0) logger.info("the destination takes data again", { signal });
    this.failure = failure?.message ?? (delivered > 0 ? undefined : reason);
  }

  #noteFailure({ message, retryAfterMs = 0 }: ExportError): void {
    const { logger, queue } = this.#options;
    this.#pausedUntilMs = Math.max(this.#pausedUntilMs, clock() + Math.min(retryAfterMs, MAX_RETRY_AFTER_MS));
    if (message === this.failure || this.#stopped.signal.aborted) return;
    logger.warn("the destination is failing; its data is kept", { signal: queue.signal, reason: message });
  }

  async #wait(ms: number): Promise<void> {
    const isDraining = this.#draining.signal.aborted;
    const { signal } = isDraining ? this.#stopped : this.#draining;
    const waitMs = Math.max(MIN_WAIT_MS, isDraining ? Math.min(ms, DRAIN_RETRY_MS) : ms);
    await sleep(waitMs, undefined, { signal }).catch(() => {});
  }
}

function joined(pieces: readonly Piece[]): Piece {
  if (pieces.length === 1) return pieces[0]!;
  const items = pieces.reduce((total, piece) => total + piece.items, 0);
  return { body: Buffer.concat(pieces.map(({ body }) => body)), items };
}
