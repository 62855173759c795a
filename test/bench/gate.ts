// What the gate adds to a call on stdio, and its memory over many calls. npm run bench -- gate [CALLS]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { packageFile } from "../../dist/src/base/util/package.js";

const CALLS = Number(process.argv[2] ?? 100_000);
const [WARM_UP, TIMED, ROUND, CALLS_PER_RUN] = [1500, 2000, 100, 20];
const SERVER = [packageFile("test/support/gate/plain-server.js")];
const COLLECTOR = `require("http").createServer((request, response) => request.resume().on("end", () => response.end()))
  .listen(0, "127.0.0.1", function () { console.log(this.address().port); })`;
const CONFIG = `
tools:
  mirror: { read_only: true, entity: [claim_id], fields: [claim_id, claim_status], timestamp: as_of, horizon: 30d }
gate:
  deny: ["drop_*"]
  refuse_when: contract.outbound && arguments.amount > 100
`;

const as_of = new Date().toISOString();
const claim = (id, words) => ({
  claim_id: `C-${id}`,
  member_id: `M-${id}`,
  claim_status: "approved",
  billed_amount: 412.5,
  as_of,
  notes: "The member called about this claim. ".repeat(words),
});
/** The server returns the arguments, so the last two are about 4 KB in both directions. */
const PAYLOADS = {
  "a short record": (n) => claim(n, 1),
  "one record": (n) => claim(n, 110),
  "ten records": (n) => ({ claims: Array.from({ length: 10 }, (_, index) => claim(n * 10 + index, 8)) }),
};

function connect(args, env = {}) {
  const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"], env });
  const waiting = [];
  createInterface({ input: child.stdout }).on("line", (line) => waiting.shift()(line));
  let n = 0;
  async function call(payload) {
    const traceparent = `00-${String(1 + Math.floor(++n / CALLS_PER_RUN)).padStart(32, "0")}-${"1".repeat(16)}-01`;
    const params = { name: "mirror", arguments: payload(n), _meta: { traceparent } };
    const line = `${JSON.stringify({ jsonrpc: "2.0", id: n, method: "tools/call", params })}\n`;
    const startMs = performance.now();
    const answer = await new Promise((resolve) => (waiting.push(resolve), child.stdin.write(line)));
    const ms = performance.now() - startMs;
    if (!answer.includes("claim_status") || answer.includes("isError"))
      throw new Error(`the call did not go through: ${answer}`);
    return ms;
  }
  return {
    pid: child.pid,
    async time(calls, payload, times = []) {
      for (let made = 0; made < calls; made++) times.push(await call(payload));
    },
    close: () => (child.stdin.end(), once(child, "exit")),
  };
}

const quantile = (times, share) => times.toSorted((a, b) => a - b)[Math.floor(times.length * share)];
const quietest = (times) =>
  Math.min(...Array.from({ length: TIMED / ROUND }, (_, n) => quantile(times.slice(n * ROUND, (n + 1) * ROUND), 0.5)));
const proc = (pid, file) => (existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/${file}`, "utf8") : "");
const cpuMs = (pid) => Number(proc(pid, "schedstat").split(" ")[0] || NaN) / 1e6;
const mebibytes = (pid, name) => (RegExp(`${name}:\\s+(\\d+)`).exec(proc(pid, "status"))?.[1] / 1024).toFixed(0);

const folder = mkdtempSync(join(tmpdir(), "spanward-bench-"));
writeFileSync(join(folder, "config.yaml"), CONFIG);
const collector = spawn(process.execPath, ["-e", COLLECTOR]);
const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${Number(await once(collector.stdout, "data"))}` };
const gateArgs = ["gate", "--config", join(folder, "config.yaml"), "--state-dir", folder, "--", process.execPath];
const [direct, gated] = [connect(SERVER), connect([packageFile("dist/src/cli/main.js"), ...gateArgs, ...SERVER], env)];
try {
  for (const [name, payload] of Object.entries(PAYLOADS)) {
    const [without, through] = [[], []];
    for (const link of [direct, gated]) await link.time(WARM_UP, payload);
    const cpuBefore = cpuMs(gated.pid);
    // In turns, so that both meet the same load on the machine.
    while (through.length < TIMED) {
      await direct.time(ROUND, payload, without);
      await gated.time(ROUND, payload, through);
    }
    const added = (share) => {
      const [before, after] = [quantile(without, share), quantile(through, share)];
      return `+${(after - before).toFixed(2)} ms (${before.toFixed(2)} to ${after.toFixed(2)})`;
    };
    const cpu = ((cpuMs(gated.pid) - cpuBefore) / TIMED).toFixed(2);
    console.log(`${name}: median ${added(0.5)}, p99 ${added(0.99)}; ${cpu} ms of the gate's main thread per call`);
    console.log(
      `  in the quietest round of ${ROUND}: median +${(quietest(through) - quietest(without)).toFixed(2)} ms`,
    );
  }
  console.log(`load average: ${loadavg()[0].toFixed(1)}`);
  for (let made = 0; made < CALLS;) {
    await Promise.all(Array.from({ length: 20 }, () => gated.time(CALLS / 100, PAYLOADS["one record"])));
    made += CALLS / 5;
    const [own, mapped] = ["RssAnon", "RssFile"].map((name) => mebibytes(gated.pid, name));
    console.log(`after ${made} more calls: ${own} MiB of its own, ${mapped} MiB of mapped files`);
  }
} finally {
  await Promise.all([direct.close(), gated.close()]);
  collector.kill();
  rmSync(folder, { recursive: true });
}
