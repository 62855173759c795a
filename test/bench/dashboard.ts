// Stores 100,000 runs, judged by the default chain, and times each page's API over HTTP.
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { encodeProto } from "../../dist/src/base/otlp/codec.js";
import { dashboardExtension } from "../../dist/src/dashboard/index.js";
import { toolSpan, traces } from "../support/builders.ts";
import { eightCalls } from "../support/eight-calls.ts";
import { HEALTH_EVENTS, runOf } from "../support/incidents.ts";
import { runPipeline, TEST_KEY } from "../support/pipeline.ts";

const RUNS = Number(process.argv[2] ?? 100_000);
/** About the 256 KiB in which the runtime feeds a local exporter. */
const BATCH = 50;
const SAMPLES = 15;
const LIMIT_MS = 200;
const SPREAD_MS = 6 * 864e5;

const judge = (spans) => runPipeline({ ...HEALTH_EVENTS, batches: [traces(spans)] });
const clean = runOf([
  ["read_a", "returns"],
  ["read_b", "returns"],
  ["write_a", "verified"],
]);
const [root] = runOf([]);
const claim = (tool, claim_status) =>
  toolSpan(tool, { parent: root, args: {}, result: { member_id: "M-1", claim_status } });
const kinds = await Promise.all(
  [clean, eightCalls(), [root, claim("read_claim", "approved"), claim("read_bill", "denied")]].map(judge),
);
/** Of ten runs, eight are clear, one fails seven times and one is for review. */
const kindOf = (index) => kinds[Math.max(0, (index % 10) - 7)];

function copyOf(index) {
  const { spans, logs } = kindOf(index);
  const traceId = randomBytes(16).toString("hex");
  const shift =
    BigInt(Math.round(Date.now() - SPREAD_MS * (1 - index / RUNS))) * 1_000_000n - spans[0].startTimeUnixNano;
  const copies = spans.map((span) => ({
    ...span,
    traceId,
    startTimeUnixNano: span.startTimeUnixNano + shift,
    endTimeUnixNano: span.endTimeUnixNano + shift,
  }));
  copies[0].attributes = new Map(copies[0].attributes).set("eval.case_id", `case-${index}`);
  const events = logs.map((log) => {
    const attributes = new Map(log.attributes).set("gen_ai.agent.name", `agent-${Math.floor(index / 10) % 100}`);
    return { ...log, traceId, attributes, timeUnixNano: log.timeUnixNano + shift };
  });
  return { spans: copies, logs: events };
}

const stateDir = mkdtempSync(join(tmpdir(), "spanward-bench-"));
const dashboard = dashboardExtension.create(dashboardExtension.config.parse({ endpoint: "127.0.0.1:0" }), {
  id: "dashboard",
  logger: { debug() {}, info() {}, warn: console.error, error: console.error },
  clock: Date.now,
  key: TEST_KEY,
  keys: [TEST_KEY],
  stateDir,
  typesInUse: new Set(),
  status: () => ({ receivers: {}, destinations: [] }),
});
const cpuMs = (since) => Object.values(process.cpuUsage(since)).reduce((a, b) => a + b) / 1000;

async function get(path) {
  const response = await fetch(`http://${dashboard.addresses().http}/api/${path}`);
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response.json();
}

try {
  await dashboard.start();
  let [storingMs, spanCount] = [0, 0];
  for (let first = 0; first < RUNS; first += BATCH) {
    const runs = Array.from({ length: Math.min(BATCH, RUNS - first) }, (_, index) => copyOf(first + index));
    const items = runs.flatMap(({ spans }) => spans);
    const batches = [traces(items), { signal: "logs", items: runs.flatMap(({ logs }) => logs) }];
    const bodies = batches.map((batch) => encodeProto(batch));
    const before = process.cpuUsage();
    for (const [index, batch] of batches.entries()) await dashboard.store(batch, bodies[index]);
    storingMs += cpuMs(before);
    spanCount += items.length;
  }
  const { traces: stored, storedBytes, openIncidents } = await get("status");
  if (stored !== RUNS) throw new Error(`only ${stored} runs were kept`);
  const mib = (bytes) => `${(bytes / 2 ** 20).toFixed(0)} MiB`;
  const fileBytes = statSync(join(stateDir, "dashboard-v1", "data.mdb")).size;
  console.log(`${stored} runs, ${spanCount} spans, ${openIncidents} open incidents`);
  console.log(
    `${mib(fileBytes)} on disk, counted as ${mib(storedBytes)}; ${((1000 * storingMs) / spanCount).toFixed(0)} µs of CPU to store a span`,
  );

  const paths = [
    "status",
    "overview?range=1h",
    "overview?range=7d",
    "overview?range=30d",
    "incidents",
    "review",
    "runs",
    "runs?verdict=review",
    "runs?eval.case_id=case-0",
    "runs?tool=read_a&layer=transport",
    "runs?range=24h&reason=unavailable",
    "runs?trace=0000",
    "overview?range=all",
    "tools",
    `runs/${(await get("runs?verdict=failed")).items[0].traceId}`,
  ];
  const rows = {};
  for (const path of paths) {
    const times = [];
    const before = process.cpuUsage();
    let answer;
    while (times.length < SAMPLES) {
      const startedAt = performance.now();
      answer = await get(path);
      times.push(Math.round(performance.now() - startedAt));
    }
    times.sort((a, b) => a - b);
    const cpu = Math.round(cpuMs(before) / SAMPLES);
    rows[path] = {
      items: answer.items?.length ?? "",
      "CPU ms": cpu,
      "median ms": times[SAMPLES >> 1],
      "slowest ms": times.at(-1),
    };
  }
  console.table(rows);
  const slow = paths.filter((path) => rows[path]["median ms"] > LIMIT_MS);
  console.log(slow.length > 0 ? `Over ${LIMIT_MS} ms: ${slow.join(", ")}` : `Every median is within ${LIMIT_MS} ms.`);
} finally {
  await dashboard.shutdown();
  rmSync(stateDir, { recursive: true });
}
