import { z } from "zod";
import { RE2_FIX, re2Finder } from "../../base/text/re2.ts";
import { parseAddress, type Address } from "../../platform/net/address.ts";
import { clientTls } from "../../platform/net/tls.ts";
import { anyMap, byteSize, checkedBy, ignored, parsedBy, secret, timerDuration } from "../../sdk/settings/values.ts";

const DEFAULT_TOPICS = { traces: "otlp_spans", logs: "otlp_logs", metrics: "otlp_metrics" };
const TOPIC_NAME = /^[\w.-]{1,249}$/;
const TOPIC_FIX = "this is not a topic name. Use up to 249 letters, digits, dots, hyphens and underscores.";

const interval = timerDuration.refine((ms) => ms > 0, "it cannot be zero. Give a duration such as 1s.");
const requestBytes = byteSize.refine((bytes) => bytes <= 2 ** 26, "too large. Use at most 64MiB.");
const encoding = z.enum(["otlp_proto", "otlp_json"]).default("otlp_proto").describe("How a record holds its data.");

function parseBroker(written: string): Address | undefined {
  const address = parseAddress(written) ?? parseAddress(`${written.trim()}:9092`);
  return address?.host ? address : undefined;
}

const broker = z.string().transform(parsedBy(parseBroker, "expected host:port, such as localhost:9092"));

const sasl = z.strictObject({
  mechanism: z.enum(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]).describe("How to log in."),
  username: z.string().min(1).describe("The user."),
  password: secret.describe("The user's password."),
  version: ignored(z.int(), "the version is negotiated with the broker"),
});

const client = {
  brokers: z
    .preprocess((written) => (typeof written === "string" ? written.split(",") : written), z.array(broker).min(1))
    .prefault(["localhost:9092"])
    .describe("Brokers to ask for the rest, as `host:port`: a list, or text with commas."),
  client_id: z.string().default("otel-collector").describe("The name under which brokers log and throttle us."),
  tls: clientTls.optional().describe("Turns TLS on, unless it sets `insecure`."),
  auth: z
    .strictObject({ sasl: sasl.optional().describe("Log in with a password.") })
    .optional()
    .describe("How to authenticate, beside a client certificate."),
  dial_timeout: interval.prefault("10s").describe("How long connecting and logging in may take."),
  protocol_version: ignored(z.string(), "versions are negotiated with the broker"),
  metadata: ignored(anyMap, "metadata is read again every few seconds"),
  rack_id: ignored(z.string(), "records are read from the leader"),
  use_leader_epoch: ignored(z.boolean(), "requests carry no leader epoch"),
  conn_idle_timeout: ignored(timerDuration, "a connection that the broker has closed is opened again"),
};
export type ClientSettings = z.output<z.ZodObject<typeof client>>;

function perSignal<Shape extends z.ZodType>(shape: (defaultTopic: string) => Shape) {
  return {
    traces: shape(DEFAULT_TOPICS.traces).describe("For spans."),
    logs: shape(DEFAULT_TOPICS.logs).describe("For log records."),
    metrics: shape(DEFAULT_TOPICS.metrics).describe("For metrics."),
  };
}

const producer = z.strictObject({
  max_message_bytes: requestBytes
    .refine((bytes) => bytes >= 4096, "too small. Use at least 4KiB.")
    .prefault(1_000_000)
    .describe("The largest batch of records, before compression. A broker's lower limit is found by trial."),
  required_acks: z
    .literal(["all", -1, 1])
    .default("all")
    .describe("`all` or -1 waits for every in-sync replica. 1 waits for the leader alone, and loses data with it."),
  compression: z
    .enum(["none", "gzip", "snappy", "lz4", "zstd"])
    .default("none")
    .describe("How each batch of records is compressed."),
  allow_auto_topic_creation: z.boolean().default(true).describe("Ask the broker to create a missing topic."),
  compression_params: ignored(anyMap, "each algorithm runs at its default level"),
  flush_max_messages: ignored(z.int(), "batches are cut by bytes"),
  linger: ignored(timerDuration, "what has gathered in the queue is sent together"),
});

export const exporterSettings = z.strictObject({
  ...client,
  ...perSignal((defaultTopic) =>
    z
      .strictObject({
        topic: z.string().regex(TOPIC_NAME, TOPIC_FIX).default(defaultTopic).describe("The topic to write."),
        encoding,
      })
      .prefault({}),
  ),
  timeout: interval.prefault("10s").describe("How long a broker may take to acknowledge."),
  partition_traces_by_id: z
    .boolean()
    .default(true)
    .describe("One record per trace, keyed by its hex id. Workers need this to see a trace whole."),
  partition_logs_by_trace_id: z.boolean().default(false).describe("The same for log records."),
  record_partitioner: z
    .strictObject({
      sticky_key: z
        .strictObject({
          hasher: z
            .enum(["sarama_compat", "murmur2"])
            .default("sarama_compat")
            .describe("The Collector's default, or that of Java clients. Every producer of a topic needs the same."),
        })
        .prefault({})
        .describe("Choose by the hash of the key."),
    })
    .prefault({})
    .describe("How a record's partition is chosen."),
  producer: producer.prefault({}).describe("How records are written."),
});
export type ExporterSettings = z.output<typeof exporterSettings>;

/** A topic's name, or the test of a pattern for names. */
export type TopicRule = string | ((topic: string) => boolean);

function topicRuleProblem(written: string): string | undefined {
  if (!written.startsWith("^")) return TOPIC_NAME.test(written) ? undefined : TOPIC_FIX;
  return re2Finder(written) ? undefined : `this pattern does not compile. ${RE2_FIX}`;
}

const topicRule = z
  .string()
  .superRefine(checkedBy(topicRuleProblem))
  .transform((written): TopicRule => (written.startsWith("^") ? re2Finder(written)! : written));

export const receiverSettings = z
  .strictObject({
    ...client,
    ...perSignal((defaultTopic) =>
      z
        .strictObject({
          topics: z
            .array(topicRule)
            .min(1)
            .prefault([defaultTopic])
            .describe("The topics to read. One that starts with `^` is a pattern."),
          exclude_topics: z.array(topicRule).prefault([]).describe("Topics to leave out, written the same way."),
          encoding,
        })
        .prefault({}),
    ),
    group_id: z.string().min(1).default("otel-collector").describe("Workers with the same id share the partitions."),
    initial_offset: z
      .enum(["earliest", "latest"])
      .default("earliest")
      .describe("Where a group with no committed offset starts. `latest` skips what is already in the topic."),
    session_timeout: interval.prefault("10s").describe("A worker that is silent for this long loses its partitions."),
    heartbeat_interval: interval.prefault("3s").describe("How often a worker reports, and learns of a rebalance."),
    autocommit: z
      .strictObject({
        enable: ignored(z.boolean(), "offsets are always committed, once their data has been delivered"),
        interval: interval.prefault("1s").describe("How often to commit."),
      })
      .prefault({})
      .describe("When offsets are committed."),
    min_fetch_size: requestBytes.prefault(1).describe("A broker waits for this much before it answers."),
    max_fetch_wait: interval.prefault("250ms").describe("How long it waits at most."),
    max_fetch_size: requestBytes.prefault("8MiB").describe("The most to read from one broker at once."),
    max_partition_fetch_size: requestBytes.prefault("1MiB").describe("The most to read from one partition at once."),
    max_inflated_batch_size: byteSize
      .refine((bytes) => bytes <= 2 ** 30, "too large. Use at most 1GiB.")
      .prefault("64MiB")
      .describe("A compressed batch of records that inflates past this is parked."),
    group_rebalance_strategies: ignored(z.array(z.string()), "partitions stay with their worker where they can"),
    message_marking: ignored(anyMap, "a record counts as read once it is delivered or parked"),
    error_backoff: ignored(anyMap, "reading pauses for as long as the pipelines are full"),
  })
  .refine((settings) => settings.heartbeat_interval * 2 <= settings.session_timeout, {
    path: ["heartbeat_interval"],
    error: "it is more than half of session_timeout. Use about a third.",
  });
export type ReceiverSettings = z.output<typeof receiverSettings>;
