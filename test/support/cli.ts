// The built program as a real process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll } from "@jest/globals";
import { encodeJson, encodeProto } from "../../src/base/otlp/codec.ts";
import { packageFile } from "../../src/base/util/package.ts";
import { configFile, tempDir } from "./files.ts";

export const MAIN = packageFile("dist/src/cli/main.js");
const running = new Set();

afterAll(() => {
  for (const child of running) child.kill("SIGKILL");
});

/** `wrapper` is a command that runs the rest of its arguments. */
export function start(
  args,
  { env = {}, cwd = undefined, stateDir = tempDir(), wrapper = [], node = process.execPath } = {},
) {
  const [command, ...rest] = [...wrapper, node, MAIN, ...args];
  const child = spawn(command, rest, { cwd, env: { PATH: process.env.PATH, SPANWARD_STATE_DIR: stateDir, ...env } });
  running.add(child);
  const started = { child, stateDir, stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (started.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (started.stderr += text));
  child.stdin.on("error", () => {});
  started.exited = once(child, "close").then(([code]) => (running.delete(child), code));
  return started;
}

/** Runs a command to its end. */
export async function spanward(args, { input = "", ...options } = {}) {
  const started = start(args, options);
  started.child.stdin.end(input);
  const code = await started.exited;
  return { code, stdout: started.stdout, stderr: started.stderr };
}

/** Starts `spanward run` on a config (YAML or an object), and resolves when it is ready. */
export async function serve(config, { args = [], ...options } = {}) {
  const server = start(["run", "--config", configFile(config), ...args], options);
  const logLines = () =>
    server.stderr
      .split("\n")
      .slice(0, -1)
      .filter((line) => line.startsWith("{"))
      .map((line) => JSON.parse(line));
  const ready = await new Promise((resolve, reject) => {
    server.child.stderr.on("data", function check() {
      const line = logLines().find(({ msg }) => msg === "ready");
      if (line) resolve((server.child.stderr.off("data", check), line));
    });
    server.exited.then((code) => reject(new Error(`spanward exited with ${code}: ${server.stderr}`)));
  });
  const url = `http://${ready["otlp.http"]}`;
  return Object.assign(server, {
    /** The `ready` log line, with every address under `<component id>.<transport>`. */
    ready,
    url,
    grpcEndpoint: ready["otlp.grpc"],
    logLines,
    post: (batch, encoding = "proto") =>
      fetch(`${url}/v1/${batch.signal}`, {
        method: "POST",
        headers: { "content-type": encoding === "json" ? "application/json" : "application/x-protobuf" },
        body: encoding === "json" ? encodeJson(batch) : encodeProto(batch),
      }),
    /** Resolves with the exit code. */
    stop: (signal = "SIGTERM") => (server.child.kill(signal), server.exited),
  });
}
