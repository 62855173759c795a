// How work shares the one thread. In each round of the event loop, the first of each line has a turn.
import { setTimeout as sleep } from "node:timers/promises";

const REST_MS = 40;

/** Work that has begun goes on before more begins, so that little is decoded at once and its objects die young. */
export class Line {
  readonly #waiting: (() => void)[] = [];
  #isTurnDue = false;
  /** True while work runs straight from this line, and not after a wait of its own, as for a verifier. */
  #isItsTurn = false;
  #isResting = false;

  joinLast(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.#planTurn();
    });
  }

  joinFirst(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.unshift(resolve);
      this.#planTurn();
    });
  }

  /** Those behind rest too, or the order in which stages see traces would depend on the machine's load. */
  async rest(): Promise<void> {
    const keepsItsPlace = this.#isItsTurn;
    if (keepsItsPlace) this.#isResting = true;
    await sleep(REST_MS);
    if (keepsItsPlace) this.#isResting = false;
  }

  #planTurn(): void {
    if (this.#isTurnDue || this.#isResting || this.#waiting.length === 0) return;
    this.#isTurnDue = true;
    setImmediate(() => {
      this.#isItsTurn = true;
      this.#waiting.shift()?.();
    });
    setImmediate(() => {
      this.#isItsTurn = this.#isTurnDue = false;
      this.#planTurn();
    });
  }
}

export const LINES = { small: new Line(), medium: new Line(), large: new Line(), releases: new Line() };

/** A request waits behind only those of about its own size. */
export function lineForRequest(bytes: number): Line {
  if (bytes <= 2 ** 16) return LINES.small;
  return bytes <= 2 ** 22 ? LINES.medium : LINES.large;
}
