// One broker for a test file, and spanward processes around it that are stopped after each test.
import { afterAll, beforeAll } from "@jest/globals";
import { SIGNALS } from "../../src/base/model/batch.ts";
import { afterTest } from "../support/after-test.ts";
import { serve } from "../support/cli.ts";
import { ANY_PORTS, httpTo } from "../support/configs.ts";
import { eventually } from "../support/eventually.ts";
import { nodeForKafkaClient } from "./peers/install.ts";
import { startKafka, WITH_KAFKA_CLIENT } from "./peers/kafka.ts";

const node = nodeForKafkaClient();

export let kafka: Awaited<ReturnType<typeof startKafka>>;
beforeAll(async () => void (kafka = await startKafka()), 240_000);
afterAll(() => kafka?.stop());

export async function run(config, { env = {}, ...options } = {}) {
  const server = await serve(config, {
    env: { ...WITH_KAFKA_CLIENT, ...env },
    node,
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
  max_fetch_wait: "100ms",
  autocommit: { interval: "200ms" },
  ...settings,
});

const RETRIES = { retry_on_failure: { initial_interval: "200ms", max_interval: "1s" } };

const edgeConfig = (settings) => ({
  receivers: { otlp: ANY_PORTS },
  exporters: { kafka: { ...RETRIES, ...settings } },
  service: {
    pipelines: Object.fromEntries(SIGNALS.map((signal) => [signal, { receivers: ["otlp"], exporters: ["kafka"] }])),
  },
});

const toTopic = (topic, settings) => ({ brokers: [kafka.address], traces: { topic }, ...settings });

export const startEdge = (topic, settings = {}) => run(edgeConfig(toTopic(topic, settings)));

export const workerConfig = (topic, sink, { receiver = {}, exporter = {}, processors = {}, service = {} } = {}) => ({
  receivers: { kafka: fromTopic(topic, receiver) },
  processors,
  exporters: { otlp_http: httpTo(sink, exporter) },
  service: {
    ...service,
    pipelines: { traces: { receivers: ["kafka"], processors: Object.keys(processors), exporters: ["otlp_http"] } },
  },
});

/** One process that is edge and worker at once. What it is sent passes through each route's topic to its sink. */
export function startRelay(routes) {
  const config = { receivers: { otlp: ANY_PORTS }, exporters: {}, service: { pipelines: {} } };
  for (const { topic, sink, settings } of routes) {
    const [id, out] = [`kafka/${topic}`, `otlp_http/${topic}`];
    config.exporters[id] = { ...RETRIES, ...toTopic(topic, settings) };
    config.receivers[id] = fromTopic(topic, settings);
    config.exporters[out] = httpTo(sink);
    config.service.pipelines[`traces/to-${topic}`] = { receivers: ["otlp"], exporters: [id] };
    config.service.pipelines[`traces/from-${topic}`] = { receivers: [id], exporters: [out] };
  }
  return run(config);
}

export const withProbes = (config) => ({
  ...config,
  extensions: { health_check: { endpoint: "127.0.0.1:0" } },
  service: { ...config.service, extensions: ["health_check"] },
});

export const probe = (worker, path) => fetch(`http://${worker.ready["health_check.http"]}${path}`);

export const expectReadiness = (worker, status, text = "") =>
  eventually(async () => {
    const response = await probe(worker, "/ready");
    return (await response.text()).includes(text) && response.status === status;
  }, `${status} ${text} on /ready`);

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
