import { isJsonObject } from "../base/json/json.ts";
import { safeName } from "../base/model/names.ts";
import type { LayerVerdict } from "../sdk/attributes/layers.ts";
import type { Gate } from "./gate.ts";
import type { GatedCall } from "./gated-call.ts";
import type { Objection } from "./objection.ts";

function idempotencyKeyOf({ call, contract: { idempotency_key: name } }: GatedCall): string | undefined {
  if (name === undefined || !isJsonObject(call.arguments) || !Object.hasOwn(call.arguments, name)) return undefined;
  const key = call.arguments[name];
  return typeof key === "object" || key === undefined || key === "" ? undefined : String(key);
}

const isRepeatable = ({ call, contract, writes }: GatedCall): boolean =>
  writes === false || (contract.idempotent ?? call.definition?.annotations?.idempotentHint) === true;

/** Keeps a write from happening twice. A write is marked before it goes out, so a crash leaves it uncertain too. */
export class RepeatedWrites {
  readonly #gate: Gate;
  /** The run id for calls with no trace. A failure often ends their connection, and the repeat comes on a new one. */
  readonly #untraced: string;

  constructor(gate: Gate) {
    this.#gate = gate;
    this.#untraced = gate.hash(`untraced ${gate.target}`) + gate.hash(gate.target);
  }

  check(gated: GatedCall): Objection | undefined {
    const { marks } = this.#gate.state;
    const { idempotency_key: name } = gated.contract;
    const key = this.#keyHash(gated);
    if (name !== undefined && key === undefined) {
      const advice = `Call it again with a new unique value in the argument "${name}", and keep that value on any retry.`;
      return { reason: "idempotency_key_missing", advice };
    }
    if (key !== undefined && (marks.get(`key ${key}`)?.hash ?? gated.signature()) !== gated.signature()) {
      const advice = `That "${name}" was used with other arguments. A new action needs a new value.`;
      return { reason: "idempotency_key_reused", advice };
    }
    if (isRepeatable(gated)) return undefined;
    const earlier = marks.get(this.#writeKey(gated), { tool: "", atMs: 0 });
    if (!earlier || (key !== undefined && earlier.hash === key)) return undefined;
    const retry = name === undefined ? "" : `, or repeat it with its first "${name}"`;
    return {
      reason: "uncertain_outcome",
      advice: `The same call went out before and may have taken effect. Check with a read-only tool whether it did${retry}. A person can allow a repeat with ${this.#gate.releaseCommand(this.#runId(gated))}.`,
      waiver: gated.writes ? undefined : "inferred",
    };
  }

  /** Checks again and marks in one step, as another gate may be about to send the same write. */
  claim(gated: GatedCall): Objection | undefined {
    if (gated.contract.idempotency_key === undefined && (!gated.writes || isRepeatable(gated))) {
      return undefined;
    }
    const { state, config, clock } = this.#gate;
    return state.calls.exclusively(() => {
      const objection = this.check(gated);
      if (objection) return objection;
      const [key, atMs] = [this.#keyHash(gated), clock()];
      if (key)
        state.marks.put(`key ${key}`, { tool: "", atMs, hash: gated.signature() }, atMs + config.settings.remember);
      if (gated.writes && !isRepeatable(gated)) this.#mark(gated);
      return undefined;
    });
  }

  /** Keeps or removes the marks of an ended call. `wasUncertain`: it repeated an uncertain write, whose mark stays unless this one passed. */
  settle(gated: GatedCall, verdict: LayerVerdict, wasUncertain: boolean): void {
    const { state } = this.#gate;
    const key = this.#keyHash(gated);
    // A request that was turned down may be corrected under the same key.
    if (key && verdict.sideEffect === "none" && !wasUncertain) state.marks.remove(`key ${key}`);
    if (isRepeatable(gated)) return;
    if (verdict.nextAction === "reconcile_before_retry") return this.#mark(gated);
    const isSettled = !wasUncertain || verdict.layers.execution === "passed";
    // Most calls of a tool that is not declared to write have no mark, and need no transaction.
    if (isSettled && (gated.writes || this.#isMarked(gated))) state.marks.remove(this.#writeKey(gated));
  }

  isUncertain(gated: GatedCall): boolean {
    return !!gated.writes && this.#isMarked(gated);
  }

  #isMarked(gated: GatedCall): boolean {
    return this.#gate.state.marks.get(this.#writeKey(gated)) !== undefined;
  }

  #mark(gated: GatedCall): void {
    const { state, config, clock, hash } = this.#gate;
    const mark = { tool: safeName(gated.call.name, hash), atMs: clock(), hash: this.#keyHash(gated) };
    const forMs = gated.run.window ? config.settings.window : config.settings.remember;
    state.marks.put(this.#writeKey(gated), mark, mark.atMs + forMs);
  }

  #runId({ run }: GatedCall): string {
    return run.window ? this.#untraced : run.traceId;
  }

  #writeKey(gated: GatedCall): string {
    return `write ${this.#runId(gated)} ${gated.signature()}`;
  }

  #keyHash(gated: GatedCall): string | undefined {
    const { hash, target } = this.#gate;
    const key = idempotencyKeyOf(gated);
    return key && hash(JSON.stringify([target, this.#runId(gated), gated.call.name, key]));
  }
}
