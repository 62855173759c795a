// The client library is an optional peer that needs a newer Node than we do. So it is loaded on use, and the part that
// we call is declared here.
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { pathToFileURL } from "node:url";
import { UserError } from "../../base/util/errors.ts";
import type { Address } from "../../platform/net/address.ts";

const PACKAGE = "@platformatic/kafka";
const VERSION = "2.15";
const OLDEST_NODE = "22.22";

type Callback<Result> = (error: unknown, result?: Result) => void;

/** One version of one request. */
export interface Api {
  readonly version: number;
  async(connection: object, ...request: unknown[]): Promise<unknown>;
}

export interface ConnectionPool extends Iterable<[string, { socket?: Socket }]> {
  get(broker: Address | undefined): Promise<object>;
  getFirstAvailable(brokers: readonly Address[], callback?: Callback<object>): Promise<object>;
  on(event: "failed" | "disconnect", listener: (about: { broker: Address }) => void): this;
  close(): Promise<void>;
}

export interface Metadata {
  readonly brokers: ReadonlyMap<number, Address>;
  readonly topics: ReadonlyMap<string, { partitionsCount: number }>;
}

declare const GET_API: unique symbol;
declare const GET_BOOTSTRAP_CONNECTION: unique symbol;

export interface KafkaClient {
  readonly connections: ConnectionPool;
  metadata(options: { topics: string[] }): Promise<Metadata>;
  clearMetadata(): void;
  close(): Promise<void>;
  on(event: "client:metadata", listener: (metadata: Metadata) => void): void;
  on(event: "error" | "consumer:heartbeat:end", listener: () => void): void;
  /** Finds the newest version that both the library and the broker have. */
  [GET_API](name: string, callback: Callback<Api>): void;
  [GET_BOOTSTRAP_CONNECTION](callback: Callback<object>): void;
}

export interface ProducerClient extends KafkaClient {
  send(options: { messages: object[]; acks: number }): Promise<unknown>;
}

export interface ConsumerClient extends KafkaClient {
  groupId: string;
  memberId: string | null;
  readonly generationId: number;
  readonly assignments: { topic: string; partitions: number[] }[] | null;
  readonly topics: { clear(): void; trackAll(topics: string[]): void };
  joinGroup(options: { protocolsMetadata(): Buffer }): Promise<unknown>;
  findGroupCoordinator(): Promise<number>;
  listOffsets(options: object): Promise<Map<string, bigint[]>>;
}

/** `false` asks for the older layout, with lengths of a fixed size and no tags. */
interface Writer {
  readonly buffer: Buffer;
  appendInt32(value: number): Writer;
  appendString(value: string, compact: false): Writer;
  appendArray<T>(items: T[], write: (writer: Writer, item: T) => void, compact: false, tags: false): Writer;
}

export interface Reader {
  skip(bytes: number): Reader;
  readInt16(): number;
  readInt32(): number;
  readInt64(): bigint;
  readBytes(compact: false): Buffer;
  readString(compact: false): string;
  readArray<T>(read: () => T, compact: false, tags: false): T[];
}

export interface Library {
  readonly kGetApi: typeof GET_API;
  readonly kGetBootstrapConnection: typeof GET_BOOTSTRAP_CONNECTION;
  Producer: new (options: object) => ProducerClient;
  Consumer: new (options: object) => ConsumerClient;
  ConnectionPool: new (clientId: string, options: object) => ConnectionPool;
  Writer: { create(): Writer };
  Reader: { from(bytes: Buffer): Reader };
  protocolErrorsCodesById: Record<number, string | undefined>;
  compressionsAlgorithms: Record<"snappy" | "lz4", { decompressSync(packed: Buffer): Buffer }>;
  [fetch: `fetchV${number}`]: { createRequest: unknown };
  createAPI(key: number, version: number, write: unknown, read: unknown, ...hasTags: [false, false]): Api;
  crc32c(bytes: Buffer): number;
  /** The hash of a key, as Java clients take it. */
  compatibilityPartitioner(message: null, key: Buffer): number;
}

export async function loadLibrary(componentId: string): Promise<Library> {
  const { node } = process.versions;
  if (node.localeCompare(OLDEST_NODE, "en", { numeric: true }) < 0 || node.startsWith("23.")) {
    throw new UserError(
      `${componentId} needs Node ${OLDEST_NODE}, or 24 or later, as the Kafka client does. This is ${node}.`,
    );
  }
  const refusal = (problem: string): UserError =>
    new UserError(
      `${componentId} needs the Kafka client, ${problem}. Run \`npm install ${PACKAGE}@${VERSION}\` ` +
        "where spanward is installed, with --global if spanward is.",
    );
  let file: string;
  try {
    file = createRequire(import.meta.url).resolve(PACKAGE);
  } catch {
    throw refusal("which is not installed");
  }
  const { version } = createRequire(file)("../package.json") as { version: string };
  // We replace two of its inner methods, and rely on when it calls them.
  if (!version.startsWith(`${VERSION}.`)) throw refusal(`in version ${VERSION} and not the installed ${version}`);
  return (await import(pathToFileURL(file).href)) as Library;
}
