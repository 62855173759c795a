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
import type { Gate } from "./gate.ts";
import type { GateRun } from "./runs.ts";
import type { Opinion } from "./state/records.ts";
import { Replicas } from "./state/replicas.ts";

/** A remembered call or record takes about as much memory as this many values. */
const VALUES_PER_RECORD = 16;

/** What a block calls for. A declared write's result is not withheld: the model would take that for a failure. */
export interface Block {
  readonly action: "withhold" | "halt";
  readonly waiver?: Waiver;
}

interface Judgement {
  readonly calibration: Calibration;
  readonly block?: Block;
  /** In shadow, what each block rule said. */
  readonly opinions: Opinion[];
}

/** Gives a result the collector's tier, and decides what follows from it. */
export class Judge {
  readonly #gate: Gate;
  readonly #results: Replicas<HashedCall, ResultMemory>;
  readonly #calibrator: Calibrator;
  #opinions: Opinion[] = [];

  constructor(gate: Gate, profiles: LearnedTools | undefined) {
    const { policy, tools, settings } = gate.config;
    // The calibrator stops at the first rule that holds. This one never does, and notes what each of the others says.
    const observer: PolicyRule = { name: "", source: "", holds: (inputs) => this.#observe(inputs) };
    const block = settings.shadow ? [observer, ...policy.block] : policy.block;
    this.#calibrator = new Calibrator({ ...policy, block }, tools, gate.key, profiles);
    this.#gate = gate;
    this.#results = new Replicas(gate.state.results, {
      clock: gate.clock,
      rememberMs: settings.remember,
      create: newResultMemory,
      replay: (memory, call) => ResultIndex.of(memory).add(call),
    });
  }

  judge(run: GateRun, call: Call, context: CallContext): Judgement {
    const opinions = (this.#opinions = []);
    const judged = this.#calibrate(run, call, context);
    const calibration: Calibration = this.#isEnforced(judged) ? { ...judged, tier: "block" } : judged;
    if (calibration.tier !== "block" && !this.#isInferredBlock(judged)) return { calibration, opinions };
    const writes = declaredWrites(call, this.#gate.config.tools.for(call.name));
    const waiver = this.#waiverOf(calibration, run, call, context);
    return { calibration, block: { action: writes ? "halt" : "withhold", waiver }, opinions };
  }

  /** A block rule holds, but on a guess from names, so the tier is `review`. */
  #isInferredBlock({ basis, rule, ruleError }: Calibration): boolean {
    return basis === "inferred" && !ruleError && this.#gate.config.policy.block.some(({ name }) => name === rule);
  }

  #isEnforced(calibration: Calibration): boolean {
    return (
      calibration.tier === "block" ||
      (this.#gate.config.settings.enforce === "all" && this.#isInferredBlock(calibration))
    );
  }

  #calibrate({ traceId, window }: GateRun, call: Call, context: CallContext): Calibration {
    if (window) return this.#calibrator.calibrate(call, context, window.results);
    const { state, config } = this.#gate;
    // In one transaction, so that of two results that reach two gates at once, the later is compared with the earlier.
    return state.calls.exclusively(() => {
      const memory = this.#results.read(traceId);
      const memoryLost =
        context.memoryLost ||
        state.results.gapIn(traceId) !== undefined ||
        state.hasLost("calls", config.settings.remember);
      const share = (hashed: HashedCall): void =>
        this.#results.appendApplied(traceId, hashed, VALUES_PER_RECORD * (1 + hashed.records.length));
      return this.#calibrator.calibrate(call, { ...context, memoryLost }, memory, share);
    });
  }

  #waiverOf(calibration: Calibration, run: GateRun, call: Call, context: CallContext): Waiver | undefined {
    if (calibration.tier !== "block") return "inferred";
    // Unrelated conversations may share a connection, so there a block must stand without the earlier calls.
    const alone = (): Calibration =>
      this.#calibrator.calibrate(call, { ...context, seenBefore: true }, newResultMemory());
    if (run.window && calibration.contradiction && !this.#isEnforced(alone())) return "no_trace";
    return this.#gate.config.settings.shadow ? "shadow" : undefined;
  }

  #observe(inputs: object): false {
    // The calibrator runs the rules again for each weaker basis, and only the last pass counts.
    this.#opinions.length = 0;
    for (const { name, holds } of this.#gate.config.policy.block) {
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
