import { randomBytes } from "node:crypto";
import { describe, expect, jest, test } from "@jest/globals";
import { countItems, SIGNALS } from "../../src/base/model/batch.ts";
import { decodeRequest, encodeJson } from "../../src/base/otlp/codec.ts";
import { zstdFrame } from "../io/kafka/batches.ts";
import { recordOf } from "../io/kafka/member.ts";
import { span, traceIdOf, traces } from "../support/builders.ts";
import { tempFile } from "../support/cli.ts";
import { contentOf, idsOf, queueCommand, sinkForTest } from "../support/collector.ts";
import { corpusSources } from "../support/corpus.ts";
import { eventually } from "../support/sink.ts";
import {
  afterTest,
  allCommitted,
  kafka,
  logged,
  newTopic,
  run,
  sharing,
  startEdge,
  workerConfig,
} from "./kafka-fixture.ts";
import { startCollector } from "./peers/collector.ts";
import { NO_SELF_METRICS, relayConfig } from "./peers/configs.ts";
import { library } from "./peers/kafka.ts";
import { freeAddresses } from "./peers/process.ts";
import { encode, send } from "./peers/send.ts";

jest.setTimeout(120_000);

const corpus = corpusSources().flatMap((source) => source.batches());
// The fullest real request of each signal.
const batches = SIGNALS.map((signal) =>
  corpus.filter((batch) => batch.signal === signal).reduce((a, b) => (countItems(b) > countItems(a) ? b : a)),
);
const bySpanId = (items) => items.toSorted((a, b) => (a.spanId ?? "").localeCompare(b.spanId ?? ""));

const withSasl = (mechanism, changes = {}) => ({
  brokers: [kafka.sasl],
  tls: { ca_pem: kafka.authority.ca },
  auth: { sasl: { mechanism, ...kafka.user, ...changes } },
});

function probedWorker(topic, sink, receiver = {}, env = {}) {
  const config = workerConfig(topic, sink, { receiver, service: { extensions: ["health_check"] } });
  return run({ ...config, extensions: { health_check: { endpoint: "127.0.0.1:0" } } }, { env });
}

const probe = (worker, path) => fetch(`http://${worker.ready["health_check.http"]}${path}`);

const expectReadiness = (worker, status, text = "") =>
  eventually(async () => {
    const response = await probe(worker, "/ready");
    return (await response.text()).includes(text) && response.status === status;
  }, `${status} ${text} on /ready`);

const PROGRAMS = {
  spanward: run,
  async "the Collector"(config) {
    afterTest((await startCollector(config)).stop);
  },
};

/** Returns the address of its OTLP/HTTP receiver. */
async function startProducer(program, settings) {
  const [grpc, http] = await freeAddresses(2);
  await PROGRAMS[program](relayConfig(grpc, http, { kafka: { brokers: [kafka.address], ...settings } }));
  return http;
}

describe.each([
  ["the Collector", "spanward"],
  ["spanward", "the Collector"],
])("%s feeds %s every signal", (producer, consumer) => {
  test.each([
    ["otlp_proto", "none"],
    ["otlp_proto", "lz4"],
    ["otlp_proto", "snappy"],
    ["otlp_json", "gzip"],
  ])("as %s, compression %s", async (encoding, compression) => {
    const sink = await sinkForTest();
    const topics = { traces: await newTopic(), logs: await newTopic(), metrics: await newTopic() };
    const perSignal = (make) => Object.fromEntries(SIGNALS.map((signal) => [signal, make(topics[signal])]));
    const http = await startProducer(producer, {
      ...perSignal((topic) => ({ topic, encoding })),
      producer: { compression },
    });
    for (const batch of batches) await send(http, encode(batch, "proto"));

    const group = { brokers: [kafka.address], group_id: topics.traces, initial_offset: "earliest" };
    await PROGRAMS[consumer]({
      receivers: { kafka: { ...group, ...perSignal((topic) => ({ topics: [topic], encoding })) } },
      exporters: { otlp_http: { endpoint: sink.url } },
      service: {
        telemetry: NO_SELF_METRICS,
        pipelines: perSignal(() => ({ receivers: ["kafka"], exporters: ["otlp_http"] })),
      },
    });

    for (const { signal, items } of batches) {
      expect(bySpanId(await sink.waitFor(items.length, signal))).toEqual(bySpanId(items));
    }
  });
});

test.each(["sarama_compat", "murmur2"])(
  "with %s, a trace gets the key and partition that the Collector gives it",
  async (hasher) => {
    const spans = Array.from({ length: 300 }, (_, index) =>
      span({ traceId: traceIdOf(BigInt(index + 1) * 3n ** 75n) }),
    );
    const placed = [];
    for (const program of Object.keys(PROGRAMS)) {
      const topic = await newTopic(7);
      const settings = {
        traces: { topic },
        partition_traces_by_id: true,
        record_partitioner: { sticky_key: { hasher } },
      };
      await send(await startProducer(program, settings), encode(traces(spans), "proto"));
      await eventually(async () => (await kafka.endOffsets(topic)).reduce((a, b) => a + b) === spans.length);
      placed.push(new Map((await kafka.records(topic)).map(({ key, partition }) => [String(key), partition])));
    }

    expect(placed[0]).toEqual(placed[1]);
    expect([...placed[0].keys()].sort()).toEqual(spans.map(({ traceId }) => traceId).sort());
  },
);

describe("a secured listener", () => {
  function withCertificate() {
    const { cert, key } = kafka.authority.issue();
    return { brokers: [kafka.mutual], tls: { ca_pem: kafka.authority.ca, cert_pem: cert, key_pem: key } };
  }
  async function through(settings) {
    const [topic, sink, sent] = [await newTopic(1), await sinkForTest(), span()];
    const edge = await startEdge(topic, settings);
    const worker = await run(workerConfig(topic, sink, { receiver: settings }));
    await edge.post(traces(sent));
    return { sink, sent, edge, worker };
  }

  test.each(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "a client certificate"])("lets us in with %s", async (way) => {
    const { sink, sent } = await through(way.includes(" ") ? withCertificate() : withSasl(way));

    expect(await sink.waitFor(1)).toEqual([sent]);
  });

  test.each([
    ["a wrong password", () => withSasl("SCRAM-SHA-512", { password: "not the one" }), "SASL_AUTHENTICATION_FAILED"],
    ["an unknown authority", () => ({ ...withSasl("PLAIN"), tls: {} }), "UNABLE_TO_VERIFY_LEAF_SIGNATURE"],
    [
      "another name",
      () => ({ ...withSasl("PLAIN"), tls: { ca_pem: kafka.authority.ca, server_name_override: "other.test" } }),
      "ERR_TLS_CERT_ALTNAME_INVALID",
    ],
  ])("keeps the data waiting and names the cause on %s", async (_name, settingsOf, cause) => {
    const settings = settingsOf();
    const { edge, worker } = await through(settings);
    await Promise.all([logged(edge, cause), logged(worker, cause)]);

    expect([await edge.stop(), await worker.stop()]).toEqual([0, 0]);
    expect((await queueCommand(edge, "status")).destinations[0]).toMatchObject({ waiting: 1, delivered: 0 });
    expect(edge.stderr + worker.stderr).not.toContain(settings.auth.sasl.password);
  });
});

describe("the message limit", () => {
  const text = (bytes) => ({ text: randomBytes(bytes / 2).toString("hex") });

  async function produce(spans, limit, settings = {}) {
    const topic = await newTopic(2, { "max.message.bytes": limit });
    const edge = await startEdge(topic, settings);
    await edge.post(traces(spans));
    await edge.stop();
    const records = await kafka.records(topic);
    const stored = records.flatMap(({ value }) => decodeRequest("traces", value, "proto").batch.items);
    return { records, stored, account: (await queueCommand(edge, "status")).destinations[0] };
  }

  test.each([
    ["the default", 1_048_588],
    ["one that is lower than the config says", 100_000],
  ])("splits a trace that is over %s, within one partition", async (_name, limit) => {
    const spans = Array.from({ length: 40 }, () => span({ attributes: text(80_000) }));
    const { records, stored } = await produce(spans, limit);

    expect(bySpanId(stored)).toEqual(bySpanId(spans));
    expect(new Set(records.map(({ key, partition }) => `${key} ${partition}`)).size).toBe(1);
  });

  test("shortens a span that is too large alone, and parks one that cannot be shortened", async () => {
    const many = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`key.${index}`, "a short value"]));
    const [small, long, wide] = [span(), span({ attributes: text(300_000) }), span({ attributes: many })];
    const { stored, account } = await produce([small, long, wide], 60_000, { producer: { max_message_bytes: 60_000 } });

    expect(idsOf(stored)).toEqual(idsOf([small, long]));
    expect(account).toMatchObject({ delivered: 2, parked: { "too large for a Kafka record": 1 } });
  });
});

test("a bad record is parked, unread by anyone, and its partition goes on", async () => {
  const [topic, sink] = [await newTopic(1), await sinkForTest()];
  const [before, after, content] = [span(), span(), "the content of a bad record"];
  await kafka.produce(
    [recordOf(before), Buffer.from(content), Buffer.alloc(0), recordOf(after)].map((value) => ({ topic, value })),
  );
  const worker = await run(workerConfig(topic, sink));

  expect(await sink.waitFor(2)).toEqual([before, after]);
  await allCommitted(topic);
  const { destinations } = await queueCommand(worker, "retry");
  const { parked } = destinations.find(({ exporter }) => exporter === "receiver:kafka");
  expect(Object.entries(parked)).toEqual([
    [expect.stringContaining(`${topic}-0 offset 1: not an OTLP traces request`), 1],
  ]);
  expect(worker.stderr + contentOf(worker.stateDir)).not.toContain(content);
  expect((await queueCommand(worker, "purge")).affected).toBe(1);
});

test.each(["gzip", "snappy", "lz4"])(
  "a %s batch that inflates too far is parked, and its partition goes on",
  async (compression) => {
    const [topic, sink] = [await newTopic(1, { "max.message.bytes": 2 ** 23 }), await sinkForTest()];
    const [before, after] = [span(), span()];
    await kafka.produce([{ topic, value: recordOf(before) }], compression);
    await kafka.produce(
      [recordOf(span()), Buffer.alloc(2 ** 26)].map((value) => ({ topic, value })),
      compression,
    );
    await kafka.produce([{ topic, value: recordOf(after) }], compression);
    const worker = await run(workerConfig(topic, sink));

    await allCommitted(topic);
    expect(bySpanId(sink.spans())).toEqual(bySpanId([before, after]));
    const { destinations } = await queueCommand(worker, "status");
    expect(destinations.find(({ exporter }) => exporter === "receiver:kafka").parked).toEqual({
      [`${topic}-0 offset 2: the batch from offset 1 inflates past max_inflated_batch_size (67108864 bytes)`]: 1,
    });
  },
);

test.each(["snappy", "lz4"])("the Java client's %s is read", async (compression) => {
  const [topic, sink] = [await newTopic(1), await sinkForTest()];
  const sent = [span(), span({ attributes: { text: "several blocks ".repeat(20_000) } })];
  await kafka.produceLines(
    topic,
    sent.map((one) => encodeJson(traces(one))),
    compression,
  );
  await run(workerConfig(topic, sink, { receiver: { traces: { topics: [topic], encoding: "otlp_json" } } }));

  expect(bySpanId(await sink.waitFor(2))).toEqual(bySpanId(sent));
});

test("without zstd, only the partition that holds some waits, says why, and loses nothing", async () => {
  const [topic, sink] = [await newTopic(2), await sinkForTest()];
  const [before, packed, behind, beside, later] = Array.from({ length: 5 }, () => span());
  const produce = (partition, one, compression = "none") =>
    kafka.produce([{ topic, partition, value: recordOf(one) }], compression);
  jest.spyOn(library.compressionsAlgorithms.zstd, "compressSync").mockImplementation(zstdFrame);
  await produce(0, before);
  await produce(0, packed, "zstd");
  await produce(0, behind);
  await produce(1, beside);
  const asOnNode20 = tempFile("no-zstd.cjs", 'require("node:zlib").zstdDecompressSync = undefined;');
  const worker = await probedWorker(topic, sink, {}, { NODE_OPTIONS: `--require ${asOnNode20}` });

  await expectReadiness(worker, 503, `${topic}-0 (ZSTD_NEEDS_NODE_22)`);
  await produce(1, later);
  await eventually(async () => String(await kafka.committed(topic, topic)) === "1,2");
  expect(await worker.stop()).toBe(0);
  expect(idsOf(sink.spans())).toEqual(idsOf([before, beside, later]));
  expect(worker.stderr).toContain("Run the workers on Node 22.15 or later");

  await PROGRAMS["the Collector"]({
    receivers: { kafka: { brokers: [kafka.address], group_id: topic, traces: { topics: [topic] } } },
    exporters: { otlp_http: { endpoint: sink.url } },
    service: { telemetry: NO_SELF_METRICS, pipelines: { traces: { receivers: ["kafka"], exporters: ["otlp_http"] } } },
  });
  expect(idsOf(await sink.waitFor(5))).toEqual(idsOf([before, packed, behind, beside, later]));
});

describe("a worker is ready only while", () => {
  test.each([
    ["see", "CREATE", "the topic $ (TOPIC_AUTHORIZATION_FAILED)"],
    ["read", "DESCRIBE", "$-0 (TOPIC_AUTHORIZATION_FAILED)"],
  ])("it may %s its topic", async (_what, allowed, reason) => {
    const [topic, sink] = [await newTopic(1), await sinkForTest()];
    await kafka.allow(topic, allowed);
    const worker = await probedWorker(topic, sink, withSasl("PLAIN"));

    await expectReadiness(worker, 503, `cannot read ${reason.replace("$", topic)}. Allow this user to read the topic.`);
    await kafka.allow(topic, "READ");
    await expectReadiness(worker, 200);
  });

  test.each([
    ["name", "late-one", "the topic late-one (UNKNOWN_TOPIC_OR_PARTITION)"],
    ["pattern", "^late-two", "a topic of traces (NO_TOPIC_MATCHES)"],
  ])("there is a topic of that %s", async (kind, rule, reason) => {
    const worker = await probedWorker(kind, await sinkForTest(), { traces: { topics: [rule] } });

    await expectReadiness(worker, 503, reason);
    await kafka.createTopic(rule.replace("^", ""), 1);
    await expectReadiness(worker, 200);
  });

  test("it can reach its group", async () => {
    const worker = await probedWorker(await newTopic(1), await sinkForTest());

    await expectReadiness(worker, 200);
    await kafka.restart(async () => {
      await expectReadiness(worker, 503, "cannot join its consumer group (ECONNREFUSED)");
      expect((await probe(worker, "/live")).status).toBe(200);
    });
    await expectReadiness(worker, 200);
  });
});

test("a worker finds a topic that is created later, by pattern", async () => {
  const [sink, sent] = [await sinkForTest(), span()];
  const traceTopics = { topics: ["^team-.*"], exclude_topics: ["^team-test"] };
  const worker = await run(workerConfig("teams", sink, { receiver: { traces: traceTopics } }));
  await eventually(() => worker.stderr.includes("joined the consumer group"));
  await kafka.createTopic("team-test", 1);
  await (await startEdge("team-claims")).post(traces(sent));

  expect(await sink.waitFor(1)).toEqual([sent]);
  await sharing([worker], 4);
});

test("a worker whose next record has expired says so, and goes on from the oldest", async () => {
  const [topic, sink] = [await newTopic(1), await sinkForTest()];
  const spans = [span(), span(), span()];
  const produce = (one) => kafka.produce([{ topic, value: recordOf(one) }]);
  const config = workerConfig(topic, sink);
  await produce(spans[0]);
  const first = await run(config);
  await allCommitted(topic);
  await first.stop();
  for (const one of spans.slice(1)) await produce(one);
  await kafka.admin((admin) =>
    admin.deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 0, offset: 2n }] }] }),
  );
  const second = await run(config);

  expect(await sink.waitFor(2)).toEqual([spans[0], spans[2]]);
  expect(second.stderr).toContain("the topic no longer has the next record");
});
