// One broker for a test file, and spanward processes around it that are stopped after each test.
import { afterAll, afterEach, beforeAll } from "@jest/globals";
import { SIGNALS } from "../../src/base/model/batch.ts";
import { ANY_PORTS, serve } from "../support/cli.ts";
import { httpTo } from "../support/collector.ts";
import { eventually } from "../support/sink.ts";
import { startKafka, WITH_KAFKA_CLIENT } from "./peers/kafka.ts";

export let kafka: Awaited<ReturnType<typeof startKafka>>;
beforeAll(async () => void (kafka = await startKafka()), 240_000);
afterAll(() => kafka?.stop());

const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));
export const afterTest = (cleanUp) => void cleanUps.push(cleanUp);

export async function run(config, { env = {}, ...options } = {}) {
  const server = await serve(config, {
    env: { ...WITH_KAFKA_CLIENT, ...env },
    ...options,
  });
  afterTest(() => server.stop("SIGKILL"));
  return server;
}

let topics = 0;

/** Its name also serves as the group's. */
export async function newTopic(partitions = 4, settings = {}) {
  const topic = `spans-${++topics}`;
  await kafka.createTopic(topic, partitions, settings);
  return topic;
}

const fromTopic = (topic, settings) => ({
  brokers: [kafka.address],
  traces: { topics: [topic] },
  group_id: topic,
  session_timeout: "6s",
  heartbeat_interval: "300ms",
  autocommit: { interval: "200ms" },
  ...settings,
});

const edgeConfig = (settings) => ({
  receivers: { otlp: ANY_PORTS },
  exporters: { kafka: { retry_on_failure: { initial_interval: "200ms", max_interval: "1s" }, ...settings } },
  service: {
    pipelines: Object.fromEntries(SIGNALS.map((signal) => [signal, { receivers: ["otlp"], exporters: ["kafka"] }])),
  },
});

export const startEdge = (topic, settings = {}) =>
  run(edgeConfig({ brokers: [kafka.address], traces: { topic }, ...settings }));

export const workerConfig = (topic, sink, { receiver = {}, exporter = {}, processors = {}, service = {} } = {}) => ({
  receivers: { kafka: fromTopic(topic, receiver) },
  processors,
  exporters: { otlp_http: httpTo(sink, exporter) },
  service: {
    ...service,
    pipelines: { traces: { receivers: ["kafka"], processors: Object.keys(processors), exporters: ["otlp_http"] } },
  },
});

/** The partitions that a worker last said it has. */
export const partitionsOf = (worker) =>
  (worker.logLines().findLast(({ msg }) => msg === "joined the consumer group")?.partitions ?? "")
    .split(" ")
    .filter(Boolean);

export const sharing = (workers, each) =>
  eventually(() => workers.every((worker) => partitionsOf(worker).length === each), `${each} partitions each`);

export const logged = (server, reason) =>
  eventually(() => server.logLines().some((line) => line.reason?.includes(reason)), `${reason} in the log`);

export const allCommitted = (topic, groupId = topic) =>
  eventually(
    async () => String(await kafka.committed(groupId, topic)) === String(await kafka.endOffsets(topic)),
    "the group to commit every offset",
  );
