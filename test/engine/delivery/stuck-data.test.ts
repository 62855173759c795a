import { rmSync } from "node:fs";
import { beforeAll, describe, expect, test } from "@jest/globals";
import { packageFile } from "../../../src/base/util/package.ts";
import { span, spanIdOf, traceIdOf, traces, unfinishedSpans } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { startCollector } from "../../support/collector.ts";
import { queueCommand, runCommand } from "../../support/command.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { copyOf, tempFile } from "../../support/files.ts";
import { sinkForTest } from "../../support/sink.ts";

const queue = async ({ stateDir }, ...args) => (await runCommand(["queue", ...args], { stateDir })).stdout;

const holding = () => relayConfig({ nop: {} }, { processors: { group_by_trace: {} } });

let killed;
beforeAll(async () => {
  killed = await serve(holding());
  await killed.post(traces(unfinishedSpans(3)));
  await killed.stop("SIGKILL");
});

/** A copy of the folder of a collector that was killed while it held three spans. */
const killedWhileHolding = () => ({ stateDir: copyOf(killed.stateDir) });

describe("held spans", () => {
  test("of a pipeline that was renamed are listed and purged, and the new pipeline keeps its own", async () => {
    const config = holding();
    config.service.pipelines = { "traces/new": config.service.pipelines.traces };
    const server = await serve(config, killedWhileHolding());
    await server.post(traces(unfinishedSpans(2)));

    expect(server.stderr).toContain(`spanward queue purge --pipeline (add --state-dir ${server.stateDir})`);
    expect(await queue(server, "status")).toContain("traces: 3 held, for a group_by_trace that is not in the config");
    expect((await queueCommand(server, "purge")).affected).toBe(0);
    expect(await queueCommand(server, "purge", "--pipeline", "traces")).toMatchObject({
      affected: 3,
      held: [{ pipeline: "traces/new", spans: 2, isStranded: false }],
      pipelines: [{ accepted: 5, held: 2, dropped: { purged: 3 } }],
    });
    await server.stop();
  });

  test("are listed and purged with no collector running, and a wrong id is named", async () => {
    const stopped = killedWhileHolding();

    expect(await queue(stopped, "status")).toContain("traces: 3 held\n");
    expect(await runCommand(["queue", "purge", "--pipeline", "trace"], stopped)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Did you mean "traces"?'),
    });
    expect(await queue(stopped, "purge", "--pipeline", "traces")).toBe("Dropped 3 items.\n");
    expect((await queueCommand(stopped, "status")).pipelines).toMatchObject([{ held: 0, dropped: { purged: 3 } }]);
  });

  test("of a trace that always fails are named and purged, and an open trace stays", async () => {
    const module = tempFile(
      "careless.mjs",
      `import { defineProcessor, z } from ${JSON.stringify(packageFile("dist/src/index.js"))};
      const trace = ({ spans, memory }) => void memory.slot("careless", () => ({ count: spans[0].name === "poison" ? 1n : 1 }));
      export default defineProcessor({ type: "careless", description: "", config: z.object({}), create: () => ({ trace }) });`,
    );
    const sink = await sinkForTest();
    const processors = { group_by_trace: { settle: "10ms" }, careless: { module } };
    const server = await serve(relayConfig({ otlp_http: httpTo(sink) }, { processors }));
    const open = span({ traceId: traceIdOf(2), parentSpanId: spanIdOf(1) });
    await server.post(traces(span({ traceId: traceIdOf(1), name: "poison" }), open));
    await eventually(() => server.stderr.includes("failed on a trace"));

    expect(await queue(server, "status")).toContain(`traces: the pipeline fails on trace ${traceIdOf(1)}`);
    expect(await queueCommand(server, "purge", "--pipeline", "traces")).toMatchObject({
      affected: 1,
      held: [{ spans: 1, failing: [] }],
    });
    expect(await server.stop()).toBe(0);
    expect(sink.spans()).toEqual([open]);
    expect((await queueCommand(server, "status")).pipelines).toMatchObject([
      { accepted: 2, held: 0, routed: 1, dropped: { purged: 1 } },
    ]);
  });
});

describe("storage: memory", () => {
  const inMemory = relayConfig({ nop: {} }, { service: { storage: "memory" } });

  test("says what an earlier run left on disk, keeps it, and is silent once it is delivered", async () => {
    const { stateDir } = killedWhileHolding();
    const server = await serve(inMemory, { stateDir });
    const said = [server.stderr, await queue(server, "status")];
    await server.stop();
    for (const text of said) expect(text).toContain("left 3 undelivered items on disk");

    expect(await (await startCollector(holding(), { stateDir })).stop()).toMatchObject([{ delivered: 3 }]);
    const again = await serve(inMemory, { stateDir });
    await again.stop();
    expect(again.stderr).not.toContain("on disk");
  });

  test("starts although that data is under another key", async () => {
    const { stateDir } = killedWhileHolding();
    rmSync(`${stateDir}/key`);
    const server = await serve(inMemory, { stateDir });

    expect(await server.stop()).toBe(0);
    expect(server.stderr).toContain("encrypted with another key");
  });
});
