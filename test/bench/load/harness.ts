// The processes of a load benchmark, and what Linux says about them.
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as grpc from "@grpc/grpc-js";
import { Pool } from "undici";
import { stringify } from "yaml";
import { packageFile } from "../../../src/base/util/package.ts";
import { registry } from "../../../src/cli/registry/registry.ts";
import { GRPC_METHODS, MEDIA_TYPES } from "../../../src/platform/net/otlp.ts";
import { PLANTED_SECRET, SENT_SPAN_TAG } from "./workloads.ts";
import { afterTest } from "../../support/after-test.ts";

export const MAIN = packageFile("dist/src/cli/main.js");
const TICKS_PER_SECOND = 100;

const cleanUps = [];
process.on("exit", () => cleanUps.reverse().forEach((cleanUp) => cleanUp()));

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "spanward-bench-"));
  afterTest(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
export const median = (values) => quantile(values, 0.5);

/** User and system time of all of a process's threads. */
export function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

/** `VmRSS` is resident now, and `VmHWM` the most that it has been. */
export const memoryMiB = (pid, field) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

export async function startSinkProcess() {
  const child = fork(join(import.meta.dirname, "sink-process.ts"), [String(SENT_SPAN_TAG), PLANTED_SECRET]);
  const [addresses] = await once(child, "message");
  let last = Promise.resolve();
  const ask = (message) => (last = last.then(async () => (child.send(message), (await once(child, "message"))[0])));
  return { ...addresses, counts: () => ask({}), setDown: (down) => ask({ down }), stop: () => child.disconnect() };
}

/** One traces pipeline. Compression is off, so that the figures are not mostly zlib's. */
export function pipelineConfig({ transport, listen, sinks, processors = {}, exporter = {}, service = {}, ...rest }) {
  const exporters = sinks.map((sink, index) =>
    transport === "grpc"
      ? [
          `otlp_grpc/${index}`,
          { endpoint: sink.grpcEndpoint, tls: { insecure: true }, compression: "none", ...exporter },
        ]
      : [`otlp_http/${index}`, { endpoint: sink.url, compression: "none", ...exporter }],
  );
  const traces = { receivers: ["otlp"], processors: Object.keys(processors), exporters: exporters.map(([id]) => id) };
  return {
    receivers: { otlp: { protocols: { [transport]: { endpoint: listen } } } },
    processors,
    exporters: Object.fromEntries(exporters),
    service: { telemetry: { metrics: { level: "none" } }, pipelines: { traces }, ...service },
    ...rest,
  };
}

export const defaultChain = (holding = {}) => ({
  ...Object.fromEntries(registry.defaultChain.map(({ type }) => [type, {}])),
  group_by_trace: holding,
});

/** Resolves when it is ready. SPANWARD_BENCH_NODE_ARGS passes flags such as --cpu-prof to its Node. */
export async function startSpanward(config, stateDir = scratchFolder(), env = {}, main = MAIN) {
  const file = join(stateDir, "config.yaml");
  // The default pipelines get their destinations from flags.
  const { exporters, ...withoutExporters } = config;
  const isDefault = !config.service.pipelines;
  const exports = isDefault ? Object.values(exporters).flatMap(({ endpoint }) => ["--export", endpoint]) : [];
  writeFileSync(file, stringify(isDefault ? withoutExporters : config, { aliasDuplicateObjects: false }));
  const flags = process.env.SPANWARD_BENCH_NODE_ARGS?.split(" ") ?? [];
  const child = spawn(
    process.execPath,
    [...flags, main, "run", "--config", file, "--state-dir", stateDir, ...exports],
    {
      env,
    },
  );
  afterTest(() => child.kill("SIGKILL"));
  const closed = once(child, "close");
  child.stdout.resume();
  let output = "";
  await new Promise((resolve, reject) => {
    child.stderr.setEncoding("utf8").on("data", (text) => (output += text).includes('"ready"') && resolve());
    closed.then(() => reject(new Error(`spanward did not start: ${output}`)));
  });
  return { pid: child.pid, stateDir, output: () => output, stop: (signal = "SIGTERM") => (child.kill(signal), closed) };
}

/** `send` resolves with whether the request was acknowledged. */
export function connect(transport, address, encoding = "proto") {
  if (transport === "grpc") {
    const client = new grpc.Client(address, grpc.credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
    const asIs = (bytes) => bytes;
    return {
      send: (body) =>
        new Promise((resolve) =>
          client.makeUnaryRequest(GRPC_METHODS.traces, asIs, asIs, body, (error) => resolve(!error)),
        ),
      close: () => client.close(),
    };
  }
  const pool = new Pool(`http://${address}`);
  const headers = { "content-type": MEDIA_TYPES[encoding] };
  return {
    send: (body) =>
      pool.request({ method: "POST", path: "/v1/traces", headers, body }).then(
        async (reply) => (await reply.body.dump(), reply.statusCode === 200),
        () => false,
      ),
    close: () => pool.destroy(),
  };
}

const RETRY_MS = 100;
const MAX_TRIES = 1200;

/** Sends the numbered requests, retrying each until it is acknowledged. Its latency includes the retries. */
export async function sendAll(client, workload, { first, count, inFlight = 4, pace = () => undefined }) {
  const result = { spans: 0, retries: 0, latenciesMs: [] };
  let next = first;
  async function sender() {
    while (next < first + count) {
      const number = next++;
      await pace(number);
      const { body, spans } = workload.request(number);
      const startedAt = performance.now();
      for (let tries = 1; !(await client.send(body)); tries++) {
        if (tries === MAX_TRIES) throw new Error("a request was never acknowledged");
        result.retries++;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
      result.latenciesMs.push(performance.now() - startedAt);
      result.spans += spans;
    }
  }
  await Promise.all(Array.from({ length: inFlight }, sender));
  return result;
}
