// The client library's compressors, with no broker.
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { inflate } from "../../src/io/kafka/inflate.ts";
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
