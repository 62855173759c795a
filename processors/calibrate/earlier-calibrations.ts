import type { TraceMemory } from "../../src/base/model/trace-memory.ts";
import type { Calibration } from "../../src/sdk/attributes/calibration.ts";

const MAX_CALLS = 2048;

type Given = [id: string, calibration: Calibration];

/** What the latest calls of a trace were given, by call id. A correction may come without the result that was scored. */
export class EarlierCalibrations {
  readonly #calls: Given[];
  /** Undefined in a trace's first part. */
  readonly #earlier: Map<string, Given> | undefined;

  constructor(memory: TraceMemory) {
    this.#calls = memory.slot("calibrations", (): Given[] => []);
    if (this.#calls.length > 0) this.#earlier = new Map(this.#calls.map((given) => [given[0], given]));
  }

  get(id: string): Calibration | undefined {
    return this.#earlier?.get(id)?.[1];
  }

  /** For each call at most once in a part. */
  set(id: string, calibration: Calibration): void {
    const given = this.#earlier?.get(id);
    if (given) given[1] = calibration;
    else this.#calls.push([id, calibration]);
  }

  trim(): void {
    if (this.#calls.length > MAX_CALLS) this.#calls.splice(0, this.#calls.length - MAX_CALLS);
  }
}
