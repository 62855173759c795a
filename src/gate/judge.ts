import type { MasterKey } from "../base/keys/key.ts";
import type { Call } from "../calls/model/call.ts";
import type { LearnedTools } from "../calls/profile/learned-tools.ts";
import { declaredWrites } from "../calls/profile/profile.ts";
import { Calibrator } from "../judge/calibration/calibrator.ts";
import { ResultIndex } from "../judge/calibration/result-index.ts";
import { newResultMemory, type HashedCall, type ResultMemory } from "../judge/calibration/memory.ts";
import type { PolicyRule } from "../judge/calibration/policy.ts";
import type { CallContext } from "../judge/calibration/rule-inputs.ts";
import type { Calibration } from "../sdk/attributes/calibration.ts";
import type { Waiver } from "../sdk/attributes/gate.ts";
import type { Clock } from "../sdk/components/context.ts";
import type { GateConfig } from "./config.ts";
import type { Run } from "./runs.ts";
import type { Opinions } from "./state/records.ts";
import { Replicas } from "./state/replicas.ts";
import type { GateState } from "./state/state.ts";

/** A remembered call or record takes about as much memory as this many values. */
const VALUES_PER_RECORD = 16;

export interface Judgement {
  readonly calibration: Calibration;
  /** What a block calls for. A declared write's result is not withheld: the model would take that for a failure. */
  readonly block?: { readonly action: "withhold" | "halt"; readonly waiver?: Waiver };
  /** In shadow, what each block rule said. */
  readonly opinions: Opinions["objections"];
}

/** Gives a result the collector's tier, and decides what follows from it. */
export class Judge {
  readonly #config: GateConfig;
  readonly #state: GateState;
  readonly #results: Replicas<HashedCall, ResultMemory>;
  readonly #calibrator: Calibrator;
  #opinions: [string, boolean | null][] = [];

  constructor(config: GateConfig, state: GateState, clock: Clock, key: MasterKey, profiles: LearnedTools | undefined) {
    const { policy, tools, settings } = config;
    // The calibrator stops at the first rule that holds. This one never does, and notes what each of the others says.
    const observer: PolicyRule = { name: "", source: "", holds: (inputs) => this.#observe(inputs) };
    const block = settings.shadow ? [observer, ...policy.block] : policy.block;
    this.#calibrator = new Calibrator({ ...policy, block }, tools, key, profiles);
    this.#config = config;
    this.#state = state;
    this.#results = new Replicas({
      log: state.results,
      clock,
      rememberMs: settings.remember,
      create: newResultMemory,
      replay: (memory, call) => ResultIndex.of(memory).add(call),
    });
  }

  judge(run: Run, call: Call, circumstances: CallContext): Judgement {
    const opinions = (this.#opinions = []);
    const judged = this.#calibrate(run, call, circumstances);
    const calibration: Calibration = this.#isEnforced(judged) ? { ...judged, tier: "block" } : judged;
    if (calibration.tier !== "block" && !this.#isInferredBlock(judged)) return { calibration, opinions };
    const writes = declaredWrites(call, this.#config.tools.for(call.name));
    const waiver = this.#waiverOf(calibration, run, call, circumstances);
    return { calibration, block: { action: writes ? "halt" : "withhold", waiver }, opinions };
  }

  /** A block rule holds, but on a guess from names, so the tier is `review`. */
  #isInferredBlock({ basis, rule, ruleError }: Calibration): boolean {
    return basis === "inferred" && !ruleError && this.#config.policy.block.some(({ name }) => name === rule);
  }

  #isEnforced(calibration: Calibration): boolean {
    return (
      calibration.tier === "block" || (this.#config.settings.enforce === "all" && this.#isInferredBlock(calibration))
    );
  }

  #calibrate({ traceId, window }: Run, call: Call, circumstances: CallContext): Calibration {
    if (window) return this.#calibrator.calibrate(call, circumstances, window.results);
    // In one transaction, so that of two results that reach two gates at once, the later is compared with the earlier.
    return this.#state.calls.exclusively(() => {
      const memory = this.#results.read(traceId);
      const memoryLost =
        circumstances.memoryLost ||
        this.#state.results.gapIn(traceId) !== undefined ||
        this.#state.hasLost("calls", this.#config.settings.remember);
      const share = (hashed: HashedCall): void =>
        this.#results.appendApplied(traceId, hashed, VALUES_PER_RECORD * (1 + hashed.records.length));
      return this.#calibrator.calibrate(call, { ...circumstances, memoryLost }, memory, share);
    });
  }

  #waiverOf(calibration: Calibration, run: Run, call: Call, circumstances: CallContext): Waiver | undefined {
    if (calibration.tier !== "block") return "inferred";
    // Unrelated conversations may share a connection, so there a block must stand without the earlier calls.
    const alone = (): Calibration =>
      this.#calibrator.calibrate(call, { ...circumstances, seenBefore: true }, newResultMemory());
    if (run.window && calibration.contradiction && !this.#isEnforced(alone())) return "no_trace";
    return this.#config.settings.shadow ? "shadow" : undefined;
  }

  #observe(inputs: object): false {
    // Each pass adds the findings of a weaker basis, and the last one counts.
    this.#opinions.length = 0;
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
