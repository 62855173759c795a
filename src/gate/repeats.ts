import { isJsonObject } from "../base/json/json.ts";
import { safeName } from "../base/model/names.ts";
import type { LayerVerdict } from "../sdk/attributes/layers.ts";
import type { Clock } from "../sdk/components/context.ts";
import { type Candidate, type Objection } from "./proposal.ts";
import type { GateSettings } from "./settings.ts";
import type { GateState } from "./state/state.ts";

interface RepeatsOptions {
  readonly state: GateState;
  readonly settings: GateSettings;
  readonly clock: Clock;
  readonly hash: (text: string) => string;
  /** Stands for the server, and is the same after a restart. */
  readonly target: string;
  readonly releaseCommand: (what: string) => string;
}

function idempotencyKeyOf({ call, contract: { idempotency_key: name } }: Candidate): string | undefined {
  if (name === undefined || !isJsonObject(call.arguments) || !Object.hasOwn(call.arguments, name)) return undefined;
  const key = call.arguments[name];
  return typeof key === "object" || key === undefined || key === "" ? undefined : String(key);
}

const isRepeatable = ({ call, contract, writes }: Candidate): boolean =>
  writes === false || (contract.idempotent ?? call.definition?.annotations?.idempotentHint) === true;

/** Keeps a write from happening twice. A write is marked before it goes out, so a crash leaves it uncertain too. */
export class Repeats {
  readonly #options: RepeatsOptions;
  /** Where calls with no trace are marked. Their connection often ends with the failure, and the repeat has a new one. */
  readonly #untraced: string;
  /** Until when a tool that is not a declared write may have a mark. */
  #guessedUntilMs = 0;

  constructor(options: RepeatsOptions) {
    this.#options = options;
    this.#untraced = options.hash(`untraced ${options.target}`) + options.hash(options.target);
  }

  check(candidate: Candidate): Objection | undefined {
    const { marks } = this.#options.state;
    const { idempotency_key: name } = candidate.contract;
    const key = this.#keyHash(candidate);
    if (name !== undefined && key === undefined) {
      const advice = `Call it again with a new unique value in the argument "${name}", and keep that value on any retry.`;
      return { reason: "idempotency_key_missing", advice };
    }
    if (key !== undefined && (marks.get(`key ${key}`)?.hash ?? candidate.signature()) !== candidate.signature()) {
      const advice = `That "${name}" was used with other arguments. A new action needs a new value.`;
      return { reason: "idempotency_key_reused", advice };
    }
    if (isRepeatable(candidate) || (!candidate.writes && this.#options.clock() > this.#guessedUntilMs))
      return undefined;
    const earlier = marks.get(this.#writeKey(candidate), { tool: "", atMs: 0 });
    if (!earlier || (key !== undefined && earlier.hash === key)) return undefined;
    const retry = name === undefined ? "" : `, or repeat it with its first "${name}"`;
    return {
      reason: "uncertain_outcome",
      advice: `The same call went out before and may have taken effect. Check with a read-only tool whether it did${retry}. A person can allow a repeat with ${this.#options.releaseCommand(this.#runId(candidate))}.`,
      waiver: candidate.writes ? undefined : "inferred",
    };
  }

  /** Checks again and marks in one step, as another gate may be about to send the same write. */
  claim(candidate: Candidate): Objection | undefined {
    if (candidate.contract.idempotency_key === undefined && (!candidate.writes || isRepeatable(candidate))) {
      return undefined;
    }
    const { state, settings, clock } = this.#options;
    return state.calls.exclusively(() => {
      const objection = this.check(candidate);
      if (objection) return objection;
      const [key, atMs] = [this.#keyHash(candidate), clock()];
      if (key) state.marks.put(`key ${key}`, { tool: "", atMs, hash: candidate.signature() }, atMs + settings.remember);
      if (candidate.writes && !isRepeatable(candidate)) this.#mark(candidate);
      return undefined;
    });
  }

  /** `wasUncertain`: the call repeated an uncertain one, which only a result settles. */
  settle(candidate: Candidate, verdict: LayerVerdict, wasUncertain: boolean): void {
    const { state, settings, clock } = this.#options;
    const key = this.#keyHash(candidate);
    // A request that was turned down may be corrected under the same key.
    if (key && verdict.sideEffect === "none" && !wasUncertain) state.marks.remove(`key ${key}`);
    if (isRepeatable(candidate)) return;
    if (verdict.nextAction === "reconcile_before_retry") {
      if (!candidate.writes) this.#guessedUntilMs = clock() + settings.remember;
      this.#mark(candidate);
    } else if (candidate.writes || clock() <= this.#guessedUntilMs) {
      if (!wasUncertain || verdict.layers.execution === "passed") state.marks.remove(this.#writeKey(candidate));
    }
  }

  isUncertain(candidate: Candidate): boolean {
    return !!candidate.writes && this.#options.state.marks.get(this.#writeKey(candidate)) !== undefined;
  }

  #mark(candidate: Candidate): void {
    const { state, settings, clock, hash } = this.#options;
    const mark = { tool: safeName(candidate.call.name, hash), atMs: clock(), hash: this.#keyHash(candidate) };
    const forMs = candidate.run.window ? settings.window : settings.remember;
    state.marks.put(this.#writeKey(candidate), mark, mark.atMs + forMs);
  }

  #runId({ run }: Candidate): string {
    return run.window ? this.#untraced : run.traceId;
  }

  #writeKey(candidate: Candidate): string {
    return `write ${this.#runId(candidate)} ${candidate.signature()}`;
  }

  #keyHash(candidate: Candidate): string | undefined {
    const { hash, target } = this.#options;
    const key = idempotencyKeyOf(candidate);
    return key && hash(JSON.stringify([target, this.#runId(candidate), candidate.call.name, key]));
  }
}
