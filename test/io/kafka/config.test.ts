import { expect, test } from "@jest/globals";
import { receiverSettings } from "../../../src/io/kafka/settings.ts";
import { chooseTopics } from "../../../src/io/kafka/topic-choice.ts";
import { spanward } from "../../support/cli.ts";
import { configFile } from "../../support/files.ts";
import { loadTestConfig } from "../../support/pipeline.ts";

const configOf = (receiver, exporter = {}) => ({
  receivers: { kafka: receiver },
  exporters: { kafka: exporter },
  service: { pipelines: { traces: { receivers: ["kafka"], exporters: ["kafka"] } } },
});

test("the defaults wait for every replica, keep a trace together and skip nothing", async () => {
  const { receivers, exporters } = await loadTestConfig(configOf({}));

  expect(receivers.get("kafka").settings).toMatchObject({
    initial_offset: "earliest",
    traces: { topics: ["otlp_spans"] },
  });
  expect(exporters.get("kafka").settings).toMatchObject({
    partition_traces_by_id: true,
    producer: { required_acks: "all" },
  });
});

test("brokers may be text with commas, and a bare tls key turns TLS on", async () => {
  const { receivers } = await loadTestConfig(configOf({ brokers: "One:9093, two", tls: null }));

  expect(receivers.get("kafka").settings).toMatchObject({
    brokers: [
      { host: "one", port: 9093 },
      { host: "two", port: 9092 },
    ],
    tls: { insecure: false },
  });
});

test.each([
  [{ brokers: ["kafka://one:9092"] }, {}, "expected host:port"],
  [{ traces: { topics: ["^("] } }, {}, "does not compile"],
  [{ heartbeat_interval: "8s" }, {}, "half of session_timeout"],
  [{ tls: { ca_file: "missing.pem" } }, {}, "cannot be read"],
  [{ auth: { sasl: { mechanism: "GSSAPI", username: "u", password: "p" } } }, {}, "SCRAM-SHA-512"],
  [{}, { traces: { topic: "my spans" } }, "not a topic name"],
  [{}, { traces: { encoding: "jaeger_proto" } }, "otlp_json"],
  [{}, { producer: { required_acks: 0 } }, "required_acks"],
])("refuses %j %j", (receiver, exporter, message) =>
  expect(loadTestConfig(configOf(receiver, exporter))).rejects.toThrow(message),
);

test("a topic's name wins over another signal's pattern, and no topic is read as two signals", () => {
  const choose = (settings) => chooseTopics("kafka", receiverSettings.parse(settings), ["traces", "logs"]);
  const { signalOf } = choose({ traces: { topics: ["^otlp_"], exclude_topics: ["otlp_metrics"] } });

  expect(["otlp_spans", "otlp_logs", "otlp_metrics", "other"].map(signalOf)).toEqual([
    "traces",
    "logs",
    undefined,
    undefined,
  ]);
  expect(() => choose({ traces: { topics: ["otlp_logs"] } })).toThrow("as two signals");
});

test("a topic that is denied, missing or matched by nothing is named as such", () => {
  const settings = { traces: { topics: ["seen", "denied", "unlisted"] }, logs: { topics: ["^logs-"] } };
  const { missingFrom } = chooseTopics("kafka", receiverSettings.parse(settings), ["traces", "logs"]);
  const listed = new Map(Object.entries({ seen: {}, denied: { problem: "DENIED" }, other: { problem: "DENIED" } }));

  expect(missingFrom(listed)).toEqual([
    ["the topic denied", "DENIED"],
    ["the topic unlisted", "UNKNOWN_TOPIC_OR_PARTITION"],
    ["a topic of logs", "NO_TOPIC_MATCHES"],
  ]);
});

test("run names what is missing: a newer Node, or else the client library", async () => {
  const { code, stderr } = await spanward([
    "run",
    "--config",
    configFile(configOf({ brokers: ["127.0.0.1:0"] }, { brokers: ["127.0.0.1:0"] })),
  ]);

  const [major, minor] = process.versions.node.split(".").map(Number);
  const isNewEnough = major >= 24 || (major === 22 && minor >= 22);
  const missing = isNewEnough ? "npm install @platformatic/kafka@2.15" : "kafka needs Node 22.22";
  expect([code, stderr]).toEqual([1, expect.stringContaining(missing)]);
});
