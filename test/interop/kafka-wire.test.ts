import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, jest, test } from "@jest/globals";
import { countItems, SIGNALS } from "../../src/base/model/batch.ts";
import { decodeRequest, encodeJson } from "../../src/base/otlp/codec.ts";
import { zstdFrame } from "../io/kafka/batches.ts";
import { recordOf } from "../io/kafka/member.ts";
import { afterTest } from "../support/after-test.ts";
import { idsOf, span, traceIdOf, traces } from "../support/builders.ts";
import { queueCommand } from "../support/command.ts";
import { corpusSources } from "../support/corpus.ts";
import { eventually } from "../support/eventually.ts";
import { contentOf, tempDir } from "../support/files.ts";
import { sinkForTest } from "../support/sink.ts";
import {
  allCommitted,
  expectReadiness,
  kafka,
  logged,
  newTopic,
  run,
  sharing,
  startEdge,
  startRelay,
  withProbes,
  workerConfig,
} from "./kafka-fixture.ts";
import { startCollector } from "./peers/collector.ts";
import { NO_SELF_METRICS, relayConfig } from "./peers/configs.ts";
import { library } from "./peers/kafka.ts";
import { startProxy } from "./peers/kafka-proxy.ts";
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

const probedWorker = (topic, sink, receiver = {}) => run(withProbes(workerConfig(topic, sink, { receiver })));

async function parkedBy(worker, command = "status") {
  const { destinations } = await queueCommand(worker, command);
  return destinations.find(({ exporter }) => exporter === "receiver:kafka").parked;
}

const PROGRAMS = {
  spanward: run,
  async "the Collector"(config) {
    afterTest((await startCollector(config)).stop);
  },
};

/** With one exporter for each of the settings. Returns the address of its OTLP/HTTP receiver. */
async function startProducer(program, settings) {
  const [grpc, http] = await freeAddresses(2);
  const exporters = settings.map((own, index) => [`kafka/${index}`, { brokers: [kafka.address], ...own }]);
  await PROGRAMS[program](relayConfig(grpc, http, Object.fromEntries(exporters)));
  return http;
}

test.each([
  ["the Collector", "spanward"],
  ["spanward", "the Collector"],
])("%s feeds %s every signal, in each encoding and compression", async (producer, consumer) => {
  const routes = await Promise.all(
    ["none", "lz4", "snappy", "zstd", "gzip"].map(async (compression) => {
      const encoding = compression === "gzip" ? "otlp_json" : "otlp_proto";
      const topics = await Promise.all(SIGNALS.map(() => newTopic(2)));
      const perSignal = (make) => Object.fromEntries(SIGNALS.map((signal, at) => [signal, make(topics[at])]));
      const group = { brokers: [kafka.address], group_id: topics[0], initial_offset: "earliest" };
      return {
        compression,
        sink: await sinkForTest(),
        exporter: { ...perSignal((topic) => ({ topic, encoding })), producer: { compression } },
        receiver: { ...group, ...perSignal((topic) => ({ topics: [topic], encoding })) },
      };
    }),
  );
  const http = await startProducer(
    producer,
    routes.map(({ exporter }) => exporter),
  );
  for (const batch of batches) await send(http, encode(batch, "proto"));

  const config = { receivers: {}, exporters: {}, service: { telemetry: NO_SELF_METRICS, pipelines: {} } };
  for (const { compression, sink, receiver } of routes) {
    const [from, to] = [`kafka/${compression}`, `otlp_http/${compression}`];
    config.receivers[from] = receiver;
    config.exporters[to] = { endpoint: sink.url };
    for (const signal of SIGNALS)
      config.service.pipelines[`${signal}/${compression}`] = { receivers: [from], exporters: [to] };
  }
  await PROGRAMS[consumer](config);

  for (const { compression, sink } of routes) {
    for (const { signal, items } of batches) {
      expect([compression, bySpanId(await sink.waitFor(items.length, signal))]).toEqual([compression, bySpanId(items)]);
    }
  }
});

test("with either hasher, a trace gets the key and partition that the Collector gives it", async () => {
  const spans = Array.from({ length: 300 }, (_, index) => span({ traceId: traceIdOf(BigInt(index + 1) * 3n ** 75n) }));
  async function placesIn(topic) {
    await eventually(async () => (await kafka.endOffsets(topic)).reduce((a, b) => a + b) === spans.length);
    return new Map((await kafka.records(topic)).map(({ key, partition }) => [String(key), partition]));
  }
  const [ours, theirs] = await Promise.all(
    Object.keys(PROGRAMS).map(async (program) => {
      const topics = [await newTopic(7), await newTopic(7)];
      const settings = ["sarama_compat", "murmur2"].map((hasher, at) => ({
        traces: { topic: topics[at] },
        partition_traces_by_id: true,
        record_partitioner: { sticky_key: { hasher } },
      }));
      await send(await startProducer(program, settings), encode(traces(spans), "proto"));
      return Promise.all(topics.map(placesIn));
    }),
  );

  expect(ours).toEqual(theirs);
  expect(ours[0]).not.toEqual(ours[1]);
  expect([...ours[0].keys()].sort()).toEqual(spans.map(({ traceId }) => traceId).sort());
});

describe("a secured listener", () => {
  async function through(...all) {
    const routeOf = async (settings) => ({ topic: await newTopic(1), sink: await sinkForTest(), settings });
    const [routes, sent] = [await Promise.all(all.map(routeOf)), span()];
    const relay = await startRelay(routes);
    await relay.post(traces(sent));
    return { routes, sent, relay };
  }

  test("lets us in with each kind of SASL, and with a client certificate", async () => {
    const { cert, key } = kafka.authority.issue();
    const { routes, sent } = await through(
      ...["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"].map((mechanism) => withSasl(mechanism)),
      { brokers: [kafka.mutual], tls: { ca_pem: kafka.authority.ca, cert_pem: cert, key_pem: key } },
    );

    for (const { sink } of routes) expect(await sink.waitFor(1)).toEqual([sent]);
  });

  test("keeps the data waiting and names the cause on a wrong password, an unknown authority or another name", async () => {
    const otherName = { ca_pem: kafka.authority.ca, server_name_override: "other.test" };
    const causes = {
      SASL_AUTHENTICATION_FAILED: withSasl("SCRAM-SHA-512", { password: "not the one" }),
      UNABLE_TO_VERIFY_LEAF_SIGNATURE: { ...withSasl("PLAIN"), tls: {} },
      ERR_TLS_CERT_ALTNAME_INVALID: { ...withSasl("PLAIN"), tls: otherName },
    };
    const { routes, relay } = await through(...Object.values(causes));
    for (const [at, cause] of Object.keys(causes).entries()) {
      await logged(relay, `${cause} on topic ${routes[at].topic}`);
      await eventually(
        () => relay.logLines().some(({ msg, reason }) => msg.includes("join") && reason === cause),
        cause,
      );
    }

    expect(await relay.stop()).toBe(0);
    const { destinations } = await queueCommand(relay, "status");
    const waited = { waiting: 1, delivered: 0 };
    expect(destinations.filter(({ exporter }) => exporter.startsWith("kafka"))).toMatchObject([waited, waited, waited]);
    for (const password of ["not the one", kafka.user.password]) expect(relay.stderr).not.toContain(password);
  });
});

// The keys of Produce, Fetch, ListOffsets, Metadata, OffsetCommit, OffsetFetch, FindCoordinator, JoinGroup, Heartbeat,
// LeaveGroup and SyncGroup.
const REQUESTS = [0, 1, 2, 3, 8, 9, 10, 11, 12, 13, 14];

test.each([
  ["the first with record batches", [3, 4, 2, 4, 3, 3, 1, 2, 1, 1, 1]],
  ["some way behind", [7, 10, 4, 7, 7, 7, 3, 5, 3, 3, 3]],
])("on a broker whose versions are %s, a worker takes over an open trace from another", async (_name, versions) => {
  const highest = new Map(REQUESTS.map((key, at) => [key, versions[at]]));
  const proxy = await startProxy(kafka.proxied.address, kafka.proxied.target, highest);
  afterTest(proxy.stop);
  const [topic, sink, brokers] = [await newTopic(1), await sinkForTest(), [kafka.proxied.address]];
  const processors = { group_by_trace: { settle: "100ms" } };
  const config = workerConfig(topic, sink, { receiver: { brokers }, processors });
  const [edge, first] = await Promise.all([startEdge(topic, { brokers }), run(config)]);
  const [root, whole] = [span({ traceId: traceIdOf(1) }), span({ traceId: traceIdOf(2) })];
  const child = span({ traceId: root.traceId, parentSpanId: root.spanId });
  await edge.post(traces(child, whole));
  await sink.waitFor(1);
  await first.stop();
  await edge.post(traces(root));
  await run(config);
  await sink.waitFor(3);
  await allCommitted(topic);

  expect(sink.requests.map(({ items }) => idsOf(items))).toEqual([idsOf([whole]), idsOf([child, root])]);
  expect(proxy.used).toEqual(highest);
});

describe("a broker that stops answering", () => {
  async function proxyAt(address, target) {
    const proxy = await startProxy(address, target);
    afterTest(proxy.stop);
    return proxy;
  }

  test("is passed over, and not tried again while another answers", async () => {
    const [frozen, unreachable] = await Promise.all((await freeAddresses(2)).map((at) => proxyAt(at, kafka.address)));
    frozen.freeze();
    unreachable.freeze();
    const routeOf = async (settings) => ({ topic: await newTopic(1), sink: await sinkForTest(), settings });
    const routes = [
      await routeOf({ brokers: [frozen.address, kafka.address] }),
      // With TLS it is connecting that takes too long, here longer than a session.
      await routeOf({ ...withSasl("PLAIN"), brokers: [unreachable.address, kafka.sasl], dial_timeout: "7s" }),
    ];
    const [relay, sent] = [await startRelay(routes), span()];
    await relay.post(traces(sent));

    for (const { topic, sink } of routes) {
      await eventually(() => sink.spans().length > 0, "the span", 60_000);
      await allCommitted(topic);
      expect(sink.spans()).toEqual([sent]);
    }
    // One each from the exporter and the receiver.
    expect([frozen.connections, unreachable.connections]).toEqual([2, 2]);
  });

  test("makes a worker that has no other unready within a session", async () => {
    const proxy = await proxyAt(kafka.proxied.address, kafka.proxied.target);
    const settings = { brokers: [proxy.address], session_timeout: "2s" };
    const worker = await probedWorker(await newTopic(1), await sinkForTest(), settings);
    await expectReadiness(worker, 200);
    proxy.freeze();

    await expectReadiness(worker, 503, "cannot stay in its consumer group (NO_HEARTBEAT)");
    expect(await worker.stop()).toBe(0);
  });
});

test("a worker that is stopped while it waits to join leaves its group at once", async () => {
  const topic = await newTopic();
  const config = workerConfig(topic, await sinkForTest(), { receiver: { session_timeout: "60s" } });
  const groupSize = async () =>
    (await kafka.admin((admin) => admin.describeGroups({ groups: [topic] }))).get(topic).members.size;
  const slow = await run(config);
  await sharing([slow], 4);
  slow.child.kill("SIGSTOP");
  const joining = await run(config);
  await eventually(async () => (await groupSize()) === 2);

  expect([await joining.stop(), await groupSize()]).toEqual([0, 1]);
});

test("another version of the client library is refused by name", async () => {
  const modules = tempDir();
  const folder = join(modules, "@platformatic/kafka");
  mkdirSync(join(folder, "dist"), { recursive: true });
  writeFileSync(join(folder, "dist/index.js"), "");
  writeFileSync(join(folder, "package.json"), JSON.stringify({ version: "3.0.0", main: "dist/index.js" }));

  await expect(run(workerConfig("any", await sinkForTest()), { env: { NODE_PATH: modules } })).rejects.toThrow(
    "in version 2.15 and not the installed 3.0.0",
  );
});

test("a group's id may have spaces", async () => {
  const [topic, sink, sent] = [await newTopic(1), await sinkForTest(), span()];
  await kafka.produce([{ topic, value: recordOf(sent) }]);
  await run(workerConfig(topic, sink, { receiver: { group_id: "claims team" } }));

  expect(await sink.waitFor(1)).toEqual([sent]);
  await eventually(async () => (await kafka.admin((admin) => admin.listGroups())).has("claims team"));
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
    return { records, stored, edge };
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

  test("repeats nothing in one partition when the batch for another is refused", async () => {
    const large = Array.from({ length: 3 }, () => span({ traceId: traceIdOf(1), attributes: text(60_000) }));
    const spans = [...large, ...[2, 3, 4, 5].map((id) => span({ traceId: traceIdOf(id) }))];
    const { records, stored } = await produce(spans, 100_000);

    expect(bySpanId(stored)).toEqual(bySpanId(spans));
    expect(new Set(records.map(({ partition }) => partition)).size).toBe(2);
  });

  test("shortens a span that is too large alone, and parks one that cannot be shortened", async () => {
    const many = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`key.${index}`, "a short value"]));
    const [small, long, wide] = [span(), span({ attributes: text(300_000) }), span({ attributes: many })];
    const { stored, edge } = await produce([small, long, wide], 60_000, { producer: { max_message_bytes: 60_000 } });

    expect(idsOf(stored)).toEqual(idsOf([small, long]));
    expect((await queueCommand(edge, "status")).destinations[0]).toMatchObject({
      delivered: 2,
      parked: { "too large for a Kafka record": 1 },
    });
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
  expect(Object.entries(await parkedBy(worker, "retry"))).toEqual([
    [expect.stringContaining(`${topic}-0 offset 1: not an OTLP traces request`), 1],
  ]);
  expect(worker.stderr + contentOf(worker.stateDir)).not.toContain(content);
  expect((await queueCommand(worker, "purge")).affected).toBe(1);
});

test("a batch with one wrong bit is parked, though its record would decode, and its partition goes on", async () => {
  const [topic, sink] = [await newTopic(1), await sinkForTest()];
  const [before, after] = [span(), span()];
  const damaged = [span(), span({ attributes: { amount: "100 euros" } })];
  for (const spans of [[before], damaged, [after]]) {
    await kafka.produce(spans.map((one) => ({ topic, value: recordOf(one) })));
  }
  kafka.damage(topic, 0, (log) => log.indexOf("100 euros"));
  const worker = await run(workerConfig(topic, sink));

  await allCommitted(topic);
  expect(bySpanId(sink.spans())).toEqual(bySpanId([before, after]));
  expect(await parkedBy(worker)).toEqual({
    [`${topic}-0 offset 2: the batch from offset 1 is damaged: its checksum is wrong`]: 1,
  });
});

test("a batch whose first offset is far too high is read once, and so are its neighbours", async () => {
  const [topic, sink] = [await newTopic(1), await sinkForTest()];
  const sent = [span(), span(), span()];
  for (const one of sent) await kafka.produce([{ topic, value: recordOf(one) }]);
  // A high byte of the second batch's first offset.
  kafka.damage(topic, 0, (log) => 12 + log.readUInt32BE(8) + 3);
  await run(workerConfig(topic, sink));

  await allCommitted(topic);
  const later = span();
  await kafka.produce([{ topic, value: recordOf(later) }]);
  await allCommitted(topic);
  expect(bySpanId(await sink.waitFor(4))).toEqual(bySpanId([...sent, later]));
  expect(sink.spans()).toHaveLength(4);
});

test("a batch whose first offset is too high hides no record of the next, though the two overflow a fetch", async () => {
  const [topic, sink] = [await newTopic(1), await sinkForTest()];
  const batches = [0, 1, 2].map(() => Array.from({ length: 8 }, () => span({ name: "x".repeat(500) })));
  for (const spans of batches) await kafka.produce(spans.map((one) => ({ topic, value: recordOf(one) })));
  kafka.damage(topic, 0, () => 3);
  await run(workerConfig(topic, sink, { receiver: { max_partition_fetch_size: 8000 } }));

  await allCommitted(topic);
  expect(bySpanId(sink.spans())).toEqual(bySpanId(batches.flat()));
});

test("a batch that inflates too far is parked, in any compression, and its partition goes on", async () => {
  const [topic, sink] = [await newTopic(4), await sinkForTest()];
  const [sound, parked] = [[], {}];
  // Node 20 has no zstd, so that one is written as stored blocks.
  jest.spyOn(library.compressionsAlgorithms.zstd, "compressSync").mockImplementation(zstdFrame);
  for (const [partition, compression] of ["gzip", "snappy", "lz4", "zstd"].entries()) {
    const [before, after] = [span(), span()];
    for (const values of [[recordOf(before)], [recordOf(span()), Buffer.alloc(100_000)], [recordOf(after)]]) {
      await kafka.produce(
        values.map((value) => ({ topic, partition, value })),
        compression,
      );
    }
    sound.push(before, after);
    parked[
      `${topic}-${partition} offset 2: the batch from offset 1 inflates past max_inflated_batch_size (65536 bytes)`
    ] = 1;
  }
  const worker = await run(workerConfig(topic, sink, { receiver: { max_inflated_batch_size: "64KiB" } }));

  await allCommitted(topic);
  expect(bySpanId(sink.spans())).toEqual(bySpanId(sound));
  expect(await parkedBy(worker)).toEqual(parked);
});

test("the Java client's snappy and lz4 are read", async () => {
  const [topic, sink] = [await newTopic(1), await sinkForTest()];
  const sent = await Promise.all(
    ["snappy", "lz4"].map(async (compression) => {
      const spans = [span(), span({ attributes: { text: "several blocks ".repeat(20_000) } })];
      await kafka.produceLines(
        topic,
        spans.map((one) => encodeJson(traces(one))),
        compression,
      );
      return spans;
    }),
  );
  await run(workerConfig(topic, sink, { receiver: { traces: { topics: [topic], encoding: "otlp_json" } } }));

  expect(bySpanId(await sink.waitFor(4))).toEqual(bySpanId(sent.flat()));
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
