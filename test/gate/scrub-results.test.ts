import { expect, test } from "@jest/globals";
import { createGate } from "../../src/index.ts";
import { configFile, tempDir } from "../support/files.ts";
import { data, openWire } from "../support/gate/wire.ts";

const SECRET = ["Tr0ub4dor", "and3-x9Qz"].join("");
const ENV_FILE = `HOST=db\nDB_PASSWORD=${SECRET}\n`;
const scrubbing = { gate: { scrub_results: true } };

test("secrets are masked in results, errors, resources and a task's result, and all else stays", async () => {
  const wire = await openWire(scrubbing);
  const image = { type: "image", mimeType: "image/png", data: Buffer.from(ENV_FILE).toString("base64") };
  const content = [{ type: "text", text: ENV_FILE }, image];
  const { result } = await wire.call(
    "read",
    {},
    { result: { content, structuredContent: { password: SECRET, n: 1 } } },
  );
  expect(result).toEqual({
    content: [{ type: "text", text: expect.stringMatching(/^HOST=db\nDB_PASSWORD=\[.+\]\n$/) }, image],
    structuredContent: { password: expect.stringMatching(/^\[.+\]$/), n: 1 },
  });

  await wire.call("slow", {}, { result: { resultType: "task", taskId: "t" } });
  const others = [
    await wire.call("read", {}, { error: { code: 1, message: ENV_FILE } }),
    await wire.request("resources/read", {}, { result: { contents: [{ uri: "file:///.env", text: ENV_FILE }] } }),
    await wire.request(
      "tasks/get",
      { taskId: "t" },
      { result: { status: "completed", ...data({ password: SECRET }) } },
    ),
  ].map((answer) => JSON.stringify(answer));
  for (const text of others) expect([/password/i.test(text), text.includes(SECRET)]).toEqual([true, false]);

  const { open } = await wire.send('{"id":"n","method":"tools/call","params":{"name":"get"}}');
  const clean = `{"id":"${open.id}", "result":{"content":[], "structuredContent":{"n":1.0}}}`;
  expect(wire.relay.fromServer(clean)).toBe(clean);
});

test.each([{}, { scrub_results: true, shadow: true }])("with %j, a result passes as it is", async (gate) => {
  const reply = data({ password: SECRET });
  expect((await (await openWire({ gate })).call("read", {}, reply)).result).toEqual(reply.result);
});

test("a wrapped function's result and error are masked, and a clean result keeps its identity", async () => {
  const config = configFile({ gate: { scrub_results: true, export: false } });
  const gate = await createGate({ config, stateDir: tempDir() });
  const clean = { when: new Date(0) };
  expect(await gate.wrap("get", () => clean)()).toBe(clean);
  expect(await gate.wrap("read", () => ENV_FILE)()).toMatch(/^HOST=db\nDB_PASSWORD=\[.+\]\n$/);
  await expect(gate.wrap("fail", () => Promise.reject(new Error(ENV_FILE)))()).rejects.toThrow(/PASSWORD=\[/);
  await gate.close();
});
