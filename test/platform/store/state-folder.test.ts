import { mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { idsOf, span, spanIdOf, toolSpan, traces, unfinishedSpans } from "../../support/builders.ts";
import { serve, spanward } from "../../support/cli.ts";
import { startCollector, troubleIn } from "../../support/collector.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { configFile, filesIn, tempDir } from "../../support/files.ts";
import { down, sinkForTest } from "../../support/sink.ts";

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
