import type { MasterKey } from "../base/keys/key.ts";
import type { Call } from "../calls/model/call.ts";
import { Calibrator } from "../judge/calibration/calibrator.ts";
import { conductOf } from "../judge/calibration/conduct.ts";
import { replayCall } from "../judge/calibration/conflicts.ts";
import { newResultMemory, type HeldCall, type ResultMemory } from "../judge/calibration/memory.ts";
import type { PolicyRule } from "../judge/calibration/policy.ts";
import type { Circumstances } from "../judge/calibration/rule-inputs.ts";
import type { Calibration } from "../sdk/attributes/calibration.ts";
import type { Waiver } from "../sdk/attributes/gate.ts";
import type { Clock } from "../sdk/components/context.ts";
import type { GateConfig } from "./config.ts";
import type { Run } from "./runs.ts";
import type { Opinions } from "./state/records.ts";
import { Replicas } from "./state/replicas.ts";
import type { GateState } from "./state/state.ts";

export interface Judgement {
  readonly calibration: Calibration;
  /** What a block calls for. A write's result is never withheld: the model would take it for a failure and repeat it. */
  readonly block?: { readonly action: "withhold" | "halt"; readonly waiver?: Waiver };
  /** In shadow, what each block rule said. */
  readonly opinions: Opinions["objections"];
}

/** Gives a result the collector's tier, and decides what follows from it. */
export class Judge {
  readonly #config: GateConfig;
  readonly #state: GateState;
  readonly #results: Replicas<HeldCall, ResultMemory>;
  readonly #calibrator: Calibrator;
  #opinions: [string, boolean | null][] = [];

  constructor(config: GateConfig, state: GateState, clock: Clock, key: MasterKey) {
    const { policy, tools, settings } = config;
    // The calibrator stops at the first rule that holds. This one never does, and notes what each of the others says.
    const observer: PolicyRule = { name: "", source: "", holds: (inputs) => this.#observe(inputs) };
    const block = settings.shadow ? [observer, ...policy.block] : policy.block;
    this.#calibrator = new Calibrator({ ...policy, block }, tools, key);
    this.#config = config;
    this.#state = state;
    this.#results = new Replicas({
      log: state.results,
      clock,
      rememberMs: settings.remember,
      create: newResultMemory,
      replay: (memory, call) => replayCall(call, memory),
    });
  }

  judge(run: Run, call: Call, circumstances: Circumstances): Judgement {
    const opinions = (this.#opinions = []);
    const calibration = this.#calibrate(run, call, circumstances);
    if (calibration.tier !== "block") return { calibration, opinions };
    const { write } = conductOf(call, this.#config.tools.for(call.name), circumstances.layer);
    const waiver = this.#waiverOf(calibration, run, call, circumstances);
    return { calibration, block: { action: write ? "halt" : "withhold", waiver }, opinions };
  }

  #calibrate({ traceId, window }: Run, call: Call, circumstances: Circumstances): Calibration {
    if (window) return this.#calibrator.calibrate(call, circumstances, window.results);
    // In one transaction, so that of two results that reach two gates at once, the later is compared with the earlier.
    return this.#state.calls.exclusively(() => {
      const memory = this.#results.read(traceId);
      const memoryLost = this.#state.results.gapIn(traceId) !== undefined;
      const share = (held: HeldCall): void => this.#results.appendApplied(traceId, held, 1 + held.records.length);
      return this.#calibrator.calibrate(call, { ...circumstances, memoryLost }, memory, share);
    });
  }

  #waiverOf(calibration: Calibration, run: Run, call: Call, circumstances: Circumstances): Waiver | undefined {
    const { enforce, shadow } = this.#config.settings;
    const isEnforced = ({ tier, basis }: Calibration): boolean =>
      tier === "block" && (basis === "declared" || enforce === "all");
    if (!isEnforced(calibration)) return "inferred";
    // Unrelated conversations may share a connection, so there a block must stand without the earlier calls.
    const alone = (): Calibration => this.#calibrator.calibrate(call, circumstances, newResultMemory());
    if (run.window && calibration.contradiction && !isEnforced(alone())) return "no_trace";
    return shadow ? "shadow" : undefined;
  }

  #observe(inputs: object): false {
    // Later passes have the inferred scores taken away.
    if (this.#opinions.length > 0) return false;
    for (const { name, holds } of this.#config.policy.block) {
      let objects = null;
      try {
        objects = holds(inputs);
      } catch {
        // The calibrator reports a rule that fails.
      }
      this.#opinions.push([`block rule ${name}`, objects]);
    }
    return false;
  }
}
