import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Call } from "../calls/model/call.ts";
import { replayCall } from "../judge/calibration/conflicts.ts";
import { newResultMemory, type HeldCall, type ResultMemory } from "../judge/calibration/memory.ts";
import type { Flow } from "../judge/flow/flow.ts";
import { valuesOf } from "../judge/flow/call-values.ts";
import { incomingFlows } from "../judge/flow/incoming.ts";
import { addCall, type CallValues, type KnownValue } from "../judge/flow/known-values.ts";
import { bounded } from "../judge/flow/memory.ts";
import { migrateCall } from "../judge/flow/migrate.ts";
import { runValues, type FlowOptions, type ProposedCall } from "../judge/flow/run-values.ts";
import type { Clock } from "../sdk/components/context.ts";
import type { Step } from "./state/records.ts";
import type { GateState } from "./state/state.ts";

/** This process's copy of what a run's calls said. */
export class RunMemory {
  readonly results: ResultMemory = newResultMemory();
  flows: CallValues[] = [];
  turns = 0;
  /** The place, in the shared log, of the last step that this copy holds. */
  position = 0;
  /** Some earlier steps expired before this gate read them. */
  lost = false;
  usedAtMs = 0;
  readonly known = new Map<number, KnownValue>();
  #flowsAdded = 0;

  addFlow(call: CallValues): void {
    this.flows.push(call);
    addCall(this.known, call);
    if (++this.#flowsAdded % 32 !== 0) return;
    this.flows = bounded(this.flows);
    this.known.clear();
    for (const kept of this.flows) addCall(this.known, kept);
  }

  /** Takes in what another gate found, with the same effect on the memory as judging it here. */
  replay({ turn, result, flow }: Step): void {
    this.lost ||= turn > this.turns;
    this.turns = Math.max(this.turns, turn) + 1;
    if (flow) this.addFlow(migrateCall(flow) ?? flow);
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
const FLOWS_WANTED = "flows_wanted";
const ASK_AHEAD_MS = 600_000;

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

  constructor(options: RunsOptions) {
    this.#options = options;
  }

  keepUp(): void {
    const { readsFlows, state, clock, rememberMs } = this.#options;
    state.steps.sweep();
    const nowMs = clock();
    const ask = (untilMs: number): void => void state.steps.append(FLOWS_WANTED, { turn: 0 }, untilMs);
    if (readsFlows && !this.#areFlowsWanted(nowMs + rememberMs)) return ask(nowMs + rememberMs + ASK_AHEAD_MS);
    // Any gate renews the wish before a busy log pushes it out, since the gate that made it may not be running.
    const wishes = state.steps.entriesOf(FLOWS_WANTED, 0, nowMs);
    const longest = wishes.sort((a, b) => a.expiresMs - b.expiresMs).at(-1);
    if (longest && state.steps.isAging(longest)) ask(longest.expiresMs);
  }

  flowsInto(run: Run, call: ProposedCall): Flow[] {
    if (!this.#options.readsFlows) return [];
    return incomingFlows(call, runValues(this.#options, this.#memoryOf(run, this.#options.clock()).known));
  }

  /**
   * Lets `judge` add the call to the run's memory. It must `share` what it is about to add, before it compares: that
   * brings in every step that another gate appended first, so of two results at one moment, the later sees the earlier.
   */
  add<Result>(run: Run, call: Call, judge: (memory: RunMemory, share: (held: HeldCall) => void) => Result): Result {
    const memory = this.#memoryOf(run, call.endMs);
    const followsFlows = this.#options.readsFlows || (!run.window && this.#areFlowsWanted(call.endMs));
    const flow = followsFlows ? valuesOf(call, runValues(this.#options)) : undefined;
    let isShared = false;
    const share = (result?: HeldCall): void => {
      isShared = true;
      if (!run.window) this.#append(run.traceId, memory, { turn: memory.turns, result, flow }, call.endMs);
    };
    const judged = judge(memory, share);
    if (flow && !isShared) share();
    if (flow) memory.addFlow(flow);
    return judged;
  }

  /** Following values costs time, so gates do it only while one of them has a rule that reads `flows`. */
  #areFlowsWanted(atMs: number): boolean {
    return this.#options.state.steps.entriesOf(FLOWS_WANTED, 0, atMs).length > 0;
  }

  #memoryOf({ traceId, window }: Run, nowMs: number): RunMemory {
    if (window) return window.memory;
    const { state, rememberMs } = this.#options;
    let memory = this.#memories.get(traceId);
    if (!memory || nowMs - memory.usedAtMs > rememberMs) this.#memories.set(traceId, (memory = new RunMemory()));
    memory.usedAtMs = nowMs;
    state.steps.catchUp();
    this.#replay(traceId, memory, Infinity, nowMs);
    return memory;
  }

  #append(traceId: string, memory: RunMemory, step: Step, nowMs: number): void {
    const place = this.#options.state.steps.append(traceId, step, nowMs + this.#options.rememberMs);
    if (place !== undefined) {
      this.#replay(traceId, memory, place, nowMs);
      memory.position = place;
    }
    memory.turns++;
  }

  #replay(traceId: string, memory: RunMemory, before: number, nowMs: number): void {
    const { steps } = this.#options.state;
    for (const entry of steps.entriesOf(traceId, memory.position, nowMs).slice(-MAX_REPLAYED_STEPS)) {
      if (entry.place >= before) return;
      const step = steps.read(traceId, entry);
      if (step) memory.replay(step);
      else memory.lost = true;
      memory.position = entry.place;
    }
  }
}
