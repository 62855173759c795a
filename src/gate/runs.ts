import { randomBytes } from "node:crypto";
import { newResultMemory, type ResultMemory } from "../judge/calibration/memory.ts";

/** The run that a call belongs to, as far as the gate can tell. */
export interface GateRun {
  readonly traceId: string;
  /** The id under which the run's values are remembered. For calls with no trace, it outlasts the window. */
  readonly flowId: string;
  /** Set where the calls name no trace, so that the run is a stretch of one connection. Only this gate sees its results. */
  readonly window?: { readonly results: ResultMemory; endsMs: number };
}

/** Who makes a request, and in which trace. */
export interface Caller {
  readonly connection: Connection;
  readonly traceparent?: string;
  /** The `Authorization` header. It is hashed and read for scopes, and is never stored. */
  readonly credential?: string;
  /** All the credentials that the server gets with the request, and so may quote in its reply. */
  readonly credentials?: readonly string[];
}

const newId = (): string => randomBytes(16).toString("hex");

/** A machine's stdio servers work for one person, so values flow between them even where no trace joins their calls. */
export const STDIO_FLOW_ID = "5".repeat(32);

/** One client of the gate. Its calls that name no trace make up a run, for a short while. */
export class Connection {
  readonly #flowId: string;
  #run: Required<GateRun> | undefined;

  constructor(flowId = newId()) {
    this.#flowId = flowId;
  }

  run(nowMs: number, windowMs: number): GateRun {
    if (this.#run && nowMs < this.#run.window.endsMs) return this.#run;
    const window = { results: newResultMemory(), endsMs: nowMs + windowMs };
    return (this.#run = { traceId: newId(), flowId: this.#flowId, window });
  }
}
