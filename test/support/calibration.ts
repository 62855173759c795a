import { MasterKey } from "../../src/base/keys/key.ts";
import { Calibrator } from "../../src/judge/calibration/calibrator.ts";
import { newResultMemory } from "../../src/judge/calibration/memory.ts";
import { loadPolicy, policySettings } from "../../src/judge/calibration/policy.ts";
import { classify } from "../../src/judge/layers/classify.ts";
import { ToolContracts, toolsSection } from "../../src/sdk/tools/contracts.ts";

const key = new MasterKey("a key for tests");

/** One trace's calibration with no spans involved. Calls follow one another, and their span ids are `span-<turn>`. */
export function calibration({ tools = {}, settings = {}, profiles = undefined } = {}) {
  const contracts = new ToolContracts(toolsSection.parse(tools));
  const calibrator = new Calibrator(loadPolicy(policySettings.parse(settings), String), contracts, key, profiles);
  let turns = 0;
  const run = {
    memory: newResultMemory(),
    startRun: () => void (run.memory = newResultMemory()),
    calibrate(fields) {
      const turn = turns++;
      const startMs = fields.startMs ?? turn;
      const ending = { ending: fields.result === undefined ? "unknown" : "returned", evidence: [], writes: [] };
      const call = {
        id: `${turn}`,
        spanId: `span-${turn}`,
        startMs,
        endMs: startMs + 1,
        hints: {},
        ...ending,
        ...fields,
      };
      const layer = classify(call, contracts.for(call.name));
      const circumstances = { layer, flows: [], attributes: new Map(), resource: new Map(), memoryLost: false };
      return calibrator.calibrate(call, circumstances, run.memory);
    },
  };
  return run;
}

export function calibrateAll(calls, options = {}) {
  const run = calibration(options);
  return calls.map((call) => run.calibrate(call));
}
