// The client library's compressors and checksum, with no broker.
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { BatchReader } from "../../src/io/kafka/batch-reader.ts";
import { inflate } from "../../src/io/kafka/inflate.ts";
import { receiverSettings } from "../../src/io/kafka/settings.ts";
import { library } from "./peers/kafka.ts";

const algorithms = library.compressionsAlgorithms;
const repeated = fc
  .tuple(fc.uint8Array({ minLength: 1, maxLength: 600, size: "max" }), fc.oneof(fc.nat(600), fc.nat(200_000)))
  .map(([pattern, bytes]) => Buffer.alloc(bytes + 2, pattern));

test.each(["gzip", "snappy", "lz4"])("%s is read up to the limit, and not one byte past it", (compression) => {
  const property = fc.property(fc.array(repeated, { minLength: 1, maxLength: 4 }), (parts) => {
    const content = Buffer.concat(parts);
    const packed = algorithms[compression].compressSync(content);

    expect(inflate(compression, packed, content.length, algorithms).equals(content)).toBe(true);
    expect(inflate(compression, packed, content.length - 1, algorithms)).toBeUndefined();
  });
  fc.assert(property, { seed: 20260412, numRuns: 60 });
});

test("the blocks of a Java client's snappy count towards one limit", () => {
  const blocks = ["a", "b", "c"].map((letter) => Buffer.alloc(1000, letter));
  const framed = blocks
    .map(algorithms.snappy.compressSync)
    .flatMap((block) => [Buffer.of(0, 0, 0, block.length), block]);
  const packed = Buffer.concat([Buffer.from("82534e41505059000000000100000001", "hex"), ...framed]);

  expect(inflate("snappy", packed, 3000, algorithms).equals(Buffer.concat(blocks))).toBe(true);
  expect(inflate("snappy", packed, 2999, algorithms)).toBeUndefined();
});

test.each(["none", "gzip", "snappy", "lz4"])(
  "any wrong bit in the checked part of a %s batch is found",
  (compression) => {
    const messages = ["first", "second"].map((text) => ({ value: Buffer.from(text) }));
    const { buffer } = library.createRecordsBatch(messages, { compression });
    const read = (batch) => new BatchReader(library, receiverSettings.parse({})).read(batch, 0, 2).records;

    expect(read(buffer).map(({ value }) => String(value))).toEqual(["first", "second"]);
    for (let at = 17; at < buffer.length; at++) {
      const damaged = Buffer.from(buffer);
      damaged[at] ^= 1 << (at % 8);
      expect(read(damaged)).toMatchObject([{ unreadable: expect.stringContaining("its checksum is wrong") }]);
    }
  },
);
