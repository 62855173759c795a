import { z } from "zod";
import { keepNewest, type MemorySlot, type TraceMemory } from "../../src/base/model/trace-memory.ts";
import type { Calibration } from "../../src/sdk/attributes/calibration.ts";

const MAX_CALLS = 2048;

type Given = [id: string, calibration: Calibration];

const CALIBRATIONS: MemorySlot<Given[]> = {
  name: "calibrations",
  version: 1,
  schema: z.array(z.tuple([z.string(), z.looseObject({ tier: z.enum(["proceed", "review", "block", "unscored"]) })])),
  create: () => [],
};

/** What the latest calls of a trace were given, by call id. A correction may come without the result that was scored. */
export class EarlierCalibrations extends Map<string, Calibration> {
  readonly #stored: Given[];

  constructor(memory: TraceMemory) {
    super(memory.open(CALIBRATIONS));
    this.#stored = memory.open(CALIBRATIONS);
  }

  save(): void {
    const all = [...this];
    keepNewest(all, MAX_CALLS);
    this.#stored.splice(0, Infinity, ...all);
  }
}
