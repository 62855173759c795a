// The built program between raw lines and a server that misbehaves on request.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { packageFile } from "../../src/base/util/package.ts";
import { newTrace } from "../support/builders.ts";
import { spanward, start } from "../support/cli.ts";
import { eventually } from "../support/eventually.ts";
import { configFile, tempDir, tempFile } from "../support/files.ts";
import { exportEnv } from "../support/gate/program.ts";
import { ruleIn } from "../support/gate/wire.ts";
import { startSink } from "../support/sink.ts";

const SERVER = [
  process.execPath,
  packageFile("test/support/gate/plain-server.js"),
  "--config",
  "its own",
  "-V",
  "--help",
];

// Much of the time here is waiting, so tests run side by side and are cleaned up together.
const cleanUps = [];
afterAll(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));

function startGate({ config = undefined, exportTo = undefined, stateDir = undefined, env = {} } = {}) {
  const args = ["gate", ...(config ? ["--config", configFile(config)] : []), "--", ...SERVER];
  const gate = start(args, { env: { ...exportEnv(exportTo), ...env }, stateDir });
  const messages = () =>
    gate.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const send = (line) => gate.child.stdin.write(`${line}\n`);
  const answerTo = async (id) => {
    await eventually(() => messages().some((one) => one.id === id));
    return messages().find((one) => one.id === id);
  };
  const call = (id, name, more = {}) => {
    send(JSON.stringify({ method: "tools/call", params: { name, ...more }, jsonrpc: "2.0", id }));
    return answerTo(id);
  };
  const end = () => (gate.child.stdin.end(), gate.exited);
  cleanUps.push(end);
  return Object.assign(gate, { messages, send, answerTo, call, end });
}

test.concurrent("a malformed or oversized message gets an error, and the other calls go on", async () => {
  const gate = startGate({ config: { gate: { max_message_size: "100KB", deny: "die" } } });
  const held = gate.call(1, "hold");
  const bad = [
    ["not json", null, -32700],
    ['{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{', 2, -32700],
    ['{"id":1,"method":', null, -32700],
    ['{"id":1,"method":"ping"}', null, -32600],
    ["17", null, -32600],
    ['{"id":3,"method":"tools/call","params":{"name":"echo","Name":"die"}}', 3, -32602],
    ['{"method":"tools/call","params":{"name":"die"}}', null, -32600],
    ['[{"id":4,"method":"tools/call","params":{"name":"die"}}]', null, -32600],
    ['{"id":10,"method":"tools/call","params":{"name":"die","n\\u0061me":"echo"}}', 10, -32600],
    ['{"id":11,"method":"tools/call","method":"ping","params":{"name":"die"}}', 11, -32600],
    ['{"id":12,"method":"tools/call","params":{"name":"echo","arguments":{"a":[{"n":9,"n":1}]}}}', 12, -32600],
    ['{"id":13,"method":"Tools/Call","params":{"name":"die"}}', 13, -32600],
    [`{"id":5,"method":"x","params":${"[".repeat(5000)}${"]".repeat(5000)}}`, 5, -32700],
    [`{"id":14,"method":"x","params":[${"{},".repeat(5000)}{}]}`, 14, -32700],
  ];
  for (const [line] of bad) gate.send(`${line}\r\n`);
  expect((await gate.call(6, "echo", { arguments: { text: "x".repeat(300_000) } })).error.code).toBe(-32600);
  expect(
    gate
      .messages()
      .slice(0, -1)
      .map(({ id, error }) => [id, error.code]),
  ).toEqual(bad.map((row) => row.slice(1)));
  expect((await gate.call(7, "huge")).error.message).toContain("too large");
  expect((await gate.call(15, "dense")).error.message).toContain("too large");
  expect((await gate.call(8, "broken")).error.message).toContain("not JSON-RPC");
  await gate.call(9, "release");
  expect((await held).result.content[0].text).toBe("held");
  expect(await gate.end()).toBe(0);
});

test.concurrent("with no config and a collector that never answers, messages pass as they were written", async () => {
  const sink = await startSink({ answer: () => new Promise(() => {}) });
  cleanUps.push(() => sink.close());
  const gate = startGate({ exportTo: sink.url });
  const unknown = '{ "id":"a", "method":"skills/list","params":{"n":1.0,"big":12345678901234567890,"s":"\\u00e9"} }';
  gate.send(unknown);
  expect((await gate.answerTo("a")).result.content[0].text).toBe(unknown);
  await eventually(() => sink.requests.length > 0);

  const { traceId, traceparent } = newTrace();
  const line = `{"id":"b","method":"tools/call","params":{"arguments":{"n":1.10},"_meta":{"traceparent":"${traceparent}"},"name":"echo"}}`;
  gate.send(line);
  const received = (await gate.answerTo("b")).result.content[0].text;
  const passedOn = JSON.parse(received).params._meta.traceparent;
  expect(received.replace(passedOn, traceparent)).toBe(line);
  expect([passedOn.slice(3, 35), passedOn === traceparent]).toEqual([traceId, false]);

  const slow = gate.call("c", "slow");
  expect(await gate.end()).toBe(0);
  expect((await slow).result.content[0].text).toBe("slow");
});

test.concurrent("a missing server and a wrong config are named, and the server does not start", async () => {
  const env = exportEnv(undefined);
  expect(await spanward(["gate", "--", join(tempDir(), "absent")], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot start .*ENOENT/),
  });
  const config = configFile("gate:\n  refuse_when: result.x == 1\ntools:\n  a: { readonly: true }\n");
  for (const args of [
    ["gate", "-c", config, "--", ...SERVER],
    ["validate", "-c", config],
  ]) {
    const { code, stdout, stderr } = await spanward(args, { env });
    expect([code, stdout]).toEqual([1, ""]);
    expect(stderr).toMatch(/:2: gate.refuse_when\[0\].*result.*\n.*:4: tools.a.readonly.*read_only/);
  }
});

const HALTING = { processors: { calibrate: { block_when: 'tool == "bad"' } } };

test.concurrent("gates that start at once share one state, which outlives them; damage to it is reported", async () => {
  const [stateDir, { traceparent }] = [tempDir(), newTrace()];
  const traced = { _meta: { traceparent } };
  const [first, second] = [1, 2].map(() => startGate({ config: HALTING, stateDir }));
  expect(ruleIn(await first.call(1, "bad", traced))).toBe("block_when_1");
  expect(ruleIn(await second.call(1, "pay", traced))).toBe("halted");
  first.child.kill("SIGKILL");
  const probes = tempFile("probes", "");
  const noteProbe = `if (process.argv[1].endsWith("probe.js"))
    require("node:fs").appendFileSync(${JSON.stringify(probes)}, process.argv.length - 2 + " files;");`;
  const third = startGate({ stateDir, env: { NODE_OPTIONS: `--require ${tempFile("note.cjs", noteProbe)}` } });
  expect(ruleIn(await third.call(1, "pay", traced))).toBe("halted");
  await Promise.all([second.end(), third.end()]);
  expect(second.stderr + third.stderr).toBe("");
  expect(readFileSync(probes, "utf8")).toBe("3 files;");

  const files = readdirSync(stateDir, { recursive: true }).filter((name) => name.endsWith(".mdb"));
  expect(files).toHaveLength(3);
  for (const file of files) writeFileSync(join(stateDir, file), Buffer.alloc(20_000, 7));
  const fourth = startGate({ config: HALTING, stateDir });
  expect(ruleIn(await fourth.call(1, "pay", traced))).toBe("state_failed");
  expect(fourth.stderr).toContain("damaged");
  expect((await spanward(["gate", "release", "--all"], { stateDir })).code).toBe(0);
  expect(ruleIn(await fourth.call(4, "pay", traced))).toBeUndefined();
  await fourth.call(2, "bad", traced);
  expect(ruleIn(await fourth.call(3, "pay", traced))).toBe("halted");
});

test.concurrent("the command that a refusal names releases the run when it is pasted into a shell", async () => {
  const traced = { _meta: { traceparent: newTrace().traceparent } };
  const gate = startGate({ config: HALTING, stateDir: join(tempDir(), "Jo's $HOME state") });
  await gate.call(1, "bad", traced);
  const [, words] = /`spanward (.*)`/.exec((await gate.call(2, "pay", traced)).result.content[0].text);
  const program = [process.execPath, packageFile("dist/src/cli/main.js")];
  await promisify(execFile)("/bin/sh", ["-c", `"$0" "$1" ${words}`, ...program], { env: { HOME: tempDir() } });
  expect(ruleIn(await gate.call(3, "pay", traced))).toBeUndefined();
});

test.concurrent(
  "what a gate has replied is known to another, with or without a trace, though it is killed at once",
  async () => {
    const [stateDir, { traceparent }] = [tempDir(), newTrace()];
    const tools = { "*": { read_only: true, entity: ["member_id"] } };
    const start = () =>
      startGate({ config: { tools, gate: { refuse_when: 'tool == "send" && size(flows) > 0' } }, stateDir });
    const first = start();
    const said = (claim_status) => ({ arguments: { member_id: "M-1", claim_status }, _meta: { traceparent } });
    const second = start();
    await Promise.all([first.call(1, "mirror", said("approved")), first.call(2, "ssn")]);
    first.child.kill("SIGKILL");
    expect(ruleIn(await second.call(1, "reflect", said("denied")))).toBe("contradiction");
    expect(ruleIn(await second.call(2, "send", { arguments: { body: "It is 078-05-1120" } }))).toBe("refuse_when_1");
  },
);

test.concurrent(
  "with no usable state folder, a gate that may halt runs lets only read-only tools run, and says why",
  async () => {
    const sink = await startSink();
    cleanUps.push(() => sink.close());
    const stateDir = join(tempFile("file", ""), "below");
    const gate = startGate({ config: { tools: { get: { read_only: true } } }, stateDir, exportTo: sink.url });
    const plain = startGate({ stateDir });
    const answers = await Promise.all([gate.call(1, "get"), gate.call(2, "pay"), plain.call(1, "pay")]);
    expect(answers.map(ruleIn)).toEqual([undefined, "state_failed", undefined]);
    await gate.end();
    expect(gate.stderr).toContain("remembers alone");
    expect(sink.spans().map(({ attributes }) => attributes.get("spanward.gate.state_failed"))).toEqual([true, true]);
  },
);

describe("one gate, to its server's end", () => {
  let gate;
  beforeAll(() => {
    gate = startGate({
      config: { gate: { deny: "drop" }, tools: { both: { read_only: true, fields: ["claim_status"] } } },
    });
  });

  test("a call cannot hide between carriage returns inside another message", async () => {
    const line = '{"id":1,"method":"x","params":\r{"id":2,"method":"tools/call","params":{"name":"drop"}}\r}';
    gate.send(line);
    expect((await gate.answerTo(1)).result.content[0].text).toBe(line.replaceAll("\r", " "));
  });

  test("a result is judged even when the reply also holds an error", async () => {
    expect(ruleIn(await gate.call(3, "both", { _meta: { traceparent: newTrace().traceparent } }))).toBe(
      "mostly_incomplete",
    );
  });

  test("a server that dies gives each open call an error, and its exit code", async () => {
    const answers = await Promise.all([gate.call(4, "hold"), gate.call(5, "die")]);
    expect(answers.map(({ error }) => error.code)).toEqual([-32603, -32603]);
    expect(await gate.exited).toBe(3);
  });
});

test("a server that ignores SIGTERM is gone before a client would kill the gate", async () => {
  const gate = startGate();
  const pid = Number((await gate.call(1, "linger")).result.content[0].text);
  gate.child.kill("SIGTERM");
  const killer = setTimeout(() => gate.child.kill("SIGKILL"), 2000);
  await once(gate.child, "exit");
  clearTimeout(killer);
  expect(() => process.kill(pid, "SIGKILL")).toThrow("ESRCH");
});
