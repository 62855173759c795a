// Agent spans at twice the rate that the default chain sustains: npm run bench -- soak [minutes]
import { setTimeout as sleep } from "node:timers/promises";
import { diskUsage } from "../../src/platform/store/disk-usage.ts";
import { freeAddresses } from "../interop/peers/process.ts";
import { eventually } from "../support/eventually.ts";
import * as harness from "./load/harness.ts";
import { WORKLOADS } from "./load/workloads.ts";

const minutes = Number(process.argv[2] ?? 45);
const LIMIT_MIB = 512 * 1.3;
const CALIBRATION_REQUESTS = 30;
const MAX_IN_FLIGHT = 256;
const MAX_DISK_LEFT_MIB = 32;

const workload = WORKLOADS.agent();
const [sink, [listen, health]] = await Promise.all([harness.startSinkProcess(), freeAddresses(2)]);
const start = (holding, stateDir) =>
  harness.startSpanward(
    harness.pipelineConfig({
      transport: "http",
      listen,
      sinks: [sink],
      processors: harness.defaultChain(holding),
      extensions: { health_check: { endpoint: health } },
      service: { extensions: ["health_check"] },
    }),
    stateDir,
  );
const target = await start({});
const diskMiB = () => Object.values(diskUsage(target.stateDir).folders).reduce((a, b) => a + b) / 2 ** 20;
const GAUGES = {
  "resident MiB": () => harness.memoryMiB(target.pid, "VmRSS"),
  "of that, mapped files": () => harness.memoryMiB(target.pid, "RssFile"),
  "disk MiB": diskMiB,
};
const client = harness.connect("http", listen);
const arrived = (spans) =>
  eventually(async () => (await sink.counts()).unique === spans, "every acknowledged span", 300_000);

// The chain runs on one thread, so what a second of CPU handles is the most that it sustains.
let acknowledged = 0;
let offeredRate = 0;
// The first round only warms the process up.
for (const first of [0, CALIBRATION_REQUESTS]) {
  const cpuBefore = harness.cpuSeconds(target.pid);
  const { spans } = await harness.sendAll(client, workload, { first, count: CALIBRATION_REQUESTS });
  await arrived((acknowledged += spans));
  offeredRate = (2 * spans) / (harness.cpuSeconds(target.pid) - cpuBefore);
}
const before = acknowledged;

const startedAt = performance.now();
const elapsedSeconds = () => (performance.now() - startedAt) / 1000;
const peaks = Object.entries(GAUGES).map(([name, read]) => ({ name, read, byMinute: [] }));
const probes = { failed: 0, latenciesMs: [] };
async function watch() {
  while (elapsedSeconds() < minutes * 60) {
    const minute = Math.floor(elapsedSeconds() / 60);
    for (const { read, byMinute } of peaks) byMinute[minute] = Math.max(byMinute[minute] ?? 0, read());
    const askedAt = performance.now();
    const reply = await fetch(`http://${health}/`, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
    if (!reply?.ok) probes.failed++;
    await reply?.arrayBuffer();
    probes.latenciesMs.push(performance.now() - askedAt);
    await sleep(250);
  }
}

// Requests go out by the clock, whatever the answers are, and a refused one is not sent again.
const watching = watch();
const inFlight = new Set();
let offered = 0;
for (let number = 2 * CALIBRATION_REQUESTS; elapsedSeconds() < minutes * 60; number++) {
  await sleep(Math.max(0, (offered / offeredRate - elapsedSeconds()) * 1000));
  if (inFlight.size >= MAX_IN_FLIGHT) await Promise.race(inFlight);
  const { body, spans } = workload.request(number);
  offered += spans;
  const sent = client.send(body).then((isTaken) => {
    if (isTaken) acknowledged += spans;
    inFlight.delete(sent);
  });
  inFlight.add(sent);
}
await Promise.all([watching, ...inFlight]);
await arrived(acknowledged);
const peakMiB = harness.memoryMiB(target.pid, "VmHWM");
await Promise.all([client.close(), target.stop()]);

// What is left on disk is trace memory, which lasts for an hour. A shorter `remember` stands for that wait.
const rememberedMiB = diskMiB();
const idle = await start({ remember: "1s" }, target.stateDir);
await eventually(() => diskMiB() < MAX_DISK_LEFT_MIB, "the disk to be given back", 300_000);
const leftMiB = diskMiB();
await idle.stop();
sink.stop();

const perSecond = (spans) => Math.round(spans / minutes / 60);
console.log(
  `offered ${perSecond(offered)} spans/s for ${minutes} min; took ${perSecond(acknowledged - before)}/s, and all of those arrived`,
);
for (const { name, byMinute } of peaks) console.log(`${name}, by minute: ${byMinute.map(Math.round).join(" ")}`);
console.log(`resident MiB at the peak: ${Math.round(peakMiB)}, of a limit of ${Math.round(LIMIT_MIB)}`);
console.log(
  `disk MiB afterwards: ${Math.round(rememberedMiB)}, and ${Math.round(leftMiB)} once trace memory had expired`,
);
console.log(
  `health: ${probes.failed} of ${probes.latenciesMs.length} probes failed; slowest ${Math.round(Math.max(...probes.latenciesMs))} ms`,
);
const wasOverloaded = acknowledged - before < offered;
if (!wasOverloaded) console.log("nothing was refused, so this was no overload");
if (!wasOverloaded || peakMiB > LIMIT_MIB || probes.failed > 0) process.exitCode = 1;
