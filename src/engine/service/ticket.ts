import { countItems } from "../../base/model/batch.ts";
import { decodeRequest } from "../../base/otlp/codec.ts";
import { Refusal, type Decoded, type Encoding, type Receipt } from "../../base/otlp/request.ts";
import { errorCode } from "../../base/util/errors.ts";
import { ITEM_NAMES } from "../../platform/telemetry/metrics.ts";
import type { Lease } from "../../sdk/components/checkpointing.ts";
import type { Ticket } from "../../sdk/components/receiver.ts";
import type { Dependencies } from "../runtime/engine.ts";
import { taskQueueFor } from "../runtime/task-queue.ts";
import { Work } from "../runtime/work.ts";
import type { Admission, Route } from "./admission.ts";

/** A request is in memory as its body, as objects, encoded again and encrypted. */
const COPIES_IN_FLIGHT = 4;
const RETRY_AFTER_MS = 1000;

const OUTCOMES = {
  accepted: "Items taken into the pipelines.",
  failed: "Items rejected as invalid, or dropped because a stage threw.",
  refused: "Items that were decoded and could not be stored.",
};

/** One request, from its first byte to its commit. */
export class RequestTicket implements Ticket {
  readonly #route: Route;
  readonly #labels: { receiver: string; transport: string };
  readonly #admission: Admission;
  readonly #dependencies: Dependencies;
  #reservedBytes = 0;
  #items = 0;
  #isOpen = true;

  /** Throws a `Refusal` while senders are being pushed back. */
  constructor(route: Route, transport: string, admission: Admission, dependencies: Dependencies) {
    this.#route = route;
    this.#labels = { receiver: route.receiver, transport };
    this.#admission = admission;
    this.#dependencies = dependencies;
    this.#checkRoom();
  }

  reserve(bytes: number): void {
    if (!this.#isOpen) return;
    const { budgetBytes, usedBytes, requestBytes } = this.#admission;
    const cost = bytes * COPIES_IN_FLIGHT;
    const [own, others] = [this.#reservedBytes + cost, requestBytes - this.#reservedBytes];
    if (own > budgetBytes * 0.75) throw this.#refuse("too_large", "the request is too large for the memory budget");
    // One thread does the work, so more large requests at once would only wait in memory. Small ones still pass.
    const isCrowded = others > budgetBytes / 4 && own > budgetBytes / 1024;
    if (isCrowded || usedBytes + cost >= budgetBytes) throw this.#refuse("overloaded", "the memory budget is spent");
    this.#charge(cost);
  }

  submit(body: Uint8Array, encoding: Encoding): Promise<Receipt> {
    return this.#track(this.#take(() => this.#decode(body, encoding)));
  }

  submitReplayable(decoded: Decoded, leases: ReadonlyMap<string, Lease>): Promise<Receipt> {
    return this.#track(this.#take(() => decoded, leases));
  }

  close(): void {
    if (this.#isOpen) this.#charge(-this.#reservedBytes);
    this.#isOpen = false;
  }

  #track(taking: Promise<Receipt>): Promise<Receipt> {
    const receipt = taking.finally(() => this.#admission.submitted.delete(receipt));
    this.#admission.submitted.add(receipt);
    return receipt;
  }

  async #take(decode: () => Decoded, leases?: ReadonlyMap<string, Lease>): Promise<Receipt> {
    // The sender may hang up now, but the work goes on, and so does its claim on the budget.
    this.#isOpen = false;
    const { journal, logger } = this.#dependencies;
    const work = new Work(taskQueueFor(this.#reservedBytes / COPIES_IN_FLIGHT));
    work.leases = leases && new Map(leases);
    try {
      this.#checkRoom();
      const { rejected, message, hasEffects } = await this.#run(decode, work);
      if (hasEffects) await journal.commit(work.transaction);
      const failed = Math.min(this.#items, work.failedItems);
      this.#count("accepted", this.#items);
      this.#count("failed", rejected + failed);
      if (message) logger.warn("a request was partly invalid", { ...this.#labels, reason: message });
      const notes = [message, failed > 0 && "dropped what a stage failed on"];
      return { rejected: rejected + failed, message: notes.filter(Boolean).join("; ") };
    } catch (error) {
      if (error instanceof Refusal) throw error;
      this.#count("refused", this.#items);
      throw this.#refuse("overloaded", `the data could not be stored (${errorCode(error)})`);
    } finally {
      this.#charge(-this.#reservedBytes);
    }
  }

  /** A method of its own, so that the decoded batch is garbage while the commit is awaited. */
  async #run(decode: () => Decoded, work: Work) {
    await work.waitToBegin();
    const { batch, overheadBytes, rejected, message } = decode();
    this.#charge(overheadBytes);
    this.#items = countItems(batch);
    return { rejected, message, hasEffects: await this.#route.run(batch, work) };
  }

  #decode(body: Uint8Array, encoding: Encoding): Decoded {
    try {
      return decodeRequest(this.#route.signal, body, encoding);
    } catch (error) {
      throw error instanceof Refusal ? this.#refuse(error.reason, error.message) : error;
    }
  }

  #charge(bytes: number): void {
    this.#reservedBytes += bytes;
    this.#admission.requestBytes += bytes;
  }

  #checkRoom(): void {
    const obstacle = this.#admission.obstacle(this.#route.signal, this.#route.reached);
    if (obstacle) throw this.#refuse("overloaded", obstacle);
  }

  #count(outcome: keyof typeof OUTCOMES, items: number): void {
    const name = `otelcol_receiver_${outcome}_${ITEM_NAMES[this.#route.signal]}`;
    this.#dependencies.metrics.counter(name, OUTCOMES[outcome], ["receiver", "transport"])(this.#labels, items);
  }

  #refuse(reason: Refusal["reason"], message: string): Refusal {
    const { metrics, logger } = this.#dependencies;
    const help = "Requests that were refused whole.";
    const count = metrics.counter("spanward_receiver_refused_requests", help, ["receiver", "transport", "reason"]);
    count({ ...this.#labels, reason });
    logger.warn("refused a request", { component: this.#route.receiver, signal: this.#route.signal, reason: message });
    return new Refusal(reason, message, reason === "overloaded" ? RETRY_AFTER_MS : undefined);
  }
}
