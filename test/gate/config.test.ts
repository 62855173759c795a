import { expect, test } from "@jest/globals";
import { loadGateConfig } from "../../src/gate/config.ts";
import { configFile } from "../support/files.ts";
import { loadTestConfig } from "../support/pipeline.ts";

test("the gate and the collector each load the file without the other's variables", async () => {
  const config = {
    tools: { pay: { verify: { http: { url: "https://bank.example/x", headers: { authorization: "${env:BANK}" } } } } },
    gate: { reviewer: { url: "${env:REVIEWER}" } },
  };
  expect(loadGateConfig(configFile(config), { REVIEWER: "http://localhost:1" }).settings.reviewer.mode).toBe("shadow");
  expect(() => loadGateConfig(configFile(config), {})).toThrow(/REVIEWER is not set/);
  await expect(loadTestConfig(config, { env: { BANK: "x" } })).resolves.toHaveProperty("tools");

  const processors = { "calibrate/a": {}, "calibrate/b": { block_when: "true" } };
  expect(() => loadGateConfig(configFile({ processors }), {})).toThrow(/gate.calibrate.*calibrate\/a or calibrate\/b/);
  expect(loadGateConfig(configFile({ processors, gate: { calibrate: "calibrate/b" } }), {}).policy.block).toHaveLength(
    3,
  );
});
