import { z } from "zod";
import { updateAsMap, type MemorySlot } from "../../src/base/model/trace-memory.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import { callsOf } from "../../src/calls/model/calls-of.ts";
import type { LearnedTools } from "../../src/calls/profile/learned-tools.ts";
import { Calibrator } from "../../src/judge/calibration/calibrator.ts";
import { isAnswered } from "../../src/judge/calibration/effect.ts";
import { RESULT_MEMORY } from "../../src/judge/calibration/memory.ts";
import { loadPolicy, policyReads, policySettings, type PolicySettings } from "../../src/judge/calibration/policy.ts";
import { findingsOfCalls } from "../../src/judge/findings/findings-of.ts";
import { flowsOf } from "../../src/judge/flow/flows-of.ts";
import { classify } from "../../src/judge/layers/classify.ts";
import { CALIBRATION_ATTRIBUTES, TIERS, type Calibration } from "../../src/sdk/attributes/calibration.ts";
import { recordVerdict } from "../../src/sdk/attributes/call-verdict.ts";
import type { StageContext } from "../../src/sdk/components/context.ts";
import type { Problem } from "../../src/sdk/components/definition.ts";
import { defineProcessor, type Stage } from "../../src/sdk/components/processor.ts";
import { GATE_VERDICT_ATTRIBUTES, GateVerdicts } from "./gate-verdicts.ts";
import { keepOnDisk, newProfiles } from "./profiles.ts";

const MAX_CALLS = 2048;

/** The scores that the latest calls of a trace were given, by call id. */
const CALIBRATIONS: MemorySlot<[id: string, calibration: Calibration][]> = {
  name: "calibrations",
  version: 1,
  schema: z.array(z.tuple([z.string(), z.looseObject({ tier: z.enum(TIERS) })])),
  create: () => [],
};

/**
 * Whether a call keeps its earlier scores. A resend has nothing new to score, nor has a correction without the result.
 */
const stillStands = (earlier: Calibration, call: TracedCall): boolean =>
  earlier.tier !== "unscored" && (call.supersedes === undefined || call.result === undefined);

export const calibrate = defineProcessor({
  type: "calibrate",
  description:
    "Scores each tool result for completeness, currency and contradiction, and gives it a tier by CEL rules.",
  signals: ["traces"],
  config: policySettings,
  needs: { group_by_trace: "a result is compared with the others in its trace" },
  after: {
    check_schemas: "rules see what it writes",
    classify_layers: "rules see the layer verdict",
    verify_outcomes: "a call whose outcome is absent is not scored",
  },
  before: { redact: "it reads results, which redact removes" },
  onError: "mark",
  writes: [...CALIBRATION_ATTRIBUTES, ...GATE_VERDICT_ATTRIBUTES],
  check(config, view) {
    const problems: Problem[] = [];
    const report = (problem: Problem): void => void problems.push(problem);
    loadPolicy(config, (path) => view.resolvePath(path), report);
    return problems;
  },
  create: (config, context) => createStage(config, context, config.learn ? newProfiles(context.key) : undefined),
});

/** For `spanward learn`: the same stage, which leaves what it learns in these profiles. */
export const calibrateInto = (profiles: LearnedTools): typeof calibrate => ({
  ...calibrate,
  create: (config, context) => createStage(config, context, profiles),
});

function createStage(config: PolicySettings, context: StageContext, profiles: LearnedTools | undefined): Stage {
  const { tools, key } = context;
  const policy = loadPolicy(config, (path) => context.resolvePath(path));
  const calibrator = new Calibrator(policy, tools, key, profiles);
  let closeStore: (() => Promise<void>) | undefined;
  // Decided once, because flows must be followed in every part of a trace or in none.
  const [readsFlows, readsFindings] = [policyReads(policy, "flows"), policyReads(policy, "findings")];
  return {
    async start() {
      if (profiles && !context.isOffline) closeStore = await keepOnDisk(profiles, "collector", context);
    },
    async shutdown() {
      await closeStore?.();
      closeStore = undefined;
    },
    trace(trace) {
      const flows = readsFlows ? flowsOf(trace, { hash: key.hash, tools }) : undefined;
      const findings = readsFindings ? findingsOfCalls(trace, { hash: key.hash, tools }) : undefined;
      const calls = callsOf(trace, tools);
      if (calls.length === 0) return;
      const memory = trace.memory.open(RESULT_MEMORY);
      const gates = new GateVerdicts(calls, policy);
      updateAsMap(trace.memory.open(CALIBRATIONS), MAX_CALLS, (given) => {
        for (const call of calls) {
          const layer = call.verdict.layer ?? classify(call, tools.for(call.name));
          const answered = isAnswered(call, layer);
          let calibration = given.get(call.id);
          if (!calibration || !answered || !stillStands(calibration, call)) {
            const callContext = {
              layer,
              flows: flows?.get(call.id) ?? [],
              findings: findings?.get(call.id)?.map(({ name }) => name),
              attributes: call.members.length > 0 ? call.span.attributes : call.attributes,
              resource: call.span.resource.attributes,
              memoryLost: trace.memory.lost,
              seenBefore: call.seenBefore,
            };
            calibration = calibrator.calibrate(call, callContext, memory);
            if (calibration.tier === "unscored") given.delete(call.id);
            else given.set(call.id, calibration);
          }
          recordVerdict(call, { calibration: answered ? gates.over(calibration, call) : calibration });
        }
      });
    },
  };
}
