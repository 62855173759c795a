import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { newAuthority } from "../../support/certificates.ts";
import { eventually } from "../../support/eventually.ts";
import { installKafka, installKafkaClient } from "./install.ts";
import { freeAddresses } from "./process.ts";

// On import, so that a first install does not count against a test's time limit.
const jars = join(installKafka(), "*");
const NODE_PATH = installKafkaClient();
// All that the library lacks on Node 20, where the tests themselves use it to look at the broker.
Promise.withResolvers ??= () => {
  const settlers = {};
  return Object.assign(settlers, {
    promise: new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject })),
  });
};
export const library = await import(join(NODE_PATH, "@platformatic/kafka/dist/index.js"));

/** The environment in which spanward finds the client library. */
export const WITH_KAFKA_CLIENT = { NODE_PATH };

const JAVA = [
  ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:+DisableAttachMechanism", "-XX:-UsePerfData"],
  ["-Djava.net.preferIPv4Stack=true", "-cp", jars],
].flat();
const env = { PATH: process.env.PATH };
const runTool = async (...args) => (await promisify(execFile)("java", [...JAVA, ...args], { env })).stdout;

/**
 * Runs one Kafka node, broker and controller, on loopback. It takes plain text at `address`, SASL over TLS at `sasl`,
 * and TLS with a client certificate at `mutual`. Clients of `proxied.target` are told to come back to `proxied.address`.
 * The caller stops it.
 */
export async function startKafka() {
  const folder = mkdtempSync(join(tmpdir(), "spanward-kafka-"));
  const [address, sasl, mutual, controller, proxy, behindProxy] = await freeAddresses(6);
  const authority = newAuthority();
  const user = { username: "tester", password: randomBytes(12).toString("hex") };
  const { key, cert } = authority.issue();
  const login = (module) => `org.apache.kafka.common.security.${module} required`;
  const open = `OPEN://${address},SASL://${sasl},MUTUAL://${mutual}`;
  const properties = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "log.dirs": join(folder, "data"),
    listeners: `${open},PROXIED://${behindProxy},CONTROLLER://${controller}`,
    "advertised.listeners": `${open},PROXIED://${proxy}`,
    "listener.security.protocol.map": "OPEN:PLAINTEXT,SASL:SASL_SSL,MUTUAL:SSL,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "inter.broker.listener.name": "OPEN",
    "controller.listener.names": "CONTROLLER",
    "controller.quorum.voters": `1@${controller}`,
    "metric.reporters": "",
    "num.partitions": 4,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 2 ** 21,
    "ssl.keystore.type": "PEM",
    "ssl.keystore.location": join(folder, "server.pem"),
    "ssl.truststore.type": "PEM",
    "ssl.truststore.location": join(folder, "ca.pem"),
    "listener.name.mutual.ssl.client.auth": "required",
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": true,
    "super.users": "User:ANONYMOUS",
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
    "listener.name.sasl.plain.sasl.jaas.config": `${login("plain.PlainLoginModule")} user_tester="${user.password}";`,
    "listener.name.sasl.scram-sha-256.sasl.jaas.config": `${login("scram.ScramLoginModule")};`,
    "listener.name.sasl.scram-sha-512.sasl.jaas.config": `${login("scram.ScramLoginModule")};`,
  };
  const config = join(folder, "server.properties");
  writeFileSync(
    config,
    Object.entries(properties)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(""),
  );
  writeFileSync(join(folder, "server.pem"), key + cert);
  writeFileSync(join(folder, "ca.pem"), authority.ca);
  const scram = [256, 512].flatMap((bits) => [
    "--add-scram",
    `SCRAM-SHA-${bits}=[name=tester,password=${user.password}]`,
  ]);
  await runTool("kafka.tools.StorageTool", "format", "-t", "spanward-interop-0000A", "-c", config, ...scram);

  let kill;
  async function launch() {
    const child = spawn("java", [...JAVA, "kafka.Kafka", config], { env, stdio: ["ignore", "pipe", "pipe"] });
    const closed = once(child, "close");
    kill = (signal) => (child.kill(signal), closed);
    let output = "";
    const note = (text) => (output = output.includes("Kafka Server started") ? output : output + text);
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", note);
    const isReady = () => {
      if (child.exitCode !== null) throw new Error(`It exited with ${child.exitCode}`);
      return output.slice(-100_000).includes("Kafka Server started");
    };
    await eventually(isReady, "it to be ready", 180_000).catch(async (error) => {
      await kill("SIGKILL");
      throw new Error(`Kafka did not start. ${error.message}.\n${output.slice(-4000)}`, { cause: error });
    });
  }
  await launch();

  async function using(Client, options, use) {
    const client = new Client({ clientId: "test", bootstrapBrokers: [address], ...options });
    return use(client).finally(() => client.close());
  }
  const admin = (use) => using(library.Admin, {}, use);
  // Tests poll these, so the clients are kept.
  const observers = new Map();
  function observer(groupId) {
    const options = { clientId: "test", bootstrapBrokers: [address], groupId, retryDelay: 100, retries: 20 };
    if (!observers.has(groupId)) observers.set(groupId, new library.Consumer(options));
    return observers.get(groupId);
  }
  const endOffsets = async (topic): Promise<number[]> =>
    (await observer("none").listOffsets({ topics: [topic], timestamp: -1n })).get(topic).map(Number);

  return {
    address,
    sasl,
    mutual,
    proxied: { address: proxy, target: behindProxy },
    authority,
    user,
    admin,
    endOffsets,
    async createTopic(topic, partitions, settings = {}) {
      const configs = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
      await admin((client) => client.createTopics({ topics: [topic], partitions, replicas: 1, configs }));
      await eventually(() => endOffsets(topic).catch(() => false), `a leader for ${topic}`);
    },
    /** In one batch for each partition. */
    produce: (messages, compression = "none") =>
      using(library.Producer, {}, (producer) => producer.send({ messages, compression })),
    /** From now on, `user` may do to the topic only what some call of this has allowed. */
    allow(topic, operation) {
      const resource = { resourceType: library.ResourceTypes.TOPIC, resourceName: topic };
      const who = { principal: `User:${user.username}`, host: "*", operation: library.AclOperations[operation] };
      const how = {
        resourcePatternType: library.ResourcePatternTypes.LITERAL,
        permissionType: library.AclPermissionTypes.ALLOW,
      };
      return admin((client) => client.createAcls({ creations: [{ ...resource, ...who, ...how }] }));
    },
    /** Every record of the topic, read with the library's own consumer. */
    async records(topic) {
      const count = (await endOffsets(topic)).reduce((total, end) => total + end);
      const groupId = `reader-${randomBytes(4).toString("hex")}`;
      return using(library.Consumer, { groupId, maxWaitTime: 100 }, async (consumer) => {
        const stream = await consumer.consume({ topics: [topic], mode: "earliest", autocommit: false });
        const found = [];
        if (count > 0)
          await new Promise((resolve) => stream.on("data", (one) => found.push(one) === count && resolve(0)));
        await stream.close();
        return found;
      });
    },
    /** The group's committed offsets in one topic, by partition. */
    async committed(groupId, topic) {
      const partitions = (await endOffsets(topic)).map((_, index) => index);
      const offsets = await observer(groupId).listCommittedOffsets({ topics: [{ topic, partitions }] });
      return offsets.get(topic).map(Number);
    },
    /** Flips one bit on the broker's disk, in the byte of the partition's log that `placeIn` picks. */
    damage(topic, partition, placeIn) {
      const file = join(folder, "data", `${topic}-${partition}`, `${"0".repeat(20)}.log`);
      const log = readFileSync(file);
      log[placeIn(log)] ^= 1;
      writeFileSync(file, log, { flag: "r+" });
    },
    /** Writes each line as a record, with the Java client. */
    async produceLines(topic, lines, compression) {
      const args = ["--bootstrap-server", address, "--topic", topic, "--compression-codec", compression];
      const running = promisify(execFile)("java", [...JAVA, "org.apache.kafka.tools.ConsoleProducer", ...args], {
        env,
      });
      running.child.stdin.end(lines.join("\n"));
      await running;
    },
    /** What `kafka-consumer-groups.sh` prints. */
    groupTool: (...args) =>
      runTool("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server", address, ...args),
    /** Stops the broker, does something meanwhile, and starts it again on the same data. */
    async restart(meanwhile) {
      await kill("SIGTERM");
      await meanwhile().finally(launch);
    },
    async stop() {
      await Promise.all(Array.from(observers.values(), (client) => client.close()));
      await kill("SIGKILL");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
