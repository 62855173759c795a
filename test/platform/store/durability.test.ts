import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "@jest/globals";
import { HEADER_BYTES, MAGIC, recordLength } from "../../../src/platform/store/sealed-record.ts";
import { idsOf, span, spanIdOf, toolSpan, traceIdOf, traces, unfinishedSpans } from "../../support/builders.ts";
import { serve, spanward } from "../../support/cli.ts";
import { startCollector } from "../../support/collector.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { configFile, contentOf, filesIn, tempDir } from "../../support/files.ts";
import { sinkForTest, startSink } from "../../support/sink.ts";

const HOLDING = { processors: { group_by_trace: {} } };
const down = () => ({ status: 503 });
const dataFile = ({ stateDir }) => filesIn(stateDir).find((file) => /v1.data-\d+\.mdb$/.test(file));

const troubleIn = ({ lines }) => lines.filter(({ level }) => level === "warn" || level === "error");

function copyOf(stateDir) {
  const copy = tempDir();
  cpSync(stateDir, copy, { recursive: true });
  return copy;
}

/** What kill -9 would leave of an idle collector: a copy of its state folder. Nothing more reaches the sink. */
async function killed(collector, sink) {
  const [stateDir, { answer }] = [copyOf(collector.stateDir), sink];
  sink.answer = down;
  await collector.stop();
  sink.answer = answer;
  return { stateDir };
}

describe("acknowledged spans of unfinished traces", () => {
  test.each(["disk", "memory"])("are delivered on SIGTERM, with storage: %s", async (storage) => {
    const sink = await sinkForTest();
    const server = await serve(relayConfig({ otlp_http: httpTo(sink) }, { ...HOLDING, service: { storage } }));
    const sent = unfinishedSpans(1000);
    await server.post(traces(sent));

    expect(await server.stop()).toBe(0);
    expect(idsOf(sink.spans())).toEqual(idsOf(sent));
  });

  test.each(["SIGTERM", "SIGKILL"])("outlive %s while the destination is down, unreadable on disk", async (signal) => {
    const sink = await sinkForTest({ answer: down });
    const config = relayConfig({ otlp_http: httpTo(sink) }, HOLDING);
    const first = await serve(config);
    const sent = unfinishedSpans(1000, { name: "private words" });
    await first.post(traces(sent));
    await first.stop(signal);
    expect(contentOf(first.stateDir)).not.toContain("private words");

    sink.answer = undefined;
    const second = await startCollector(config, { stateDir: first.stateDir });
    await second.stop();
    expect(idsOf(sink.spans())).toEqual(idsOf(sent));
    expect(await second.queue("status")).toMatchObject({
      pipelines: [{ accepted: 1000, held: 0, routed: 1000 }],
      destinations: [{ queued: 1000, delivered: 1000, waiting: 0 }],
    });
    expect(statSync(dataFile(first)).size).toBeLessThan(2 ** 18);
  });

  test("are reported as lost when storage is memory and the destination stays down", async () => {
    const service = { storage: "memory", shutdown_timeout: "300ms" };
    const server = await serve(
      relayConfig({ otlp_http: httpTo(await sinkForTest({ answer: down })) }, { ...HOLDING, service }),
    );
    await server.post(traces(unfinishedSpans(7)));

    expect(await server.stop()).toBe(1);
    expect(server.logLines().at(-1)).toMatchObject({ level: "error", items: 7 });
  });
});

test("trace memory and held spans outlive kill -9, so the verdict is the one that it would have been", async () => {
  const sink = await sinkForTest();
  const withWait = (max_wait) =>
    relayConfig(
      { otlp_http: httpTo(sink) },
      { processors: { group_by_trace: { max_wait }, classify_layers: {}, calibrate: {} } },
    );
  const [approved, denied] = Object.entries({ search_claims: "approved", check_eligibility: "denied" }).map(
    ([tool, claim_status]) =>
      toolSpan(tool, { parentSpanId: spanIdOf(1), result: { member_id: "M-1001", claim_status } }),
  );
  const first = await startCollector(withWait("100ms"));
  await first.post(traces(approved));
  await eventually(async () => (await first.account())?.delivered === 1);
  const second = await startCollector(withWait("1h"), await killed(first, sink));
  await second.post(traces(denied));
  await (await startCollector(withWait("1h"), await killed(second, sink))).stop();

  expect(Object.fromEntries(sink.spans().at(-1).attributes)).toMatchObject({
    "spanward.calibration.tier": "review",
    "spanward.calibration.conflict_span_id": approved.spanId,
  });
});

test("spans that were held before a stage moved ahead of group_by_trace still pass through it", async () => {
  const sink = await sinkForTest();
  const withChain = (processors) => relayConfig({ otlp_http: httpTo(sink) }, { processors });
  const first = await startCollector(withChain({ group_by_trace: {}, redact: {} }));
  await first.post(traces(unfinishedSpans(1, { attributes: { note: "private words" } })));
  await (await startCollector(withChain({ redact: {}, group_by_trace: {} }), await killed(first, sink))).stop();

  expect(sink.spans().map(({ attributes }) => attributes.has("note"))).toEqual([false]);
});

describe("a restart that changes the stages ahead of group_by_trace", () => {
  const hashing = { actions: [{ key: "user.id", action: "hash" }] };
  const attributes = { "user.id": "u-1", note: "ticket ACME-12345", password: "Tr0ub4dor&3" };
  const inTrace = () => span({ traceId: traceIdOf(1), parentSpanId: spanIdOf(1), attributes });

  /** The attributes of two spans of one trace: one from before the restart, and one from after. */
  async function across(before, after) {
    const sink = await sinkForTest();
    const withChain = (stages) =>
      relayConfig({ otlp_http: httpTo(sink) }, { processors: { ...stages, group_by_trace: {} } });
    const first = await startCollector(withChain(before));
    await first.post(traces(inTrace()));
    const second = await startCollector(withChain(after), await killed(first, sink));
    await second.post(traces(inTrace()));
    await second.stop();
    return sink.spans().map((one) => Object.fromEntries(one.attributes));
  }

  test("runs the new stage on held spans, and hashes none twice", async () => {
    const deleting = { actions: [{ key: "note", action: "delete" }] };

    const left = await across({ attributes: hashing }, { attributes: hashing, "attributes/new": deleting });

    const hashedOnce = { "user.id": createHash("sha256").update("u-1").digest("hex"), password: attributes.password };
    expect(left).toEqual([hashedOnce, hashedOnce]);
  });

  test("keeps the spans of a chain with many long ids", async () => {
    const stages = Object.fromEntries(
      Array.from({ length: 20 }, (_, index) => [`batch/${"x".repeat(120)}${index}`, {}]),
    );

    expect(await across(stages, { ...stages, batch: {} })).toEqual([attributes, attributes]);
  });

  test("scrubs held spans by a new rule", async () => {
    const stricter = { rules: [{ name: "ticket", pattern: String.raw`ACME-\d+` }] };

    const [held, later] = await across({ scrub_secrets: {} }, { scrub_secrets: stricter });

    expect(held.note).toMatch(/^ticket \[secret:ticket:/);
    expect([held.note, held.password]).toEqual([later.note, later.password]);
  });
});

test("a backlog larger than what stays mapped is delivered whole", async () => {
  const sink = await sinkForTest({ answer: () => ({ status: 503, retryAfterMs: 1000 }) });
  const server = await startCollector(relayConfig({ otlp_http: httpTo(sink, { compression: "none" }) }));
  const sent = unfinishedSpans(14, { attributes: { text: "x".repeat(3_000_000) } });
  for (const one of sent) expect((await server.post(traces(one))).status).toBe(200);
  sink.answer = undefined;

  expect(idsOf(await sink.waitFor(14))).toEqual(idsOf(sent));
  await server.stop();
  expect(server.lines.filter(({ level }) => level === "error")).toEqual([]);
});

test("spans of 20 MB are held, outlive kill -9 and are delivered", async () => {
  const sink = await sinkForTest();
  const config = relayConfig({ otlp_http: httpTo(sink, { compression: "none", max_request_bytes: "32MiB" }) }, HOLDING);
  const first = await startCollector(config);
  const sent = unfinishedSpans(2, { attributes: { image: "x".repeat(20_000_000) } });
  for (const one of sent) expect((await first.post(traces(one))).status).toBe(200);
  const second = await startCollector(config, await killed(first, sink));
  await second.stop();

  expect(troubleIn(second)).toEqual([]);
  expect(sink.spans().map(({ attributes }) => attributes.get("image").length)).toEqual(sent.map(() => 20_000_000));
});

describe("a damaged store", () => {
  const sent = unfinishedSpans(10, { attributes: { text: "x".repeat(40_000) } });
  let whole;

  beforeAll(async () => {
    const sink = await startSink();
    const first = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
    await first.post(traces(span({ name: "delivered before the damage" })));
    await eventually(async () => (await first.account()).delivered === 1);
    sink.answer = down;
    for (const one of sent) await first.post(traces(one));
    whole = await killed(first, sink);
    await sink.close();
  });

  function damagedBy(damage) {
    const copy = { stateDir: copyOf(whole.stateDir) };
    writeFileSync(dataFile(copy), damage(readFileSync(dataFile(copy))));
    return copy;
  }

  function insideABatch(file) {
    let at = file.indexOf(MAGIC);
    while (recordLength(file.subarray(at)) < 40_000) at = file.indexOf(MAGIC, at + 1);
    return at + 20_000;
  }

  test.each([
    { name: "its first pages zeroed", lost: [0, 0], damage: (file) => file.fill(0, 0, 8192) },
    { name: "its second page zeroed", lost: [0, 0], damage: (file) => file.fill(0, 4096, 8192) },
    { name: "its first pages garbled", lost: [0, 0], damage: (file) => file.fill(0xa5, 100, 8192) },
    { name: "its end cut off", lost: [1, 6], damage: (file) => file.subarray(0, Math.floor(file.length * 0.6)) },
    {
      name: "a stretch overwritten",
      lost: [1, 4],
      damage: (file) => file.fill(0x5a, file.length >> 1, (file.length >> 1) + 50_000),
    },
    { name: "one bit flipped", lost: [1, 1], damage: (file) => ((file[insideABatch(file)] ^= 1), file) },
    { name: "nothing left", lost: [10, 10], damage: () => Buffer.alloc(0) },
  ])("with $name starts, delivers what is intact and says so", async ({ damage, lost }) => {
    const sink = await sinkForTest();
    const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink) }), damagedBy(damage));
    const fresh = span();
    await collector.post(traces(fresh));
    await collector.stop();

    const arrived = idsOf(sink.spans());
    expect(idsOf([...sent, fresh])).toEqual(expect.arrayContaining(arrived));
    expect(arrived).toContain(fresh.spanId);
    expect(11 - arrived.length).toBeGreaterThanOrEqual(lost[0]);
    expect(11 - arrived.length).toBeLessThanOrEqual(lost[1]);
    expect(filesIn(collector.stateDir)).toContain(collector.logged("damaged")[0].setAside);
  });

  test("whose accounts name a key that never was still opens, and shows what waits", async () => {
    const damaged = damagedBy((file) => {
      for (let at = file.indexOf(MAGIC); at !== -1; at = file.indexOf(MAGIC, at + 1)) {
        if (file.indexOf("ledger", at) === at + HEADER_BYTES) file[at + HEADER_BYTES - 3] ^= 1;
      }
      return file;
    });
    const collector = await startCollector(
      relayConfig({ otlp_http: httpTo(await sinkForTest({ answer: down })) }),
      damaged,
    );

    expect(await collector.account()).toMatchObject({ queued: 0, waiting: 10 });
  });
});

describe("the state folder", () => {
  const plain = relayConfig({ nop: {} });
  const runOn = (stateDir) => spanward(["--config", configFile(plain)], { stateDir, env: { TMPDIR: tempDir() } });
  const oneLine = (text) => ({ code: 1, stdout: "", stderr: expect.stringMatching(new RegExp(`^.*${text}.*\n$`)) });

  test.each([
    ["short", 1],
    ["long", 30],
  ])("takes one collector at a time whatever TMPDIR says, and is private (%s path)", async (word, times) => {
    const stateDir = join(tempDir(), `${word} `.repeat(times));
    const first = await serve(plain, { stateDir, env: { TMPDIR: tempDir() } });

    expect(await runOn(stateDir)).toEqual(oneLine("another spanward is running"));
    expect((await first.post(traces(span()))).status).toBe(200);
    expect([stateDir, ...filesIn(stateDir)].filter((path) => statSync(path).mode & 0o077)).toEqual([]);
    expect(await first.stop()).toBe(0);
  });

  test("of a newer format is refused", async () => {
    const stateDir = tempDir();
    mkdirSync(join(stateDir, "store-v2"));

    expect(await runOn(stateDir)).toEqual(oneLine("newer spanward"));
  });

  test("opens under a new SPANWARD_KEY while the old key is at hand, and refuses to lose data when it is not", async () => {
    const sink = await sinkForTest({ answer: down });
    const config = relayConfig({ otlp_http: httpTo(sink) });
    const stateDir = tempDir();
    const [keyA, keyB] = ["a", "b"].map((letter) => ({ SPANWARD_KEY: letter.repeat(32) }));
    for (const env of [{}, keyA]) {
      const server = await startCollector(config, { stateDir, env });
      await server.post(traces(span()));
      await server.stop();
    }
    await expect(startCollector(config, { stateDir, env: keyB })).rejects.toThrow("another key");

    sink.answer = undefined;
    await (await startCollector(config, { stateDir, env: keyA })).stop();
    expect(sink.spans()).toHaveLength(2);
    expect(troubleIn(await startCollector(config, { stateDir, env: keyB }))).toEqual([]);
  });

  test("under a key that opens none of it, says of a trace's later spans that its memory was lost", async () => {
    const sink = await sinkForTest();
    const config = relayConfig(
      { otlp_http: httpTo(sink) },
      { processors: { group_by_trace: {}, classify_layers: {} } },
    );
    const stateDir = tempDir();
    for (const name of ["a", "b"]) {
      const server = await startCollector(config, { stateDir, env: { SPANWARD_KEY: name.repeat(32) } });
      await server.post(traces(toolSpan(name, { parentSpanId: spanIdOf(999), result: {} })));
      await server.stop();
      expect(troubleIn(server)).toEqual([]);
    }

    expect(sink.spans().map(({ attributes }) => attributes.get("spanward.call.memory_lost"))).toEqual([
      undefined,
      true,
    ]);
  });

  test("refuses to lose older data when its key file is deleted after a move to SPANWARD_KEY", async () => {
    const config = relayConfig({ otlp_http: httpTo(await sinkForTest({ answer: down })) });
    const [stateDir, moved] = [tempDir(), { SPANWARD_KEY: "a".repeat(32) }];
    for (const env of [{}, moved]) {
      const server = await startCollector(config, { stateDir, env });
      for (const one of unfinishedSpans(2)) await server.post(traces(one));
      await server.stop();
    }
    rmSync(join(stateDir, "key"));

    await expect(startCollector(config, { stateDir, env: moved })).rejects.toThrow("another key");
  });

  test("that can take no more refuses senders, and loses nothing that was acknowledged", async () => {
    const sink = await sinkForTest({ answer: down });
    const config = relayConfig({ otlp_http: httpTo(sink) });
    // A limit on file size makes writes fail as a full disk does.
    const first = await serve(config, { wrapper: ["sh", "-c", 'ulimit -f 4096; exec "$@"', "sh"] });
    const acknowledged = [];
    let reply;
    for (const one of unfinishedSpans(40, { attributes: { text: "x".repeat(200_000) } })) {
      reply = await first.post(traces(one), "json");
      if (reply.ok) acknowledged.push(one);
    }
    expect([reply.status, (await reply.json()).message]).toEqual([503, expect.stringContaining("could not be stored")]);
    expect(await first.stop()).toBe(0);

    sink.answer = undefined;
    await (await startCollector(config, { stateDir: first.stateDir })).stop();
    expect(acknowledged.length).toBeGreaterThan(3);
    expect(idsOf(sink.spans())).toEqual(idsOf(acknowledged));
  });
});
