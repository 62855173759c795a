import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { HEADER_BYTES, MAGIC, recordLength } from "../../../src/platform/store/sealed-record.ts";
import { span, spanIdOf, toolSpan, traces } from "../../support/builders.ts";
import { configFile, serve, spanward } from "../../support/cli.ts";
import {
  contentOf,
  filesIn,
  httpTo,
  idsOf,
  queueCommand,
  relayConfig,
  sinkForTest,
  unfinishedSpans,
} from "../../support/collector.ts";
import { tempDir } from "../../support/pipeline.ts";
import { eventually } from "../../support/sink.ts";

const HOLDING = { processors: { group_by_trace: {} } };
const down = () => ({ status: 503 });
const dataFile = ({ stateDir }) => filesIn(stateDir).find((file) => /v1.data-\d+\.mdb$/.test(file));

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
    const sink = await sinkForTest(down);
    const config = relayConfig({ otlp_http: httpTo(sink) }, HOLDING);
    const first = await serve(config);
    const sent = unfinishedSpans(1000, { name: "private words" });
    await first.post(traces(sent));
    await first.stop(signal);
    expect(contentOf(first.stateDir)).not.toContain("private words");

    sink.answer = undefined;
    await (await serve(config, { stateDir: first.stateDir })).stop();
    expect(idsOf(sink.spans())).toEqual(idsOf(sent));
    expect(await queueCommand(first, "status")).toMatchObject({
      pipelines: [{ accepted: 1000, held: 0, routed: 1000 }],
      destinations: [{ queued: 1000, delivered: 1000, waiting: 0 }],
    });
    expect(statSync(dataFile(first)).size).toBeLessThan(2 ** 18);
  });

  test("are reported as lost when storage is memory and the destination stays down", async () => {
    const service = { storage: "memory", shutdown_timeout: "300ms" };
    const server = await serve(relayConfig({ otlp_http: httpTo(await sinkForTest(down)) }, { ...HOLDING, service }));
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
  const first = await serve(withWait("100ms"));
  await first.post(traces(approved));
  await sink.waitFor(1);
  await first.stop("SIGKILL");
  const second = await serve(withWait("1h"), { stateDir: first.stateDir });
  await second.post(traces(denied));
  await second.stop("SIGKILL");
  await (await serve(withWait("1h"), { stateDir: first.stateDir })).stop();

  expect(Object.fromEntries(sink.spans().at(-1).attributes)).toMatchObject({
    "spanward.calibration.tier": "review",
    "spanward.calibration.conflict_span_id": approved.spanId,
  });
});

test("spans that were held before a stage moved ahead of group_by_trace still pass through it", async () => {
  const sink = await sinkForTest();
  const withChain = (processors) => relayConfig({ otlp_http: httpTo(sink) }, { processors });
  const first = await serve(withChain({ group_by_trace: {}, redact: {} }));
  await first.post(traces(unfinishedSpans(1, { attributes: { note: "private words" } })));
  await first.stop("SIGKILL");
  await (await serve(withChain({ redact: {}, group_by_trace: {} }), { stateDir: first.stateDir })).stop();

  expect(sink.spans().map(({ attributes }) => attributes.has("note"))).toEqual([false]);
});

test("a backlog larger than what stays mapped is delivered whole", async () => {
  const sink = await sinkForTest(() => ({ status: 503, retryAfterMs: 2000 }));
  const server = await serve(relayConfig({ otlp_http: httpTo(sink, { compression: "none" }) }));
  const sent = unfinishedSpans(30, { attributes: { text: "x".repeat(3_000_000) } });
  for (const one of sent) expect((await server.post(traces(one))).status).toBe(200);
  sink.answer = undefined;

  expect(idsOf(await sink.waitFor(30))).toEqual(idsOf(sent));
  expect([await server.stop(), server.logLines().filter(({ level }) => level === "error")]).toEqual([0, []]);
});

test("spans of 20 MB are held, outlive kill -9 and are delivered", async () => {
  const sink = await sinkForTest();
  const config = relayConfig({ otlp_http: httpTo(sink, { compression: "none", max_request_bytes: "32MiB" }) }, HOLDING);
  const first = await serve(config);
  const sent = unfinishedSpans(4, { attributes: { image: "x".repeat(20_000_000) } });
  for (const one of sent) expect((await first.post(traces(one))).status).toBe(200);
  await first.stop("SIGKILL");
  const second = await serve(config, { stateDir: first.stateDir });
  await second.stop();

  expect(second.logLines().filter(({ level }) => level !== "info")).toEqual([]);
  expect(sink.spans().map(({ attributes }) => attributes.get("image").length)).toEqual(sent.map(() => 20_000_000));
});

describe("a damaged store", () => {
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
    const config = relayConfig({ otlp_http: httpTo(sink) });
    const first = await serve(config);
    await first.post(traces(span({ name: "delivered before the damage" })));
    await eventually(async () => (await queueCommand(first, "status")).destinations[0].delivered === 1);
    sink.answer = down;
    const sent = unfinishedSpans(10, { attributes: { text: "x".repeat(40_000) } });
    for (const one of sent) await first.post(traces(one));
    await first.stop("SIGKILL");
    writeFileSync(dataFile(first), damage(readFileSync(dataFile(first))));

    sink.answer = undefined;
    const second = await serve(config, { stateDir: first.stateDir });
    const fresh = span();
    await second.post(traces(fresh));
    expect(await second.stop()).toBe(0);

    const arrived = idsOf(sink.spans().slice(1));
    expect(idsOf([...sent, fresh])).toEqual(expect.arrayContaining(arrived));
    expect(arrived).toContain(fresh.spanId);
    expect(11 - arrived.length).toBeGreaterThanOrEqual(lost[0]);
    expect(11 - arrived.length).toBeLessThanOrEqual(lost[1]);
    const report = second.logLines().find(({ msg }) => msg.includes("damaged"));
    expect(filesIn(first.stateDir)).toContain(report.setAside);
  });

  test("whose accounts name a key that never was still opens, and shows what waits", async () => {
    const first = await serve(relayConfig({ otlp_http: httpTo(await sinkForTest(down)) }));
    await first.post(traces(unfinishedSpans(3)));
    await first.stop("SIGKILL");
    const file = readFileSync(dataFile(first));
    for (let at = file.indexOf(MAGIC); at !== -1; at = file.indexOf(MAGIC, at + 1)) {
      if (file.indexOf("ledger", at) === at + HEADER_BYTES) file[at + HEADER_BYTES - 3] ^= 1;
    }
    writeFileSync(dataFile(first), file);

    expect((await queueCommand(first, "status")).destinations).toMatchObject([{ queued: 0, waiting: 3 }]);
  });
});

describe("the state folder", () => {
  const plain = relayConfig({ nop: {} });
  const runOn = (stateDir, env = {}, config = plain) => spanward(["--config", configFile(config)], { stateDir, env });
  const oneLine = (text) => ({ code: 1, stdout: "", stderr: expect.stringMatching(new RegExp(`^.*${text}.*\n$`)) });

  test.each(["short", "long ".repeat(30)])(
    "takes one collector at a time, and is private (%.5s path)",
    async (name) => {
      const stateDir = join(tempDir(), name);
      const first = await serve(plain, { stateDir });

      expect(await runOn(stateDir)).toEqual(oneLine("another spanward is running"));
      expect((await first.post(traces(span()))).status).toBe(200);
      expect([stateDir, ...filesIn(stateDir)].filter((path) => statSync(path).mode & 0o077)).toEqual([]);
      await first.stop();
    },
  );

  test("of a newer format is refused", async () => {
    const stateDir = tempDir();
    mkdirSync(join(stateDir, "store-v2"));

    expect(await runOn(stateDir)).toEqual(oneLine("newer spanward"));
  });

  test("opens under a new SPANWARD_KEY while the old key is at hand, and refuses to lose data when it is not", async () => {
    const sink = await sinkForTest(down);
    const config = relayConfig({ otlp_http: httpTo(sink) });
    const stateDir = tempDir();
    const [keyA, keyB] = ["a", "b"].map((letter) => ({ SPANWARD_KEY: letter.repeat(32) }));
    for (const env of [{}, keyA]) {
      const server = await serve(config, { stateDir, env });
      await server.post(traces(span()));
      await server.stop();
    }
    expect(await runOn(stateDir, keyB, config)).toEqual(oneLine("another key"));

    sink.answer = undefined;
    await (await serve(config, { stateDir, env: keyA })).stop();
    expect(sink.spans()).toHaveLength(2);
    expect(await (await serve(config, { stateDir, env: keyB })).stop()).toBe(0);
  });

  test("refuses to lose older data when its key file is deleted after a move to SPANWARD_KEY", async () => {
    const config = relayConfig({ otlp_http: httpTo(await sinkForTest(down)) });
    const [stateDir, moved] = [tempDir(), { SPANWARD_KEY: "a".repeat(32) }];
    for (const env of [{}, moved]) {
      const server = await serve(config, { stateDir, env });
      for (const one of unfinishedSpans(2)) await server.post(traces(one));
      await server.stop();
    }
    rmSync(join(stateDir, "key"));

    expect(await runOn(stateDir, moved, config)).toEqual(oneLine("another key"));
  });

  test("that can take no more refuses senders, and loses nothing that was acknowledged", async () => {
    const sink = await sinkForTest(down);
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
    await (await serve(config, { stateDir: first.stateDir })).stop();
    expect(acknowledged.length).toBeGreaterThan(3);
    expect(idsOf(sink.spans())).toEqual(idsOf(acknowledged));
  });
});
