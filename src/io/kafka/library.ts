// The client library is an optional peer, so it is loaded on use and the part that we call is declared here.
// We use its wire protocol and not its consumer, which cannot commit metadata or hold back a rebalance.
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import type { ConnectionOptions as TlsOptions } from "node:tls";
import { pathToFileURL } from "node:url";
import { UserError } from "../../base/util/errors.ts";
import type { Compression } from "./inflate.ts";

const PACKAGE = "@platformatic/kafka";
const VERSION = "1.35";

export interface Connection {
  readonly socket: Socket | undefined;
  connect(host: string, port: number): Promise<void>;
  on(event: "error", listener: () => void): void;
}

interface ConnectionOptions {
  connectTimeout: number;
  requestTimeout: number;
  tls: TlsOptions | undefined;
  sasl: { mechanism: string; username: string; password: string } | undefined;
}

export interface Api<Request extends unknown[], Response> {
  readonly api: { async(connection: Connection, ...request: Request): Promise<Response> };
}

interface Coded {
  errorCode: number;
}
type ByTopic<Partition> = { name: string; partitions: (Partition & { partitionIndex: number })[] }[];
type Member = [groupId: string, generation: number, memberId: string, instanceId: null];

interface Node {
  nodeId: number;
  host: string;
  port: number;
}

interface Message {
  topic: string;
  partition: number;
  key: Buffer | null;
  value: Buffer;
}

type FetchFrom = {
  partition: number;
  fetchOffset: bigint;
  partitionMaxBytes: number;
  currentLeaderEpoch: -1;
  lastFetchedEpoch: -1;
};

type FetchRequest = [
  maxWaitMs: number,
  minBytes: number,
  maxBytes: number,
  isolation: 0,
  sessionId: 0,
  sessionEpoch: -1,
  topics: { topicId: string; partitions: FetchFrom[] }[],
  forgotten: [],
  rack: "",
];

/** `false` asks for the older layout of the group protocol, with fixed-size lengths and no tags. */
export interface Writer {
  readonly buffer: Buffer;
  appendInt16(value: number): Writer;
  appendInt32(value: number): Writer;
  appendString(value: string, compact: false): Writer;
  appendArray<T>(items: T[], write: (writer: Writer, item: T) => void, compact: false, tags: false): Writer;
}

export interface Reader {
  skip(bytes: number): Reader;
  readInt16(): number;
  readInt32(): number;
  readInt64(): bigint;
  readBytes(): Buffer;
  readString(compact: boolean): string;
  readArray<T>(read: (reader: Reader) => T, compact: boolean, tags: boolean): T[];
}

/** These versions of the requests work from Kafka 3.0 on. */
export interface Library {
  Connection: new (clientId: string, options: ConnectionOptions) => Connection;
  Writer: { create(): Writer };
  Reader: { from(bytes: Buffer): Reader };
  protocolErrorsCodesById: Record<number, string | undefined>;
  compressionsAlgorithms: Record<Compression, { available: boolean; decompressSync(packed: Buffer): Buffer }>;
  createAPI<Request extends unknown[], Response>(
    key: number,
    version: number,
    write: (...request: Request) => Writer,
    read: (correlationId: number, key: number, version: number, reader: Reader) => Response,
  ): Api<Request, Response>["api"];
  murmur2(key: string): number;
  metadataV9: Api<
    [topics: string[] | null, create: boolean],
    { brokers: Node[]; topics: (Coded & ByTopic<{ leaderId: number }>[number] & { isInternal: boolean })[] }
  >;
  produceV9: Api<
    [acks: number, timeoutMs: number, messages: Message[], options: { compression: string }],
    { responses: { partitionResponses: (Coded & { index: number })[] }[] }
  >;
  fetchV12: { createRequest: (...request: FetchRequest) => Writer };
  listOffsetsV7: Api<
    [replica: -1, isolation: 0, topics: ByTopic<{ currentLeaderEpoch: -1; timestamp: bigint }>],
    { topics: ByTopic<Coded & { offset: bigint }> }
  >;
  findCoordinatorV4: Api<[keyType: 0, groupIds: string[]], { coordinators: (Coded & Node)[] }>;
  joinGroupV7: Api<
    [
      groupId: string,
      sessionMs: number,
      rebalanceMs: number,
      memberId: string,
      instanceId: null,
      protocolType: string,
      protocols: { name: string; metadata: Buffer }[],
    ],
    Coded & { generationId: number; memberId: string; members: { memberId: string; metadata: Buffer }[] }
  >;
  syncGroupV5: Api<
    [...Member, protocolType: string, protocol: string, assignments: { memberId: string; assignment: Buffer }[]],
    Coded & { assignment: Buffer }
  >;
  heartbeatV4: Api<Member, Coded>;
  leaveGroupV4: Api<[groupId: string, members: { memberId: string }[]], Coded>;
  offsetCommitV8: Api<
    [...Member, topics: ByTopic<{ committedOffset: bigint; committedLeaderEpoch: -1; committedMetadata: string }>],
    { topics: ByTopic<Coded> }
  >;
  offsetFetchV8: Api<
    [groups: { groupId: string; topics: { name: string; partitionIndexes: number[] }[] }[], stableOnly: false],
    { groups: (Coded & { topics: ByTopic<Coded & { committedOffset: bigint; metadata: string | null }> })[] }
  >;
}

export async function loadLibrary(componentId: string): Promise<Library> {
  let file: string;
  try {
    file = createRequire(import.meta.url).resolve(PACKAGE);
  } catch {
    throw new UserError(
      `${componentId} needs the Kafka client, which is not installed. Run \`npm install ${PACKAGE}@${VERSION}\` ` +
        "where spanward is installed, with --global if spanward is.",
    );
  }
  return (await import(pathToFileURL(file).href)) as Library;
}
