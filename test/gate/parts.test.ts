import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { loadGateConfig } from "../../src/gate/config.ts";
import { maskCredentials } from "../../src/gate/credentials.ts";
import { hasRepeatedKeys, withMember } from "../../src/gate/mcp/messages.ts";
import { createGate, GateRefusal } from "../../src/index.ts";
import { newTrace } from "../support/builders.ts";
import { configFile, tempDir } from "../support/files.ts";
import { data, openWire } from "../support/gate/wire.ts";
import { loadTestConfig } from "../support/pipeline.ts";
import { sinkForTest } from "../support/sink.ts";

test("setting or removing a member of any JSON text changes only that member", () => {
  const key = fc.constantFrom("a", "b", '"}', "\\");
  const object = (values) => fc.dictionary(key, values, { noNullPrototype: true });
  const objects = object(fc.oneof(fc.jsonValue({ maxDepth: 2 }), object(fc.jsonValue({ maxDepth: 2 }))));
  fc.assert(
    fc.property(objects, key, key, fc.constantFrom(0, 1), (value, outer, inner, indent) => {
      const text = JSON.stringify(value, null, indent);
      const { [outer]: held, ...others } = JSON.parse(text);
      const kept = typeof held === "object" && !Array.isArray(held) ? held : {};
      expect(JSON.parse(withMember(text, [outer, inner], "7"))).toEqual({
        ...others,
        [outer]: { ...kept, [inner]: 7 },
      });
      expect(JSON.parse(withMember(text, [outer], undefined))).toEqual(others);
    }),
    { seed: 6, numRuns: 300 },
  );
});

test("JSON with no repeated key is never taken for one that has", () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = JSON.stringify(value, null, 1);
      const twice = `{"a":${text},"a":${text}}`;
      expect([text, twice].map((one) => hasRepeatedKeys(one, JSON.parse(one)))).toEqual([false, true]);
    }),
    { seed: 1 },
  );
});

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

test("a wrapped function goes through the same gate", async () => {
  const sink = await sinkForTest();
  const tools = { "*": { entity: ["member_id"] }, pay: { irreversible: true } };
  const config = configFile({ tools, gate: { export: { endpoint: sink.url } } });
  const flags = [];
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
  expect([paid, flags]).toEqual([[[5, "extra"]], [{ tool: "claims", tier: "review", rule: "stale" }]]);
  const actions = sink.spans().map(({ name, attributes }) => `${name} ${attributes.get("spanward.gate.action")}`);
  expect(actions.join().replaceAll("execute_tool ", "")).toBe(
    "broken pass,pay pass,pay refuse,claims flag,billing withhold,pay refuse",
  );
});

test.each(["one/two+three==", "one%2Ftwo%2Bthree", "one\\/two+three", "one/two\\u002Bthree"])(
  "a token that is spelled %s is masked, in text and in JSON within JSON",
  (spelling) => {
    const mask = (text) => maskCredentials(text, ["Bearer one/two+three==", "one/two+th", "short"]);
    expect(mask(`short ${spelling}`)).toMatch(/^short \[credential\]=*$/);
    const { text } = JSON.parse(mask(JSON.stringify({ text: `{"seen":"${spelling}"}` })));
    expect(JSON.parse(text).seen).toMatch(/^\[credential\]=*$/);
  },
);

test("masking leaves JSON valid, and leaves the key that tells the scrubber of a password", () => {
  expect(maskCredentials('{"password":1.12345678}', ["12345678", "password"])).toBe('{"password":1.99999999}');
});

test.each([
  ['sid="words-of-ann"', "words-of-ann", "[credential]"],
  ["'words-of-ann'", "words-of-ann", "[credential]"],
  ["a=1; sid=s%3Awords%2Fof", "s:words/of", "[credential]"],
  ["open sesame", "open sesame", "[credential]"],
  ["seen=1700000000.25", 1700000000.25, 9999999999.99],
])("the credential %s is masked as a server reads it, and JSON stays valid", (credential, seen, masked) => {
  expect(JSON.parse(maskCredentials(JSON.stringify({ seen }), [credential]))).toEqual({ seen: masked });
});

test("a token that the server quotes back is not captured", async () => {
  const wire = await openWire({ gate: { capture_content: true } });
  const credential = "Bearer plain-words-of-ann";
  await wire.call("whoami", {}, data({ seen: "it was plain-words-of-ann" }), { credential });
  await wire.request("tools/list", {}, { error: { code: 1, message: "plain-words-of-ann ran out" } }, credential);
  const [call, list] = await wire.spans();
  expect(call.attributes.get("gen_ai.tool.call.result")).toContain("it was [credential]");
  expect(list.statusMessage).toBe("[credential] ran out");
});
