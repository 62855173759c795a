// Runs the `console` blocks of each page in order, and holds what they print to what the page shows.
// `$ ` starts a command, `…` stands for any text, and `^C` stops the spanward that is serving.
// A block that opens with no command is more output from that spanward.
import { exec } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { expect, test } from "@jest/globals";
import { parse } from "yaml";
import { packageFile } from "../../src/base/util/package.ts";
import { start } from "../support/cli.ts";
import { ANY_PORTS } from "../support/configs.ts";
import { eventually } from "../support/eventually.ts";
import { configFile, tempDir } from "../support/files.ts";
import { blocksOf, PAGES } from "./pages.ts";

const SERVES = /^spanward(?: --|$)/;
const SHOWS_FAILURE = /^FAIL |: unsupported /;

function stepsOf(page) {
  return blocksOf(page, "console").flatMap((block) =>
    block.split(/^(?=\$ |\^C$)/m).map((step) => {
      const [, command, shown] = /^(?:(?:\$ |(?=\^C))(.*)\n)?([^]*)/.exec(step);
      return { command, shown };
    }),
  );
}

/** Masks what differs from one run to the next. */
const masked = (text) =>
  text
    .replaceAll(/\b[\da-f]{32}\b/g, "<trace>")
    .replaceAll(/^\d\d:\d\d:\d\d/gm, "<time>")
    .replaceAll(/(?:localhost|127\.0\.0\.1):\d+/g, "<address>");

const patternOf = (shown) =>
  masked(shown)
    .replaceAll(/[$()*+.?[\\\]^{|}]/g, "\\$&")
    .replaceAll(/^…\n/gm, "(?:.*\\n)*")
    .replaceAll("…", ".*");

/** A folder like a clone, with `spanward` on the PATH. */
function newClone() {
  const cwd = tempDir();
  for (const name of ["examples", "pipelines", "test", "config.example.yaml"]) {
    symlinkSync(packageFile(name), join(cwd, name));
  }
  const bin = join(cwd, "bin");
  mkdirSync(bin);
  const script = `#!/bin/sh\nexec node "${packageFile("dist/src/cli/main.js")}" "$@"\n`;
  writeFileSync(join(bin, "spanward"), script, { mode: 0o755 });
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
  return { cwd, env: { PATH, PWD: cwd, HOME: tempDir() } };
}

/** Serves as the command would at a terminal, but on free ports and with a shorter wait for late spans. */
async function serve(command, { cwd, env }) {
  const options = { config: { type: "string" }, "state-dir": { type: "string" } } as const;
  const { config: file, ...flags } = parseArgs({ args: command.split(" ").slice(1), options }).values;
  const config = file ? parse(readFileSync(resolve(cwd, file), "utf8")) : {};
  config.receivers = { otlp: ANY_PORTS };
  if (!config.service) {
    config.extensions = { dashboard: { endpoint: "127.0.0.1:0" } };
    config.processors = { group_by_trace: { settle: "200ms" } };
  }
  config.service = { ...config.service, telemetry: { logs: { encoding: "console" } } };
  const args = Object.entries({ ...flags, config: configFile(config) }).map(([name, value]) => `--${name}=${value}`);
  const server = start(args, { cwd, env });
  await eventually(() => / ready .*\n/.test(server.stderr) || server.child.exitCode !== null);
  expect(server.stderr).toContain(" ready ");
  return Object.assign(server, { url: `http://${/otlp\.http=(\S+)/.exec(server.stderr)[1]}` });
}

/** A command that fails says why on standard error, so that is then part of what it printed. */
function run(command, { cwd, env }, url): Promise<{ failed: boolean; printed: string }> {
  const options = { cwd, env: url ? { ...env, OTEL_EXPORTER_OTLP_ENDPOINT: url } : env };
  return new Promise((done) =>
    exec(command.replace("http://localhost:4318", url), options, (error, stdout, stderr) =>
      done({ failed: error !== null, printed: error ? stdout + stderr : stdout }),
    ),
  );
}

const expectOutput = (printed, shown) => expect(masked(printed)).toMatch(new RegExp(`^${patternOf(shown)}$`));

test.each(PAGES.filter((page) => stepsOf(page).length > 0))(
  "the commands of %s print what it shows",
  async (page) => {
    const clone = newClone();
    let server;
    for (const { command, shown } of stepsOf(page)) {
      if (command === undefined) {
        const line = new RegExp(`^${patternOf(shown)}`, "m");
        await eventually(() => line.test(masked(server.stdout))).catch(() => {});
        expect(masked(server.stdout)).toMatch(line);
      } else if (command === "^C") {
        server.child.kill("SIGINT");
        expect(await server.exited).toBe(0);
      } else if (SERVES.test(command)) {
        server = await serve(command, clone);
        expectOutput(server.stderr, shown);
      } else {
        const { failed, printed } = await run(command, clone, server?.url);
        expectOutput(printed, shown);
        expect({ command, failed }).toEqual({ command, failed: SHOWS_FAILURE.test(shown) });
      }
    }
    server?.child.kill();
    await server?.exited;
  },
  180_000,
);
