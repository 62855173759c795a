import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { openStateFolder } from "../../../src/base/keys/state-folder.ts";
import { decodeRequest } from "../../../src/base/otlp/codec.ts";
import { openVault } from "../../../src/io/vault/open.ts";
import { hashToken } from "../../../src/io/vault/vault.ts";
import { openDatabase } from "../../../src/platform/store/database.ts";
import { logRecord, logs, span, toolSpan, TRACE_ID, traceIdOf, traces } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { startCollector } from "../../support/collector.ts";
import { runCommand } from "../../support/command.ts";
import { relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { contentOf, shipped, tempDir } from "../../support/files.ts";
import { loadTestConfig, TEST_KEY } from "../../support/pipeline.ts";
import { sinkForTest } from "../../support/sink.ts";

const [READER, ERASER] = ["reader-token-for-tests", "eraser-token-for-tests"];
const readers = [
  { name: "reader", tokenHash: hashToken(READER), mayPurge: false },
  { name: "eraser", tokenHash: hashToken(ERASER), mayPurge: true },
];

/** A vault with a retention of one second, on a clock that the test sets. */
async function openForTest({ stateDir = tempDir(), maxBytes = 1e9 } = {}) {
  const time = { now: 0 };
  const vault = await openVault({ stateDir, keys: [TEST_KEY], clock: () => time.now, create: true });
  vault.configure({ retentionMs: 1000, maxBytes, readers });
  const namesIn = (ref) =>
    vault.read({ token: READER, ref }).flatMap(({ items }) => items.map((item) => item.name ?? item.body));
  const events = () =>
    vault
      .auditLog()
      .entries.map(({ action, reason, items }) =>
        [action, reason, items].filter((part) => part !== undefined).join(" "),
      );
  return { vault, stateDir, time, namesIn, events, dataFile: join(stateDir, "vault-v1", "data.mdb") };
}

describe("the vault", () => {
  test("gives a whole trace, or one span with its logs", async () => {
    const { vault, namesIn } = await openForTest();
    const first = span({ name: "first" });
    vault.store(traces(first, span({ name: "second" }), span({ name: "other", traceId: traceIdOf(2) })));
    vault.store(logs(logRecord({ body: "prompt", traceId: TRACE_ID, spanId: first.spanId })));

    expect([namesIn(TRACE_ID), namesIn(`${TRACE_ID}/${first.spanId}`)]).toEqual([
      ["first", "second", "prompt"],
      ["first", "prompt"],
    ]);
    await vault.close();
  });

  test.each([
    ["expired", ({ time, vault }) => ((time.now = 1000), vault.expire())],
    ["erased", ({ vault }) => vault.erase({ token: ERASER, ref: TRACE_ID })],
  ])("cannot give back what %s, even from a copy of its database", async (_, remove) => {
    const opened = await openForTest();
    const { vault, time, dataFile, stateDir } = opened;
    vault.store(traces(span({ name: "gone" })));
    time.now = 500;
    vault.store(traces(span({ name: "kept", traceId: traceIdOf(2) })));
    cpSync(dataFile, `${dataFile}.copy`);
    expect(remove(opened)).toBe(1);
    await vault.close();

    cpSync(`${dataFile}.copy`, dataFile);
    const restored = await openForTest({ stateDir });
    expect([restored.namesIn(TRACE_ID), restored.namesIn(traceIdOf(2))]).toEqual([[], ["kept"]]);
    await restored.vault.close();
  });

  test("keeps out the late spans of an erased trace", async () => {
    const { vault, namesIn } = await openForTest();
    vault.erase({ token: ERASER, ref: TRACE_ID });

    expect([vault.store(traces(span())), namesIn(TRACE_ID)]).toEqual([1, []]);
    await vault.close();
  });

  test("deletes its oldest data past its size, and audits that", async () => {
    const { vault, namesIn, events } = await openForTest({ maxBytes: 38_000 });
    for (const number of [1, 2, 3, 4])
      vault.store(traces(span({ traceId: traceIdOf(number), attributes: { text: "x".repeat(10_000) } })));

    expect(events()).toEqual(["configure", "purge size 1"]);
    expect([1, 2, 3, 4].map((number) => namesIn(traceIdOf(number)).length)).toEqual([0, 1, 1, 1]);
    await vault.close();
  });

  test("refuses, and audits, all but a reader's token, and a purge by one who may only read", async () => {
    const { vault, events } = await openForTest();

    expect(() => vault.read({ ref: TRACE_ID })).toThrow("no token");
    expect(() => vault.read({ ref: TRACE_ID, token: hashToken(READER) })).toThrow("no reader's");
    expect(() => vault.erase({ ref: TRACE_ID, token: READER })).toThrow("may not purge");
    expect(events().filter((event) => event.startsWith("refuse"))).toHaveLength(3);
    await vault.close();
  });

  test.each([
    ["removed", (database, [, second]) => database.removeSync(second), [2]],
    ["cut off the end", (database, keys) => database.removeSync(keys.at(-1)), [3]],
    ["changed", (database, [first]) => database.putSync(first, database.getBinary(first).fill(0, 60, 64)), [1]],
  ])("shows that an audit entry was %s", async (_, tamper, broken) => {
    const { vault, namesIn, dataFile, stateDir } = await openForTest();
    for (const ref of [TRACE_ID, TRACE_ID]) namesIn(ref);
    expect(vault.auditLog().broken).toEqual([]);
    await vault.close();
    const database = openDatabase(dataFile);
    tamper(database, [...database.getKeys({ start: "audit/", end: "audit/~" })]);
    await database.close();

    const reopened = await openForTest({ stateDir });
    expect(reopened.vault.auditLog().broken).toEqual(broken);
    await reopened.vault.close();
  });
});

function vaultConfig(vault, processors) {
  const config = relayConfig({ vault }, { processors });
  config.service.pipelines = { traces: config.service.pipelines.traces };
  return config;
}

test("a pipeline that would put secrets in the vault does not load", async () => {
  await expect(loadTestConfig(vaultConfig({}, {}))).rejects.toThrow("vault needs redact before it");
});

test("a running collector deletes what is past the retention", async () => {
  let nowMs = 0;
  const collector = await startCollector(vaultConfig({ retention: "1s" }, { redact: { tier: "full" } }), {
    clock: () => nowMs,
  });
  await collector.post(traces(span()));
  await eventually(async () => (await collector.account()).delivered === 1);
  const { dir: stateDir, keys } = openStateFolder(collector.stateDir, {});
  const vault = await openVault({ stateDir, keys, clock: () => 0, create: false });
  nowMs = 1000;

  await eventually(() => vault.auditLog().entries.length > 1);
  expect(vault.auditLog().entries[1]).toMatchObject({ reason: "retention", items: 1 });
  await vault.close();
});

test("the three-tier pipeline judges once and gives each destination its tier", async () => {
  const [jaeger, tempo] = [await sinkForTest(), await sinkForTest()];
  const env = {
    SPANWARD_GRPC_ENDPOINT: "127.0.0.1:0",
    SPANWARD_HTTP_ENDPOINT: "127.0.0.1:0",
    JAEGER_ENDPOINT: jaeger.grpcEndpoint,
    TEMPO_ENDPOINT: tempo.grpcEndpoint,
    SPANWARD_VAULT_TOKEN: ERASER,
  };
  const yaml = shipped("pipelines/three-tiers.yaml").replace("group_by_trace:", "$& { settle: 0s }");
  const server = await serve(yaml, { env });
  const secret = `ghp_${"aB3".repeat(6)}${"Zq9x7K".repeat(3)}`;
  await server.post(traces(toolSpan("lookup", { args: { token: secret }, result: { diagnosis: "private words" } })));
  const [[low], [middle]] = [await jaeger.waitFor(1), await tempo.waitFor(1)];
  const vault = (...args) => runCommand(["vault", ...args], { stateDir: server.stateDir, env });
  const ref = low.attributes.get("spanward.vault.ref");
  let printed;
  await eventually(async () => (printed = await vault("get", ref)).code === 0);
  const [full] = decodeRequest("traces", Buffer.from(printed.stdout), "json").batch.items;

  expect([low, middle, full].map(({ attributes }) => attributes.get("spanward.calibration.tier"))).toEqual([
    "proceed",
    "proceed",
    "proceed",
  ]);
  expect([low, middle, full].map(({ attributes }) => attributes.get("gen_ai.tool.call.result"))).toEqual([
    undefined,
    expect.stringMatching(/^\{"diagnosis":(?!.*private)/),
    '{"diagnosis":"private words"}',
  ]);
  expect(full.attributes.get("gen_ai.tool.call.arguments")).toMatch(/^\{"token":"\[secret:/);

  expect((await vault("purge", TRACE_ID)).stdout).toBe("Erased 1 items.\n");
  expect(await vault("get", ref)).toMatchObject({ code: 1, stdout: "" });
  const audit = await vault("audit");
  expect(JSON.parse(audit.stdout.split("\n").at(-3))).toMatchObject({
    action: "purge",
    reader: "on_call",
    ref: TRACE_ID,
  });
  expect([audit.code, audit.stderr]).toEqual([0, expect.stringContaining("intact")]);
  await server.stop();
  expect(contentOf(server.stateDir) + server.stderr).not.toMatch(new RegExp(`private words|${secret}|${ERASER}`));
});
