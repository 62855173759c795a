import { expect, test } from "@jest/globals";
import { createGate, GateRefusal } from "../../src/index.ts";
import { afterTest } from "../support/after-test.ts";
import { newTrace } from "../support/builders.ts";
import { configFile, tempDir } from "../support/files.ts";
import { captureOutput } from "../support/output.ts";
import { sinkForTest } from "../support/sink.ts";

test("a wrapped function goes through the same gate", async () => {
  const sink = await sinkForTest();
  const tools = { "*": { entity: ["member_id"] }, pay: { irreversible: true } };
  const config = configFile({ tools, gate: { export: { endpoint: sink.url } } });
  const flags = [];
  const log = captureOutput("stderr");
  afterTest(log.stop);
  const confirm = (call) => call.arguments.amount < 100;
  const gate = await createGate({ config, stateDir: tempDir(), confirm, onFlag: (flag) => flags.push(flag) });
  const { traceId, traceparent } = newTrace();
  const inRun = { traceparent: () => traceparent };
  const paid = [];
  const hints = () => ({ data_age_seconds: 9, freshness_horizon_seconds: 10 });
  const claims = gate.wrap("claims", ({ member_id }) => ({ member_id, claim_status: "approved" }), { ...inRun, hints });
  const billing = gate.wrap("billing", async ({ member_id }) => ({ member_id, claim_status: "denied" }), inRun);
  const pay = gate.wrap("pay", ({ amount }, note) => paid.push([amount, note]), inRun);
  const thrown = new RangeError("no");

  await expect(gate.wrap("broken", () => Promise.reject(thrown))()).rejects.toBe(thrown);
  expect(await pay({ amount: 5 }, "extra")).toBe(1);
  await expect(pay({ amount: 500 })).rejects.toMatchObject({ reason: "not_confirmed" });
  expect(await claims({ member_id: "M-1" })).toEqual({ member_id: "M-1", claim_status: "approved" });
  await expect(billing({ member_id: "M-1" })).rejects.toMatchObject({
    action: "withhold",
    rule: "contradiction",
    runId: traceId,
  });
  await expect(pay({ amount: 6 })).rejects.toBeInstanceOf(GateRefusal);
  await gate.close();
  expect(log.text).toContain("a result was blocked");
  expect([paid, flags]).toEqual([[[5, "extra"]], [{ tool: "claims", tier: "review", rule: "stale" }]]);
  const actions = sink.spans().map(({ name, attributes }) => `${name} ${attributes.get("spanward.gate.action")}`);
  expect(actions.join().replaceAll("execute_tool ", "")).toBe(
    "broken pass,pay pass,pay refuse,claims flag,billing withhold,pay refuse",
  );
});
