// Measures several programs on the same requests, in turns.
import { freeAddresses } from "../../interop/peers/process.ts";
import { eventually } from "../../support/eventually.ts";
import * as harness from "./harness.ts";

const ROUNDS = 5;
const MAX_WARM_UP_ROUNDS = 15;

/** One program with a sink and a client of its own. A round ends when its last span is at the sink. */
export async function open(start, settings, { workload, transport, count }) {
  const [sink, [listen]] = await Promise.all([harness.startSinkProcess(), freeAddresses(1)]);
  const target = await start(harness.pipelineConfig({ transport, listen, sinks: [sink], ...settings }));
  const client = harness.connect(transport, listen, workload.encoding);
  const cpuSeconds = () => harness.cpuSeconds(target.pid);
  let [first, sent, counted] = [0, 0, cpuSeconds()];
  return {
    cpuSeconds,
    peakMiB: () => harness.memoryMiB(target.pid, "VmHWM"),
    /** It pays for all CPU since its last round, so that collecting garbage while the other runs is not free. */
    async round() {
      const { spans, latenciesMs } = await harness.sendAll(client, workload, { first, count });
      first += count;
      sent += spans;
      await eventually(async () => (await sink.counts()).unique === sent, `all ${sent} spans at the sink`, 300_000);
      const before = counted;
      counted = cpuSeconds();
      return { microseconds: ((counted - before) * 1e6) / spans, latenciesMs };
    },
    async close() {
      const wasScrubbed = (await sink.counts()).secrets === 0;
      await client.close();
      await target.stop();
      sink.stop();
      if (wasScrubbed !== Boolean(settings.processors) || target.output().includes('"level":"error"')) {
        throw new Error(`the job was not done: ${target.output()}`);
      }
    },
  };
}

/** Warms each up, then lets them take turns, so that a change in the machine's speed falls on all. */
export async function compare(sides, warmUpCpuSeconds) {
  const cold = [];
  for (const side of sides) {
    cold.push((await side.round()).microseconds);
    for (let turn = 0; turn < MAX_WARM_UP_ROUNDS && side.cpuSeconds() < warmUpCpuSeconds; turn++) await side.round();
  }
  const rounds = sides.map(() => []);
  for (let turn = 0; turn < ROUNDS; turn++) {
    for (const [index, side] of sides.entries()) rounds[index].push(await side.round());
  }
  const peakMiB = sides.map((side) => side.peakMiB());
  for (const side of sides) await side.close();
  return {
    cpu: rounds.map((own) => harness.median(own.map(({ microseconds }) => microseconds))),
    ackMs: rounds.map((own) => harness.median(own.flatMap(({ latenciesMs }) => latenciesMs))),
    cold,
    peakMiB,
  };
}
