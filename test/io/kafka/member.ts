// A real service that reads one partition from an array, on a clock that the test advances.
import { setImmediate } from "node:timers/promises";
import { jest } from "@jest/globals";
import { z } from "zod";
import { encodeProto } from "../../../src/base/otlp/codec.ts";
import { Releaser } from "../../../src/engine/runtime/releaser.ts";
import { Service } from "../../../src/engine/service/service.ts";
import { lastCommits, nextCommits, Partition } from "../../../src/io/kafka/partition.ts";
import { Journal } from "../../../src/platform/store/journal.ts";
import { MemoryStore } from "../../../src/platform/store/store.ts";
import { createLogger } from "../../../src/platform/telemetry/logger.ts";
import { SelfMetrics } from "../../../src/platform/telemetry/metrics.ts";
import { START_MS, traces } from "../../support/builders.ts";
import { loadTestConfig, TEST_KEY } from "../../support/pipeline.ts";

export const recordOf = (...spans) => Buffer.from(encodeProto(traces(...spans)));

/** What outlives a member: the partition's records, the group's commit, the time, and each request delivered. */
export const newWorld = () => ({ log: [], committed: undefined, nowMs: START_MS + 3_600_000, delivered: [] });

/** The member that is being started. Members share configs, since loading one costs more than all else that they do. */
let starting;
const configs = new Map();

function configOf(processors) {
  const definition = (type, create) => [{ type, description: "", config: z.object({}), create }];
  const extra = {
    receivers: definition("log", (_settings, context) => ((starting.context = context), {})),
    exporters: definition("test", () => ({ send: starting.send })),
  };
  const traces = { receivers: ["log"], processors: Object.keys(processors), exporters: ["test"] };
  const config = { receivers: { log: {} }, processors, exporters: { test: {} }, service: { pipelines: { traces } } };
  const key = JSON.stringify(config);
  if (!configs.has(key)) configs.set(key, loadTestConfig(config, { extra }));
  return configs.get(key);
}

export async function newMember(
  world,
  { processors = { group_by_trace: {} }, store = new MemoryStore(), send = undefined } = {},
) {
  const requests = [];
  const accept = (request) => new Promise((resolve) => requests.push({ spans: request.batch().items, resolve }));
  const config = await configOf(processors);
  starting = { send: (request) => (send ? send(request, accept) : accept(request)) };
  const clock = () => world.nowMs;
  const logLines = [];
  const service = new Service({
    config,
    state: { dir: "unused", key: TEST_KEY, keys: [TEST_KEY] },
    journal: new Journal(store),
    logger: createLogger({ level: "warn", encoding: "json", clock, write: (line) => logLines.push(line) }),
    metrics: new SelfMetrics(),
    clock,
  });
  // The test ticks the service, so one that is abandoned does nothing more, like a process that was killed.
  const ticker = jest.spyOn(productGlobals, "setInterval").mockReturnValue(undefined);
  await service.start();
  const [tick] = ticker.mock.lastCall;
  ticker.mockRestore();
  const { context } = starting;

  const claim = () => {
    const source = { topic: "t", index: 0, signal: "traces", encoding: "otlp_proto" };
    const claimed = new Partition({ ...source, committed: world.committed, context });
    if (!world.committed) claimed.moveTo(0);
    return claimed;
  };
  const holds = context.checkpointing("traces");
  let partition = claim();
  const record = (commit) => void (commit && (world.committed = partition.committed = commit));
  const settle = async () => {
    for (let turn = 0; turn < 5; turn++) await setImmediate();
  };

  const member = {
    store,
    service,
    logLines,
    async read(count = Infinity) {
      const from = partition.position;
      const records = world.log
        .slice(from, from + count)
        .map((value, index) => ({ offset: from + index, value, unreadable: value.unreadable }));
      const times = { askedAtMs: world.nowMs, writtenAtMs: world.nowMs };
      await partition.take({ records, next: from + records.length, logEnd: world.log.length, ...times });
    },
    async wait(ms) {
      world.nowMs += ms;
      // On a busy machine a release rests in real time, so turns of the event loop do not cover it.
      const ticked = jest.spyOn(Releaser.prototype, "tick");
      tick();
      const [releaser] = ticked.mock.contexts;
      ticked.mockRestore();
      await releaser.idle();
      await settle();
    },
    /** Lets the destination accept requests that are in flight, newest first. */
    async deliver(count = Infinity) {
      for (let left = count; left > 0 && requests.length > 0; left--) {
        const { spans, resolve } = requests.pop();
        world.delivered.push(spans);
        resolve();
        await settle();
      }
    },
    commit: () => record(nextCommits([partition], holds)[0]),
    /** Gives the partition up in good order, and takes it again as a new owner would. */
    async handOver() {
      await member.deliver();
      const last = lastCommits([partition], holds, AbortSignal.timeout(5000));
      await member.deliver();
      record((await last)[0]);
      partition.isRevoked = true;
      partition = claim();
    },
    /** Reads to the end, lets `ms` pass, and delivers and commits what is due by then. */
    async catchUp(ms = 10_000) {
      await member.read();
      await member.wait(0);
      await member.wait(ms);
      await member.read();
      await member.wait(0);
      await member.deliver();
      member.commit();
    },
  };
  return member;
}
