import type { Signal } from "../../base/model/batch.ts";
import type { TraceMemory } from "../../base/model/trace-memory.ts";
import { Change } from "../../platform/store/journal.ts";
import type { Loan } from "../../sdk/components/lending.ts";
import { accountKey, PIPELINES, type Account } from "../delivery/accounts.ts";
import { LINES, type Line } from "./lines.ts";

const TURN_MS = 5;
const LONG_TURN_MS = 40;

/** What is known of a trace while its spans are being released. Each pipeline has a memory of its own. */
export interface ReleasedPart {
  readonly isLastPart: boolean;
  memoryFor(pipelineId: string): TraceMemory;
}

/** One request or one release on its way through the pipelines. All of its effects are committed together. */
export class Work {
  readonly change = new Change();
  readonly parts = new Map<string, ReleasedPart>();
  /** By trace id, where its spans are only lent. */
  loans: Map<string, Loan> | undefined;
  /** Items that were dropped because a stage threw on them. */
  failedItems = 0;
  readonly #line: Line;
  #turnBeganAt = performance.now();

  constructor(line = LINES.small) {
    this.#line = line;
  }

  /** True when it has had the event loop for long enough, and should `await giveWay()`. */
  get hadItsTurn(): boolean {
    return performance.now() - this.#turnBeganAt > TURN_MS;
  }

  async giveWay(): Promise<void> {
    // One huge value makes every step long, and a small request needs several rounds to be read, stored and answered.
    if (performance.now() - this.#turnBeganAt > LONG_TURN_MS) await this.#line.rest();
    await this.#line.joinFirst();
    this.#turnBeganAt = performance.now();
  }

  /** Small requests begin at once, since there may be thousands of them for each turn of the others. */
  async waitToBegin(): Promise<void> {
    if (this.#line !== LINES.small) await this.#line.joinLast();
    this.#turnBeganAt = performance.now();
  }

  count(signal: Signal, account: Account, amount: number): void {
    this.change.count(accountKey(PIPELINES, signal, account), amount);
  }
}
