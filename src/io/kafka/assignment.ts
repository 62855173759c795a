// Who in the group reads which partition.
import { groupBy } from "../../base/util/group-by.ts";
import type { Library, Metadata } from "./library.ts";

export interface PartitionId {
  readonly topic: string;
  readonly index: number;
}

interface Subscription {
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

/** Groups partitions by their topic, as Kafka's requests list them. */
export const byTopic = <Id extends PartitionId, Entry>(partitions: Iterable<Id>, entryOf: (id: Id) => Entry) =>
  Array.from(
    groupBy(partitions, ({ topic }) => topic),
    ([name, own]) => ({ name, partitions: own.map(entryOf) }),
  );

/** What a member tells the leader. Released workers expect this layout, which is that of the protocol's own list. */
export const encodeOwned = (library: Library, owned: readonly PartitionId[]): Buffer =>
  library.Writer.create().appendArray(
    byTopic(owned, ({ index }) => index),
    (out, { name, partitions }) =>
      out.appendString(name, false).appendArray(partitions, (to, index) => to.appendInt32(index), false, false),
    false,
    false,
  ).buffer;

function decodeOwned(library: Library, bytes: Buffer): PartitionId[] {
  const reader = library.Reader.from(bytes);
  const readTopic = (): PartitionId[] => {
    const topic = reader.readString(false);
    return reader.readArray(() => ({ topic, index: reader.readInt32() }), false, false);
  };
  return bytes.length === 0 ? [] : reader.readArray(readTopic, false, false).flat();
}

/** `assign`, as the library calls it. Its own sticky assigner can leave a member idle, and evens out no single topic. */
export const assignerOf =
  (library: Library) =>
  (_own: string, members: Map<string, { topics: string[]; metadata: Buffer }>, _topics: unknown, known: Metadata) => {
    const subscriptions = new Map<string, Subscription>();
    for (const [id, { topics, metadata }] of members) {
      subscriptions.set(id, { topics, owned: decodeOwned(library, metadata) });
    }
    const counts = new Map(Array.from(known.topics, ([name, topic]) => [name, topic.partitionsCount]));
    return Array.from(assign(subscriptions, counts), ([memberId, own]) => ({
      memberId,
      assignments: byTopic(own, ({ index }) => index).map(({ name, partitions }) => ({ topic: name, partitions })),
    }));
  };
