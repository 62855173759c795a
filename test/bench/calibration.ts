// CPU time of scoring, comparing, learning and both shipped rules, on the three claims scenarios and on long traces.
import { newProfiles } from "../../dist/processors/calibrate/profiles.js";
import { MasterKey } from "../../dist/src/base/keys/key.js";
import { Calibrator } from "../../dist/src/judge/calibration/calibrator.js";
import { newResultMemory } from "../../dist/src/judge/calibration/memory.js";
import { loadPolicy, policySettings } from "../../dist/src/judge/calibration/policy.js";
import { ToolContracts, toolsSection } from "../../dist/src/sdk/tools/contracts.js";

const NOW_MS = Date.UTC(2026, 2, 1);
const ROUNDS = 3;
const contract = { entity: ["member_id"], timestamp: "as_of", horizon: "30d" };
const tools = new ToolContracts(
  toolsSection.parse({
    search_claims: { ...contract, fields: ["member_id", "claim_status", "adjudication_date"] },
    check_eligibility: { ...contract, fields: ["member_id", "claim_status"] },
  }),
);
const key = new MasterKey("bench");
const calibrator = new Calibrator(loadPolicy(policySettings.parse({}), String), tools, key, newProfiles(key));
const circumstances = {
  layer: { state: "unverified", layers: {} },
  flows: [],
  attributes: new Map(),
  resource: new Map(),
  memoryLost: false,
};

// Every pair is about a new member at a new time, so that no cache of values could flatter the figure.
let members = 0;
function claimsCalls() {
  const scenario = members % 3;
  const member_id = `M-${members++}`;
  const as_of = new Date(NOW_MS - members - (scenario === 1 ? 40 : 1) * 86_400_000).toISOString();
  const call = (name, result) => {
    const id = `${name}-${member_id}`;
    const times = { startMs: NOW_MS, endMs: NOW_MS };
    return { id, spanId: id, name, ...times, arguments: { member_id }, result, hints: {}, ending: "returned" };
  };
  const adjudication_date = scenario === 1 ? null : "2026-02-01";
  return [
    call("search_claims", { member_id, claim_status: "approved", adjudication_date, as_of }),
    call("check_eligibility", { member_id, claim_status: scenario === 2 ? "denied" : "approved", as_of }),
  ];
}

function measure(traceCount, callsPerTrace) {
  const rounds = [];
  let tiers;
  for (let round = 0; round < ROUNDS; round++) {
    const traces = Array.from({ length: traceCount }, () =>
      Array.from({ length: callsPerTrace / 2 }, claimsCalls).flat(),
    );
    tiers = { proceed: 0, review: 0, block: 0 };
    const before = process.cpuUsage();
    for (const calls of traces) {
      const memory = newResultMemory();
      for (const call of calls) tiers[calibrator.calibrate(call, circumstances, memory).tier]++;
    }
    const { user, system } = process.cpuUsage(before);
    rounds.push((user + system) / (traceCount * callsPerTrace));
  }
  const median = rounds.sort((a, b) => a - b)[(ROUNDS - 1) / 2];
  console.log(`${callsPerTrace} calls per trace: ${median.toFixed(1)} µs per call`, tiers);
  return median;
}

measure(5000, 2);
const short = measure(10, 1000);
const long = measure(1, 10_000);
console.log(`10,000 calls cost ${((long / short) * 10).toFixed(1)} times what 1,000 do`);
