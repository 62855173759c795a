import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { replayCall } from "../calibration/conflicts.ts";
import { MemoryIndex, newResultMemory, type ResultMemory } from "../calibration/memory.ts";
import type { Call } from "../calls/call.ts";
import type { Clock } from "../components/context.ts";
import type { Flow } from "../flow/flow.ts";
import { bounded, emptyFlowMemory, type FlowMemory, type RememberedCall } from "../flow/memory.ts";
import { FlowTracker, type FlowOptions, type ProposedCall } from "../flow/tracker.ts";
import type { Step } from "./state/records.ts";
import type { GateState } from "./state/state.ts";

/** This process's copy of what a run's calls said. */
export class RunMemory {
  readonly results: ResultMemory = newResultMemory();
  flows: FlowMemory = emptyFlowMemory();
  turns = 0;
  /** The key of the last step that was read from the shared state. */
  position: string | undefined;
  /** Some earlier steps expired before this gate read them. */
  lost = false;
  usedAtMs = 0;
  /** The shared state's epoch when this copy last caught up with it. */
  epoch: number | undefined;
  /** The index of `flows`, kept from call to call. */
  #tracker: FlowTracker | undefined;
  #flowsAdded = 0;

  addFlow(call: RememberedCall): void {
    this.flows.calls.push(call);
    this.#tracker?.recall(call);
    if (++this.#flowsAdded % 32 !== 0) return;
    const held = this.flows.calls.length;
    this.flows = bounded(this.flows);
    if (this.flows.calls.length < held) this.#tracker = undefined;
  }

  tracker(options: FlowOptions): FlowTracker {
    return (this.#tracker ??= new FlowTracker(this.flows, options));
  }

  /** Takes in what another gate found, with the same effect on the memory as judging it here. */
  replay({ turn, result, flow }: Step): void {
    this.lost ||= turn > this.turns;
    this.turns = turn + 1;
    if (flow) this.addFlow(flow);
    if (result) replayCall(result, this.results);
  }
}

export interface Run {
  readonly traceId: string;
  /** Set for a run that is only a stretch of one connection. No other gate takes part in that. */
  readonly window?: { readonly memory: RunMemory; endsMs: number };
}

/** One client of the gate. Its calls that name no trace make up a run, for a short while. */
export class Connection {
  #run: Required<Run> | undefined;

  run(nowMs: number, windowMs: number): Run {
    if (this.#run && nowMs < this.#run.window.endsMs) return this.#run;
    const window = { memory: new RunMemory(), endsMs: nowMs + windowMs };
    return (this.#run = { traceId: randomBytes(16).toString("hex"), window });
  }
}

/** A run that is dropped from here is read again from the shared state. */
const MAX_RUNS = 64;
const MAX_REPLAYED_STEPS = 2048;
const FLOWS_WANTED = "flows wanted";

interface RunsOptions extends FlowOptions {
  readonly state: GateState;
  readonly clock: Clock;
  readonly rememberMs: number;
  readonly readsFlows: boolean;
}

/** The memories of runs. Each call appends one step to a shared log, and each gate replays the steps of the others. */
export class Runs {
  readonly #options: RunsOptions;
  readonly #memories = new LRUCache<string, RunMemory>({ max: MAX_RUNS });
  #flowsWanted = { epoch: undefined as number | undefined, isWanted: false };

  constructor(options: RunsOptions) {
    this.#options = options;
  }

  /** Following values costs time, so gates do it only while one of them has a rule that reads `flows`. */
  askForFlows(forMs: number): void {
    const { readsFlows, state, clock } = this.#options;
    if (readsFlows) state.marks.put(FLOWS_WANTED, { tool: "", atMs: clock() }, clock() + forMs);
  }

  flowsInto(run: Run, call: ProposedCall): Flow[] {
    if (!this.#options.readsFlows) return [];
    return this.#memoryOf(run).tracker(this.#options).incoming(call);
  }

  /** Lets `judge` add the call to the run's memory, and shares what it added before any other gate can judge. */
  add<Result>(run: Run, call: Call, judge: (memory: RunMemory) => Result): Result {
    const { state, clock, rememberMs, readsFlows } = this.#options;
    const work = (): Result => {
      const followsFlows = readsFlows || (!run.window && this.#othersWantFlows());
      const flow = followsFlows ? this.#valuesOf(call) : undefined;
      const memory = this.#memoryOf(run);
      const judged = judge(memory);
      if (flow) memory.addFlow(flow);
      const result = MemoryIndex.of(memory.results).calls.get(call.id);
      if (!run.window && (result ?? flow)) {
        const step = { turn: memory.turns++, result, flow };
        memory.position =
          state.steps.append(run.traceId, step, clock() + rememberMs, memory.position) ?? memory.position;
      }
      return judged;
    };
    return run.window ? work() : state.steps.exclusively(work);
  }

  #valuesOf(call: Call): RememberedCall | undefined {
    const tracker = new FlowTracker(emptyFlowMemory(), this.#options);
    tracker.remember(call);
    return tracker.snapshot().calls[0];
  }

  #othersWantFlows(): boolean {
    const { steps, marks } = this.#options.state;
    const { epoch } = steps;
    if (epoch === undefined || epoch !== this.#flowsWanted.epoch) {
      this.#flowsWanted = { epoch, isWanted: marks.has(FLOWS_WANTED) };
    }
    return this.#flowsWanted.isWanted;
  }

  #memoryOf({ traceId, window }: Run): RunMemory {
    if (window) return window.memory;
    const { state, clock, rememberMs } = this.#options;
    let memory = this.#memories.get(traceId);
    const nowMs = clock();
    if (!memory || nowMs - memory.usedAtMs > rememberMs) this.#memories.set(traceId, (memory = new RunMemory()));
    memory.usedAtMs = nowMs;
    const { epoch } = state.steps;
    if (epoch !== undefined && epoch === memory.epoch) return memory;
    memory.epoch = epoch;
    for (const key of state.steps.keys(traceId, memory.position).slice(-MAX_REPLAYED_STEPS)) {
      const step = state.steps.get(key);
      if (step) memory.replay(step);
      else memory.lost = true;
      memory.position = key;
    }
    return memory;
  }
}
