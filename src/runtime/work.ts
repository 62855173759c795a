import { setTimeout as sleep } from "node:timers/promises";
import type { Loan } from "../components/lending.ts";
import type { Signal } from "../model/batch.ts";
import type { TraceMemory } from "../model/trace.ts";
import { Change } from "../store/journal.ts";
import { accountKey, PIPELINES, type Account } from "./accounts.ts";

const TURN_MS = 5;
const LONG_TURN_MS = 40;
const REST_MS = 40;

type Line = (() => void)[];

/** The first of each line goes on in each round of the event loop, so a new request waits for two turns at most. */
const lines: Record<"requests" | "releases", Line> = { requests: [], releases: [] };
let isRoundDue = false;
/** True while a release runs straight from its line, and not after a wait of its own, as for a verifier. */
let isTurnOfRelease = false;
let areReleasesResting = false;

function planRound(): void {
  if (isRoundDue || lines.requests.length + (areReleasesResting ? 0 : lines.releases.length) === 0) return;
  isRoundDue = true;
  setImmediate(() => {
    isRoundDue = false;
    lines.requests.shift()?.();
    planRound();
  });
  setImmediate(() => {
    isTurnOfRelease = !areReleasesResting;
    if (isTurnOfRelease) lines.releases.shift()?.();
  });
  setImmediate(() => (isTurnOfRelease = false));
}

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

  constructor(kind: keyof typeof lines = "requests") {
    this.#line = lines[kind];
  }

  /** True when it has had the event loop for long enough, and should `await giveWay()`. */
  get hadItsTurn(): boolean {
    return performance.now() - this.#turnBeganAt > TURN_MS;
  }

  /** Requests take turns. A release that has begun goes on before others begin, so that few are in memory at once. */
  async giveWay(): Promise<void> {
    const isRelease = this.#line === lines.releases;
    // One huge value makes every step long, and a small request needs several rounds to be read, stored and answered.
    if (performance.now() - this.#turnBeganAt > LONG_TURN_MS) {
      // The releases behind it rest too, or the order in which stages see traces would depend on the machine's load.
      const keepsItsPlace = isRelease && isTurnOfRelease;
      if (keepsItsPlace) areReleasesResting = true;
      await sleep(REST_MS);
      if (keepsItsPlace) areReleasesResting = false;
    }
    return this.#wait(isRelease ? "unshift" : "push");
  }

  /** Waits behind everything that is in line. */
  waitToBegin(): Promise<void> {
    return this.#wait("push");
  }

  async #wait(join: "push" | "unshift"): Promise<void> {
    await new Promise<void>((resolve) => {
      this.#line[join](resolve);
      planRound();
    });
    this.#turnBeganAt = performance.now();
  }

  count(signal: Signal, account: Account, amount: number): void {
    this.change.count(accountKey(PIPELINES, signal, account), amount);
  }
}
