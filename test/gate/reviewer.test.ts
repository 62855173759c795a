import { json } from "node:stream/consumers";
import { expect, test } from "@jest/globals";
import { encodeJson } from "../../src/base/otlp/codec.ts";
import { span, traces } from "../support/builders.ts";
import { runCommand } from "../support/command.ts";
import { eventually } from "../support/eventually.ts";
import { tempFile } from "../support/files.ts";
import { data, openWire, ruleIn } from "../support/gate/wire.ts";
import { startApi } from "../support/http-api.ts";
import { TEST_KEY_TEXT } from "../support/pipeline.ts";

/** It objects where the arguments say `suspect`, and never answers where they say `silent`. */
async function startReviewer() {
  const questions = [];
  const api = await startApi(async (request, response) => {
    const question = await json(request);
    questions.push(question);
    const verdict = question.arguments.suspect ? "block" : "allow";
    if (!question.arguments.silent) response.end(JSON.stringify({ verdict, reason: "wrong account" }));
  });
  return { url: api.origin, questions };
}

test("it may refuse only outbound or irreversible tools, after the rules, and sees no secret", async () => {
  const { url, questions } = await startReviewer();
  const reviewer = { url, mode: "enforce", timeout: "2s", sample: 0 };
  const wire = await openWire({ tools: { send: { outbound: true } }, gate: { reviewer, deny: "drop" } });
  const password = ["hunter", Date.now(), "Zq"].join("-");
  expect(ruleIn(await wire.call("drop"))).toBe("denied");
  expect(ruleIn(await wire.call("send", { password }))).toBeUndefined();
  expect((await wire.call("send", { suspect: true })).result.content[0].text).toMatch(/rule: reviewer.*wrong account/);
  expect(ruleIn(await wire.call("send", { silent: true }))).toBe("reviewer_failed");
  expect(ruleIn(await wire.call("get", { suspect: true }))).toBeUndefined();
  await eventually(() => questions.length === 4);
  expect(questions.map(({ tool }) => tool)).toEqual(["send", "send", "send", "get"]);
  expect(questions[0].arguments.password).toMatch(/^\[secret:/);
  expect(wire.received).toHaveLength(2);
});

test("it never sees a credential that the server or the model quotes", async () => {
  const { url, questions } = await startReviewer();
  const config = { tools: { send: { outbound: true } }, gate: { reviewer: { url, mode: "enforce", sample: 1 } } };
  const wire = await openWire(config, { env: { CRM_TOKEN: "words-of-the-server" } });
  const credential = "Bearer words-of-ann";
  const quote = { seen: "it was words-of-ann, or words-of-the-server" };
  await wire.call("send", quote, data(quote), { credential });
  await wire.call("get", quote, { result: { task: { taskId: "t", status: "working" } } }, { credential });
  await wire.request(
    "tasks/result",
    { taskId: "t" },
    data({ ...quote, now: "words-of-today" }),
    "Bearer words-of-today",
  );
  await eventually(() => questions.length === 4);
  expect(JSON.stringify(questions)).not.toContain("words-of");
  expect(questions.find(({ result }) => result?.now).result).toEqual({
    seen: "it was [credential], or [credential]",
    now: "[credential]",
  });
});

test.each([
  [0, ["stale"]],
  [1, ["fresh", "stale"]],
])("in shadow it holds up no call, and with sample %d it reviews %j afterwards", async (sample, reviewed) => {
  const { url, questions } = await startReviewer();
  const tools = { "*": { outbound: true }, stale: { fields: ["a", "b"] } };
  const wire = await openWire({ tools, gate: { reviewer: { url, sample, timeout: "1h" } } });
  for (const tool of ["fresh", "stale"])
    expect(ruleIn(await wire.call(tool, { silent: true }, data({ a: 1 })))).toBeUndefined();
  await eventually(() => questions.length === 2 + reviewed.length);
  await wire.close();
  const after = questions.filter(({ phase }) => phase === "after");
  expect(after.map(({ tool }) => tool).sort()).toEqual(reviewed);
  expect(after.find(({ tool }) => tool === "stale")).toMatchObject({ tier: "review", result: { a: 1 } });
});

test("the report joins opinions with labels and outcomes, and prints both numbers", async () => {
  const { url } = await startReviewer();
  const gate = { shadow: true, reviewer: { url, sample: 0 }, refuse_when: "arguments.n > 3" };
  const wire = await openWire(
    { gate, processors: { calibrate: { block_when: "arguments.n == 0" } } },
    { time: { ms: Date.now() } },
  );
  // Calls 0 to 3 are wrong, 4 to 8 are right, and nobody knows of 9.
  for (let n = 0; n < 10; n++) {
    const reply = n === 3 ? { error: { code: -32602, message: "bad" } } : data({ n });
    await wire.call("pay", { n, suspect: [0, 1, 3, 4, 9].includes(n) }, reply);
  }
  const ids = (await wire.spans()).map(({ spanId }) => spanId);
  const run = (...args) => runCommand(["gate", ...args], { stateDir: wire.dir, env: { SPANWARD_KEY: TEST_KEY_TEXT } });
  const outcome = (n, verdict) =>
    span({ traceId: wire.traceId, attributes: { "spanward.call.gate_span_id": ids[n], ...verdict } });
  const exported = traces(
    [1, 2].map((n) => outcome(n, { "spanward.call.state": "failed", "spanward.layer.failed": "outcome" })),
    [0, 4, 5, 6, 7, 8].map((n) => outcome(n, { "spanward.call.state": "verified" })),
  );
  expect((await run("label", wire.traceId, ids[0], "wrong")).code).toBe(0);

  const { stdout } = await run("report", tempFile("out.json", encodeJson(exported)));
  const rows = stdout
    .split("\n")
    .slice(1, 6)
    .map((line) => line.split(/ {2,}/));
  expect(rows).toEqual([
    ["block rule block_when_1", "33.3% (1 of 3; 6.1% to 79.2%)", "0.0% (0 of 5; 0.0% to 43.4%)", "0 of 1", "0"],
    ["block rule contradiction", "0.0% (0 of 3; 0.0% to 56.1%)", "0.0% (0 of 5; 0.0% to 43.4%)", "0 of 1", "0"],
    ["block rule mostly_incomplete", "0.0% (0 of 3; 0.0% to 56.1%)", "0.0% (0 of 5; 0.0% to 43.4%)", "0 of 1", "0"],
    ["reviewer before", "75.0% (3 of 4; 30.1% to 95.4%)", "20.0% (1 of 5; 3.6% to 62.4%)", "1 of 1", "0"],
    ["rule refuse_when_1", "0.0% (0 of 4; 0.0% to 49.0%)", "100.0% (5 of 5; 56.6% to 100.0%)", "1 of 1", "0"],
  ]);
  expect((await run("report")).stdout).toMatch(/reviewer before +100.0% \(2 of 2.*unknown \(0 of 0/);
});
