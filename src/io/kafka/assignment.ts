// Who in the group reads which partition, and how Kafka's consumer protocol spells that.
import { groupBy } from "../../base/util/group-by.ts";
import type { Library, Reader, Writer } from "./library.ts";

/** The first version in which a member says what it owns. */
const PROTOCOL_VERSION = 1;
const NO_USER_DATA = -1;

export interface PartitionId {
  readonly topic: string;
  readonly index: number;
}

export interface Subscription {
  readonly topics: readonly string[];
  readonly owned: readonly PartitionId[];
}

export const nameOf = ({ topic, index }: PartitionId): string => `${topic}-${index}`;

/** Shares each topic evenly, and moves no more partitions than that takes, because a move loses trace memory. */
export function assign(members: ReadonlyMap<string, Subscription>, counts: ReadonlyMap<string, number>) {
  const result = new Map(Array.from(members.keys(), (id): [string, PartitionId[]] => [id, []]));
  for (const [topic, count] of counts) {
    const free = new Set(Array.from({ length: count }, (_, index) => index));
    const readers = [...members]
      .filter(([, { topics }]) => topics.includes(topic))
      .map(([id, { owned }]) => ({
        all: result.get(id)!,
        own: owned.filter((one) => one.topic === topic && free.delete(one.index)).map(({ index }) => index),
      }))
      .sort((a, b) => b.own.length - a.own.length || a.all.length - b.all.length);
    const shareOf = (rank: number): number =>
      Math.floor(count / readers.length) + Number(rank < count % readers.length);
    const spare = [...free, ...readers.flatMap(({ own }, rank) => own.splice(shareOf(rank)))];
    for (const [rank, { all, own }] of readers.entries()) {
      for (const index of [...own, ...spare.splice(0, shareOf(rank) - own.length)]) all.push({ topic, index });
    }
  }
  return result;
}

export function encodeSubscription(library: Library, { topics, owned }: Subscription): Buffer {
  const writer = library.Writer.create().appendInt16(PROTOCOL_VERSION);
  writer.appendArray([...topics], (out, topic) => out.appendString(topic, false), false, false);
  return writePartitions(writer.appendInt32(NO_USER_DATA), owned).buffer;
}

export function decodeSubscription(library: Library, bytes: Buffer): Subscription {
  const reader = library.Reader.from(bytes);
  reader.readInt16();
  const topics = reader.readArray((from) => from.readString(false), false, false);
  reader.readInt32();
  return { topics, owned: readPartitions(reader) };
}

export const encodeAssignment = (library: Library, partitions: readonly PartitionId[]): Buffer =>
  writePartitions(library.Writer.create().appendInt16(PROTOCOL_VERSION), partitions).appendInt32(NO_USER_DATA).buffer;

export function decodeAssignment(library: Library, bytes: Buffer): PartitionId[] {
  const reader = library.Reader.from(bytes);
  reader.readInt16();
  return readPartitions(reader);
}

/** In the form that requests take. */
export const byTopic = <Id extends PartitionId, Entry>(partitions: Iterable<Id>, entryOf: (id: Id) => Entry) =>
  Array.from(
    groupBy(partitions, ({ topic }) => topic),
    ([name, own]) => ({ name, partitions: own.map(entryOf) }),
  );

const writePartitions = (writer: Writer, partitions: readonly PartitionId[]): Writer =>
  writer.appendArray(
    byTopic(partitions, ({ index }) => index),
    (out, topic) =>
      out
        .appendString(topic.name, false)
        .appendArray(topic.partitions, (to, index) => to.appendInt32(index), false, false),
    false,
    false,
  );

function readPartitions(reader: Reader): PartitionId[] {
  const readTopic = (from: Reader): PartitionId[] => {
    const topic = from.readString(false);
    return from.readArray(() => ({ topic, index: from.readInt32() }), false, false);
  };
  return reader.readArray(readTopic, false, false).flat();
}
