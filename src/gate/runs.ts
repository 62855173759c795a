import { randomBytes } from "node:crypto";
import { newResultMemory, type ResultMemory } from "../judge/calibration/memory.ts";

export interface Run {
  readonly traceId: string;
  /** The id under which the run's values are remembered. With no trace, they outlast the window. */
  readonly flowId: string;
  /** Set for a run that is only a stretch of one connection. No other gate compares its results. */
  readonly window?: { readonly results: ResultMemory; endsMs: number };
}

const newId = (): string => randomBytes(16).toString("hex");

/** A machine's stdio servers work for one person, so values flow between them even where no trace joins their calls. */
export const STDIO_FLOW_ID = "5".repeat(32);

/** One client of the gate. Its calls that name no trace make up a run, for a short while. */
export class Connection {
  readonly #flowId: string;
  #run: Required<Run> | undefined;

  constructor(flowId = newId()) {
    this.#flowId = flowId;
  }

  run(nowMs: number, windowMs: number): Run {
    if (this.#run && nowMs < this.#run.window.endsMs) return this.#run;
    const window = { results: newResultMemory(), endsMs: nowMs + windowMs };
    return (this.#run = { traceId: newId(), flowId: this.#flowId, window });
  }
}
