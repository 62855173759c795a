// The program in unusual surroundings: its folders, its environment and its terminal.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { span, traces, unfinishedSpans } from "../support/builders.ts";
import { serve, spanward } from "../support/cli.ts";
import { runCommand } from "../support/command.ts";
import { httpTo, relayConfig } from "../support/configs.ts";
import { tempDir, tempFile } from "../support/files.ts";
import { down, sinkForTest } from "../support/sink.ts";

const preloading = (code) => ({ NODE_OPTIONS: `--require "${tempFile("preload.cjs", code)}"` });

describe("the default state folder", () => {
  // Equal hashes mean one key, and so one folder.
  const hashWith = (env) => spanward(["hash", "x"], { stateDir: "", env });

  test.each([
    ["is new", false],
    ["was made under it by an earlier release", true],
  ])("is the same with and without XDG_STATE_HOME, when it %s", async (_name, exists) => {
    const [HOME, XDG_STATE_HOME] = [tempDir(), tempDir()];
    const earlier = exists && (await runCommand(["hash", "x"], { stateDir: join(XDG_STATE_HOME, "spanward") }));
    const inShell = await hashWith({ HOME, XDG_STATE_HOME });

    expect(inShell).toMatchObject(earlier || { code: 0, stderr: "" });
    expect(await hashWith({ HOME })).toEqual(inShell);
  });

  test("is made anew when the one under XDG_STATE_HOME has been deleted", async () => {
    const [HOME, XDG_STATE_HOME] = [tempDir(), tempDir()];
    mkdirSync(`${XDG_STATE_HOME}/spanward`);
    await hashWith({ HOME, XDG_STATE_HOME });
    rmSync(`${XDG_STATE_HOME}/spanward`, { recursive: true });
    const inGate = await hashWith({ HOME });

    expect(inGate).toMatchObject({ code: 0, stderr: "" });
    expect(await hashWith({ HOME, XDG_STATE_HOME })).toEqual(inGate);
  });

  test("draws a warning where an earlier release made two", async () => {
    const [HOME, XDG_STATE_HOME] = [tempDir(), tempDir()];
    for (const parent of [`${HOME}/.local/state`, XDG_STATE_HOME]) mkdirSync(`${parent}/spanward`, { recursive: true });

    expect((await hashWith({ HOME, XDG_STATE_HOME })).stderr).toContain(`this command uses ${XDG_STATE_HOME}`);
  });

  test.each([
    ["an empty HOME", () => ({ HOME: "" })],
    ["an unknown user", () => preloading(`require("os").homedir = () => { throw new Error("ENOENT"); };`)],
  ])("is asked for with %s", async (_name, env) => {
    expect(await hashWith(env())).toMatchObject({ code: 1, stderr: expect.stringMatching(/^there is no home.*\n$/) });
  });
});

test("with the state folder deleted, shutdown says that undelivered data is lost", async () => {
  const server = await serve(relayConfig({ otlp_http: httpTo(await sinkForTest({ answer: down })) }));
  await server.post(traces(span()));
  rmSync(server.stateDir, { recursive: true });

  expect(await server.stop()).toBe(1);
  expect(server.stderr).toContain("undelivered data is lost");
  expect(server.stderr).not.toContain("stays on disk");
});

test("a reader of the output that stops holds up neither delivery nor SIGTERM", async () => {
  // Node cannot open a terminal, so this makes the pipe block as one does.
  const env = preloading("process.stdout._handle.setBlocking(true);");
  const sink = await sinkForTest();
  const config = relayConfig({ debug: { verbosity: "normal" }, otlp_http: httpTo(sink) });
  const server = await serve({ ...config, service: { ...config.service, shutdown_timeout: "1h" } }, { env });
  server.child.stdout.pause();
  for (let round = 0; round < 3; round++) await server.post(traces(unfinishedSpans(2000, { name: "x".repeat(150) })));
  await sink.waitFor(6000);
  server.child.once("exit", () => server.child.stdout.resume());

  expect(await server.stop()).toBe(0);
  expect(server.stdout.split("\n").length).toBeLessThan(6000);
});

test("a mistyped command does not start a collector", async () => {
  expect(await spanward(["explian"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("unknown command 'explian'"),
  });
});
