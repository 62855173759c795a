import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { decodeRequest } from "../../../src/base/otlp/codec.ts";
import { assign, nameOf } from "../../../src/io/kafka/assignment.ts";
import { fromCommit, toCommit } from "../../../src/io/kafka/checkpoint.ts";
import { saramaPartition } from "../../../src/io/kafka/partitioner.ts";
import { bytesOf, firstBatch, recordsOf } from "../../../src/io/kafka/records.ts";
import { span, traceIdOf, traces } from "../../support/builders.ts";

const seeded = { seed: 20260301 };

// FNV-1a's published values for these keys, of which the first has its sign bit set.
test.each([
  ["a", 0xe40c292c],
  ["foo", 0xa9f37ed7],
  ["fooba", 0x39aaa18a],
])("the partition of %s is the size of its signed hash's remainder", (key, hash) => {
  for (const partitions of [1, 7, 1000]) expect(saramaPartition(key, partitions)).toBe(Math.abs(hash | 0) % partitions);
});

describe("a checkpoint", () => {
  const owedAt = (offset) => ({ offset, index: 0, hasEarlierParts: false });
  const spread = (count) => {
    let offset = 0;
    const gaps = fc.sample(fc.noBias(fc.integer({ min: 1, max: 20 })), { ...seeded, numRuns: count });
    return { owed: gaps.map((gap) => owedAt((offset += gap))), end: offset + 1 };
  };

  test("comes back from its commit, whose offset is that of the first trace owed", () => {
    const owed = fc.record({ offset: fc.nat(1e6), index: fc.nat(300), hasEarlierParts: fc.boolean() });
    const property = fc.property(fc.array(owed), fc.nat(), (relative, base) => {
      const start = base * 2 ** 20;
      const sorted = relative
        .map((one) => ({ ...one, offset: start + one.offset }))
        .sort((a, b) => a.offset - b.offset);
      const checkpoint = { owed: sorted, end: start + 1e6 + 1 };
      const commit = toCommit(checkpoint);

      expect(commit.offset).toBe(sorted[0]?.offset ?? checkpoint.end);
      expect(fromCommit(commit)).toEqual(checkpoint);
    });
    fc.assert(property, seeded);
  });

  test("holds 4,000 open traces, and is withheld when a broker would refuse it", () => {
    expect(toCommit(spread(4000)).metadata.length).toBeLessThanOrEqual(4096);
    expect(toCommit(spread(20_000))).toBeUndefined();
  });

  test.each(["", "another-client-1234", "spanward1:damaged"])(
    "with metadata %j owes all from its offset",
    (metadata) => {
      expect(fromCommit({ offset: 7, metadata })).toEqual({ end: 7, owed: [] });
    },
  );
});

test("partitions are shared evenly, and a join or a leave moves no more of them than it must", () => {
  const property = fc.property(fc.nat(40), fc.array(fc.option(fc.nat()), { maxLength: 15 }), (count, changes) => {
    let owners = new Map([["first", []]]);
    for (const [number, leaver] of changes.entries()) {
      if (leaver === null || leaver % 2 || owners.size === 1) owners.set(`member ${number}`, []);
      else owners.delete([...owners.keys()][leaver % owners.size]);
      const members = new Map([...owners].map(([id, owned]) => [id, { topics: ["t"], owned }]));
      const next = assign(members, new Map([["t", count]]));

      const all = [...next.values()].flat().map(({ index }) => index);
      expect(all.sort((a, b) => a - b)).toEqual([...Array(count).keys()]);
      for (const [id, now] of next) {
        const before = owners.get(id).map(nameOf);
        expect(Math.abs(now.length - count / next.size)).toBeLessThan(1);
        expect(now.filter((one) => before.includes(nameOf(one)))).toHaveLength(Math.min(before.length, now.length));
      }
      owners = next;
    }
  });
  fc.assert(property, seeded);
});

test("a partition that two members claim goes to one, and none goes to a member that does not read its topic", () => {
  const claimant = { topics: ["a"], owned: [{ topic: "a", index: 0 }] };
  const members = new Map(Object.entries({ x: claimant, y: claimant, z: { topics: ["b"], owned: [] } }));
  const result = assign(members, new Map(Object.entries({ a: 2, b: 1 })));

  expect([...result.values()].map((own) => own.map(nameOf))).toEqual([["a-0"], ["a-1"], ["b-0"]]);
});

test.each([
  ["otlp_proto", "proto"],
  ["otlp_json", "json"],
])("%s records hold every span once, under its trace id, in batches within the limit", (encoding, format) => {
  const property = fc.property(fc.array(fc.tuple(fc.nat(3), fc.nat(9000))), (shapes) => {
    const spans = shapes.map(([id, length]) =>
      span({ traceId: traceIdOf(id + 1), attributes: { text: '"'.repeat(length) } }),
    );
    const records = recordsOf(traces(spans), true, encoding, 4096);
    const stored = records.flatMap(({ key, value }) =>
      decodeRequest("traces", value, format).batch.items.map(({ spanId }) => key + spanId),
    );

    expect(stored.sort()).toEqual(spans.map(({ traceId, spanId }) => traceId + spanId).sort());
    while (records.length > 0)
      expect(bytesOf(records.splice(0, firstBatch(records, 4096).length))).toBeLessThanOrEqual(4096);
  });
  fc.assert(property, seeded);
});
