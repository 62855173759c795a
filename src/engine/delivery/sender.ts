import type { Piece } from "../../base/otlp/pieces.ts";
import { errorCode } from "../../base/util/errors.ts";
import { sumOf } from "../../base/util/sum.ts";
import { RetryingSender, type Try } from "../../platform/net/retrying-sender.ts";
import { Transaction, type Journal } from "../../platform/store/journal.ts";
import type { Clock, Logger } from "../../sdk/components/context.ts";
import { ExportError, type Exporter } from "../../sdk/components/exporter.ts";
import type { DeliverySettings } from "../config/delivery.ts";
import { accountKey, type Account } from "./accounts.ts";
import type { Queue, Queued, StoredPiece } from "./queue.ts";
import { RequestSize } from "./request-size.ts";
import { sendPiece, type SendResult } from "./send-piece.ts";

const FAILURES_BEFORE_SHRINKING = 3;
const RESTART_GRACE_MS = 900_000;

/** What the config now lets one destination see of one signal. */
export interface PrivacyPolicy {
  /** Stored with queued data. It changes with the settings of the stages that scrub and redact. */
  readonly id: string;
  /** For a piece that was queued under another id: what is left of it under this policy. */
  apply(piece: StoredPiece): Promise<Piece>;
}

interface SenderOptions {
  readonly queue: Queue;
  readonly exporter: Exporter;
  readonly policy: PrivacyPolicy;
  readonly retry: DeliverySettings["retry_on_failure"];
  readonly consumers: number;
  /** Small entries are joined into requests of up to this size. */
  readonly mergeBytes: number;
  /** After a request, entries gather for this long unless they fill the next one. */
  readonly gatherMs: number;
  readonly maxUnservedBytes: () => number;
  readonly journal: Journal;
  readonly logger: Logger;
  readonly clock: Clock;
}

/** The entries that one consumer sends together. */
interface Job {
  readonly claimed: readonly Queued[];
  /** Once they are sent, only the commit is repeated, since sending again would duplicate the data. */
  sent?: { readonly entries: readonly Queued[]; readonly transaction: Transaction };
}

/** Empties one queue into its exporter. Each consumer retries its own batch, so one bad batch blocks no other. */
export class Sender {
  /** Why the last attempt failed, until one succeeds. */
  failure: string | undefined;
  readonly #options: SenderOptions;
  readonly #retrying: RetryingSender<Job>;
  readonly #size: RequestSize;
  readonly #claimed = new Set<Queued>();
  readonly #startedAtMs: number;
  #gathering: NodeJS.Timeout | undefined;
  #isDraining = false;
  #hasDelivered = false;
  #hasWarnedOfUnserved = false;

  constructor(options: SenderOptions) {
    const { retry, consumers, journal, logger } = options;
    this.#options = options;
    this.#size = new RequestSize(options.mergeBytes);
    this.#startedAtMs = options.clock();
    this.#retrying = new RetryingSender({
      next: () => this.#claim(),
      send: (job, current) => this.#deliver(job, current),
      backoff: {
        initialMs: retry.initial_interval,
        multiplier: retry.multiplier,
        maxMs: retry.max_interval,
        jitter: retry.randomization_factor,
      },
      concurrency: consumers,
      retriesWhileClosing: journal.store.inMemory,
      logger,
    });
  }

  start(): void {
    this.#options.queue.onArrival = () => this.#retrying.wake();
    this.#retrying.wake();
  }

  /** Sends what it can until `deadline` fires. Data on disk is left for the next start once the destination fails. */
  drain(deadline: AbortSignal): Promise<void> {
    this.#isDraining = true;
    if (this.#gathering) this.#stopGathering();
    return this.#retrying.close(deadline);
  }

  #claim(): Job | undefined {
    const { queue, gatherMs } = this.#options;
    if (this.#gathering && queue.waiting.bytes < this.#size.bytes) return undefined;
    const claimed: Queued[] = [];
    let bytes = 0;
    for (const entry of queue.waiting.entries) {
      if (this.#claimed.has(entry) || queue.busy.has(entry)) continue;
      if ((bytes += entry.bytes) > this.#size.bytes && claimed.length > 0) break;
      this.#claimed.add(entry);
      claimed.push(entry);
    }
    if (claimed.length === 0) return undefined;
    if (gatherMs > 0 && !this.#isDraining) this.#gathering ??= setTimeout(() => this.#stopGathering(), gatherMs);
    return { claimed };
  }

  #stopGathering(): void {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
    this.#retrying.wake();
  }

  /** True once the entries have left the queue: delivered, parked, or put back in smaller pieces. */
  async #deliver(job: Job, current: Try): Promise<boolean> {
    const { queue, journal } = this.#options;
    if (!job.sent) {
      // Some may have been dropped or purged during the wait.
      const entries = job.claimed.filter((entry) => queue.waiting.entries.has(entry) && !queue.busy.has(entry));
      const transaction = new Transaction();
      for (const entry of entries) queue.busy.add(entry);
      try {
        if (!(await this.#send(entries, transaction, current))) return false;
        for (const entry of entries) queue.takeOut(transaction, queue.waiting, entry);
        job.sent = { entries, transaction };
      } finally {
        if (!job.sent) for (const entry of entries) queue.busy.delete(entry);
      }
    }
    await journal.commit(job.sent.transaction);
    for (const entry of job.sent.entries) queue.busy.delete(entry);
    for (const entry of job.claimed) this.#claimed.delete(entry);
    await this.#retryOrTrimUnserved();
    return true;
  }

  /** Writes what became of the entries to the transaction. False when nothing did, and they are to be sent again. */
  async #send(entries: readonly Queued[], transaction: Transaction, current: Try): Promise<boolean> {
    const { queue, exporter } = this.#options;
    const { whole, hasDamaged } = await this.#read(entries, transaction);
    if (whole.body.length === 0) return true;
    const result = await sendPiece(exporter, queue.signal, whole, this.#size, current.abort);
    const goesToBack = result.failure !== undefined && this.#afterFailure(result, result.failure, current);
    this.#hasDelivered ||= result.delivered > 0;
    this.#record(result, entries, transaction);
    if (!current.abort.aborted) this.#report(result);
    return (
      !result.failure || goesToBack || hasDamaged || result.delivered + result.rejected + result.refused.length > 0
    );
  }

  /** Slows down, or gives up where the config says so. True when what is left should go to the back of the queue. */
  #afterFailure({ left, refused }: SendResult, failure: ExportError, { failures, elapsedMs, isClosing }: Try): boolean {
    const { enabled, max_elapsed_time: maxMs } = this.#options.retry;
    const failed = left[0]!;
    this.#retrying.pause(failure.retryAfterMs);
    if (!isClosing && (!enabled || (maxMs > 0 && elapsedMs >= maxMs))) {
      const gaveUp = new ExportError("refused", `gave up retrying: ${failure.message}`);
      for (const piece of left.splice(0)) refused.push([piece, gaveUp]);
    }
    if (failures + 1 < FAILURES_BEFORE_SHRINKING) return false;
    this.#size.shrink(failed, failure);
    // One item may be too large for a destination that does not say so. It is kept, but must not block the rest.
    const goesToBack = failure.kind === "throttled" && failed.items === 1 && maxMs === 0;
    if (goesToBack) left.reverse();
    return goesToBack;
  }

  /** The entries as one request, which holds only what the config allows now. */
  async #read(entries: readonly Queued[], transaction: Transaction) {
    const { queue, policy } = this.#options;
    const pieces: Piece[] = [];
    for (const stored of entries.flatMap((entry) => queue.read(transaction, entry) ?? [])) {
      const piece = stored.policy === policy.id ? stored : await policy.apply(stored);
      queue.count(transaction, "dropped:redact:error", stored.items - piece.items);
      pieces.push(piece);
    }
    const body = pieces.length === 1 ? pieces[0]!.body : Buffer.concat(pieces.map((piece) => piece.body));
    const items = sumOf(pieces, (piece) => piece.items);
    return { whole: { body, items }, hasDamaged: pieces.length < entries.length };
  }

  #record(
    { delivered, rejected, refused, left }: SendResult,
    entries: readonly Queued[],
    transaction: Transaction,
  ): void {
    const { queue } = this.#options;
    const policy = this.#options.policy.id;
    const keepPlace = queue.successorOf(entries);
    queue.count(transaction, "delivered", delivered);
    queue.count(transaction, "dropped:rejected_by_destination", rejected);
    for (const piece of left) queue.append(transaction, { ...piece, policy }, keepPlace);
    for (const [piece, error] of refused) {
      const table = this.#isUnserved(error) ? queue.unserved : queue.parked;
      // Neither a bad item nor an unserved signal would fare better if its source sent it again.
      const isFinal = error.kind === "bad_batch" || table === queue.unserved;
      queue.put(transaction, table, { ...piece, policy }, error.message, isFinal ? undefined : keepPlace);
    }
  }

  /**
   * "Not found" from a destination that is known to take the signal comes from a proxy during an outage. A proxy that
   * restarts with us may route traces before logs, so for a while what earlier runs delivered counts too.
   */
  #isUnserved({ kind }: ExportError): boolean {
    if (kind !== "unsupported_signal" || this.#hasDelivered) return false;
    const { queue, journal, clock } = this.#options;
    const has = (account: Account): boolean => accountKey(queue.exporter, queue.signal, account) in journal.counts;
    const wasUnserved = queue.unserved.entries.size > 0 || has("dropped:unsupported_signal");
    return wasUnserved || !has("delivered") || clock() - this.#startedAtMs >= RESTART_GRACE_MS;
  }

  /** Unserved data goes back in the queue once the signal is served. Until then its oldest is dropped to fit its share. */
  async #retryOrTrimUnserved(): Promise<void> {
    const { queue, maxUnservedBytes, logger } = this.#options;
    const { unserved } = queue;
    const oldest: Queued[] = [];
    let excess = unserved.bytes - maxUnservedBytes();
    for (const entry of unserved.entries) {
      if (excess <= 0 || oldest.length + 1 === unserved.entries.size) break;
      oldest.push(entry);
      excess -= entry.bytes;
    }
    await (this.#hasDelivered ? queue.retry(unserved) : queue.drop(unserved, oldest, "unsupported_signal")).catch(
      (error: unknown) => logger.error("could not update the unserved data in the store", { error: errorCode(error) }),
    );
  }

  #report({ rejected, refused, failure, delivered }: SendResult): void {
    const { logger } = this.#options;
    const { signal } = this.#options.queue;
    if (rejected > 0) logger.warn("the destination rejected part of a batch", { signal, items: rejected });
    const parked = refused.filter(([, error]) => !this.#isUnserved(error));
    if (parked.length < refused.length && !this.#hasWarnedOfUnserved) {
      this.#hasWarnedOfUnserved = true;
      logger.warn(`the destination takes no ${signal}; the newest are kept, and the rest dropped and counted`);
    }
    const reason = parked[0]?.[1].message;
    if (reason !== undefined) {
      const items = sumOf(parked, ([piece]) => piece.items);
      const message = "the destination did not take data, which is now parked; see spanward queue";
      logger.error(message, { signal, items, reason });
    }
    if (failure && failure.message !== this.failure) {
      logger.warn("the destination is failing; its data is kept", { signal, reason: failure.message });
    } else if (!failure && this.failure !== undefined && delivered > 0) {
      logger.info("the destination takes data again", { signal });
    }
    this.failure = failure?.message ?? (delivered > 0 ? undefined : reason);
  }
}
