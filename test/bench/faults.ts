// 200,000 spans through the default chain, with 20 kill -9s and one of two destinations going up and down.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { freeAddresses } from "../interop/peers/process.ts";
import { eventually } from "../support/eventually.ts";
import { seededRandom } from "../support/fuzz.ts";
import * as harness from "./load/harness.ts";
import { WORKLOADS } from "./load/workloads.ts";

const [SPANS, KILLS] = [200_000, 20];
const random = seededRandom(Number(process.argv[2] ?? 1));
const workload = WORKLOADS.small();
const count = Math.ceil(SPANS / workload.spansPerRequest);

const [steady, flapping, [listen]] = await Promise.all([
  harness.startSinkProcess(),
  harness.startSinkProcess(),
  freeAddresses(1),
]);
const config = harness.pipelineConfig({
  transport: "http",
  listen,
  sinks: [steady, flapping],
  processors: harness.defaultChain({ settle: "300ms" }),
  exporter: { retry_on_failure: { initial_interval: "100ms", max_interval: "500ms" } },
});
let target = await harness.startSpanward(config);
const flapper = setInterval(() => flapping.setDown(random(2) === 0), 700);

// Each life of the process gets its share of the requests, spread over the time in which its kill may come.
const perLife = Math.ceil(count / KILLS);
let kills = 0;
async function pace(number) {
  await eventually(() => number < (kills + 1) * perLife, "the next kill", 120_000);
  await sleep(random(400));
}
const client = harness.connect("http", listen);
const sending = harness.sendAll(client, workload, { first: 0, count, pace });
for (; kills < KILLS; kills++) {
  await sleep(200 + random(1800));
  await target.stop("SIGKILL");
  target = await harness.startSpanward(config, target.stateDir);
}
const { spans, retries } = await sending;
clearInterval(flapper);
await flapping.setDown(false);

const status = () =>
  JSON.parse(
    execFileSync(process.execPath, [harness.MAIN, "queue", "status", "--json", "--state-dir", target.stateDir]),
  );
const isEmpty = ({ pipelines, destinations }) =>
  pipelines[0].held === 0 && destinations.every(({ waiting }) => waiting === 0);
await eventually(async () => (await sleep(1000), isEmpty(status())), "the queues to empty", 300_000);
await Promise.all([client.close(), target.stop()]);

const sum = (reasons) => Object.values(reasons).reduce((total, items) => total + items, 0);
const {
  pipelines: [pipeline],
  destinations,
} = status();
const addsUp =
  pipeline.accepted + pipeline.created === pipeline.held + pipeline.routed + sum(pipeline.dropped) &&
  destinations.every((one) => pipeline.routed === one.delivered + one.waiting + sum(one.parked) + sum(one.dropped));
console.log(`${spans} spans acknowledged, ${kills} kills, ${retries} retries by the sender`);
for (const [name, sink] of Object.entries({ steady, flapping })) {
  const { unique, duplicates } = await sink.counts();
  console.log(`${name} destination: ${spans - unique} lost, ${duplicates} duplicates`);
  if (unique !== spans) process.exitCode = 1;
  sink.stop();
}
console.log(`the accounts ${addsUp ? "add up" : "DO NOT add up"}: ${JSON.stringify({ pipeline, destinations })}`);
if (!addsUp) process.exitCode = 1;
