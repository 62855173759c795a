import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { BatchReader } from "../../../src/io/kafka/batch-reader.ts";
import { receiverSettings } from "../../../src/io/kafka/settings.ts";
import { batchOf, crc32c, sealed } from "./batches.ts";

const readerWith = (settings = {}) =>
  new BatchReader({ crc32c, compressionsAlgorithms: {} }, receiverSettings.parse(settings));
const gzipped = (offset, ...values) => batchOf(offset, values, { compression: "gzip" });
const [a, b] = [Buffer.from("a"), Buffer.from("b")];

test("every value from the asked offset on is read, up to a batch that is cut short", () => {
  const value = fc.option(fc.uint8Array({ maxLength: 300 }).map((bytes) => Buffer.from(bytes)));
  const batch = fc.tuple(fc.array(value, { minLength: 1 }), fc.constantFrom("none", "gzip"), fc.boolean());
  const property = fc.property(fc.array(batch), fc.nat(5), fc.nat(61), (written, from, cut) => {
    const [log, expected] = [[], []];
    let end = 0;
    for (const [values, compression, isControl] of written) {
      log.push(batchOf(end, values, { compression, flags: isControl ? 32 : 0 }));
      if (!isControl) expected.push(...values.map((one, index) => ({ offset: end + index, value: one })));
      end += values.length;
    }
    const answer = Buffer.concat([...log, batchOf(end, [a]).subarray(0, cut)]);
    const { records, next } = readerWith().read(answer, from, end + 1);

    expect(records).toEqual(expected.filter((record) => record.value && record.offset >= from));
    expect(next).toBe(Math.max(from, end));
  });
  fc.assert(property, { seed: 20260412, numRuns: 100 });
});

const changed = (batch, change) => (change(batch), batch);

/** Fetches as from a broker, whose answer starts with the batch that holds the offset. Each has two offsets. */
function readAll(batches, from = 0) {
  const records = [];
  for (let next = from; next < batches.length * 2;) {
    const answer = Buffer.concat(batches.slice(next >> 1));
    const reading = readerWith({ max_inflated_batch_size: "1MiB" }).read(answer, next, batches.length * 2);
    expect(reading.next).toBeLessThanOrEqual(batches.length * 2);
    expect(reading.next).toBeGreaterThan(next);
    records.push(...reading.records);
    next = reading.next;
  }
  return records;
}

test.each([
  ["inflates past max_inflated_batch_size (1048576 bytes)", gzipped(2, a, Buffer.alloc(2 ** 20))],
  ["has over 250000 records", sealed(changed(gzipped(2, a, a), (batch) => batch.writeInt32BE(250_001, 57)))],
  ["is damaged", sealed(changed(gzipped(2, a, a), (batch) => batch.fill(0, 70)))],
  ["is damaged", sealed(changed(batchOf(2, [a, a]), (batch) => batch.writeInt32BE(3, 57)))],
  ["is damaged", changed(batchOf(2, [a, a]), (batch) => batch.writeInt32BE(5, 8))],
  ["its checksum is wrong", changed(batchOf(2, [a, a]), (batch) => batch.write("b", batch.length - 2))],
  ["its checksum is wrong", changed(batchOf(2, [a, a]), (batch) => batch.writeInt32BE(1000, 23))],
  ["its checksum is wrong", changed(batchOf(2, [a, a]), (batch) => batch.writeInt16BE(32, 21))],
  ["its checksum is wrong", changed(batchOf(2 ** 40, [a, a]), (batch) => batch.write("b", batch.length - 2))],
  ["has an unknown compression", batchOf(2, [a, a], { flags: 7 })],
  ["from before Kafka 0.11", changed(batchOf(2, [a, a]), (batch) => batch.writeInt8(1, 16))],
])("a batch that is refused as '%s' is set apart, and its neighbours are read", (reason, bad) => {
  const log = [gzipped(0, a, a), bad, gzipped(4, b, b)];
  const sound = [0, 1, 4, 5].map((offset) => ({ offset, value: offset < 2 ? a : b }));

  for (const from of [0, 3]) {
    const records = readAll(log, from);
    expect(records.filter(({ unreadable }) => !unreadable)).toEqual(sound.filter(({ offset }) => offset >= from));
    expect(records.find(({ offset }) => offset === 3).unreadable).toContain(reason);
  }
});

test("one answer is inflated only so far, over all its partitions, and the rest is left to be fetched again", () => {
  const log = Buffer.concat(Array.from({ length: 9 }, (_, offset) => gzipped(offset, Buffer.alloc(2 ** 20))));
  const reader = readerWith({ max_fetch_size: "1MiB" });
  const readings = [reader.read(log, 0, 9), reader.read(log, 0, 9)];

  expect(readings.flatMap(({ records, next }) => [records.length, next])).toEqual([4, 4, 0, 0]);
});

/** Fetches as from a broker that scans its log for the first batch which says that it ends at the offset or later. */
function scanAll(log, logEnd, answerBytes, from = 0) {
  const records = [];
  for (let next = from; next < logEnd;) {
    const start = log.findIndex((batch) => Number(batch.readBigInt64BE()) + batch.readInt32BE(23) >= next);
    const reading = readerWith().read(Buffer.concat(log.slice(start)).subarray(0, answerBytes), next, logEnd);
    expect(reading.next).toBeGreaterThan(next);
    // Past the end, the broker would send the reader back to the oldest record.
    expect(reading.next).toBeLessThanOrEqual(logEnd);
    records.push(...reading.records);
    next = reading.next;
  }
  return records;
}

const pairAt = (offset, stated = offset) => batchOf(stated, [Buffer.of(offset), Buffer.of(offset + 1)]);
const recordsAt = (...offsets) => offsets.map((offset) => ({ offset, value: Buffer.of(offset) }));

test.each([
  ["far too high in the first batch", 0, 2 ** 40],
  ["far too high in the middle", 2, 2 ** 40],
  ["far too high in the last batch", 6, 2 ** 40],
  ["too high, but inside the log", 2, 6],
  ["too high by one", 2, 3],
  ["too low", 4, 0],
  ["negative", 4, -(2 ** 62)],
])("a first offset that is %s loses and repeats no record", (_name, wrongAt, stated) => {
  const log = [0, 2, 4, 6].map((offset) => pairAt(offset, offset === wrongAt ? stated : offset));

  expect(scanAll(log, 8, Infinity)).toEqual(recordsAt(0, 1, 2, 3, 4, 5, 6, 7));
});

test("a batch that ends an answer is not believed to follow a gap", () => {
  const log = [pairAt(0), pairAt(2, 4), pairAt(4), pairAt(6)];

  expect(scanAll(log, 8, 2 * log[0].length)).toEqual(recordsAt(0, 1, 2, 3, 4, 5, 6, 7));
});

test("a batch with a wrong first offset and no neighbour to place it by is set apart", () => {
  const { records, next } = readerWith().read(pairAt(2, 2 ** 40), 2, 8);

  expect([records, next]).toMatchObject([[{ offset: 2, unreadable: expect.stringContaining("first offset") }], 3]);
});

test("an answer that holds only a misplaced batch which was read before still moves the partition on", () => {
  const answer = Buffer.concat([pairAt(2, 2 ** 40), pairAt(4).subarray(0, 30)]);

  expect(readerWith().read(answer, 2, 8)).toMatchObject({ records: recordsAt(2, 3), next: 4 });
  expect(readerWith().read(answer, 4, 8)).toMatchObject({ records: [{ unreadable: expect.any(String) }], next: 5 });
});

test("a misplaced batch that leaves no room for the next one is read with it from a larger answer", () => {
  const log = Buffer.concat([pairAt(2, 2 ** 40), pairAt(4)]);

  const stuck = readerWith().read(log.subarray(0, -1), 4, 8, true);
  expect(stuck).toMatchObject({ records: [], next: 4, needsLargerAnswer: true });
  expect(readerWith().read(log, 4, 8)).toMatchObject({ records: recordsAt(4, 5), next: 6 });
});

test("a sound log is never misplaced, whatever its gaps and markers, and wherever an answer starts and ends", () => {
  const batch = fc.record({ gap: fc.nat(3), count: fc.integer({ min: 1, max: 4 }), isMarker: fc.boolean() });
  const property = fc.property(fc.array(batch, { minLength: 1 }), fc.nat(300), (written, spareBytes) => {
    const [log, offsets] = [[], []];
    let end = 0;
    for (const { gap, count, isMarker } of written) {
      const own = Array.from({ length: count }, (_, index) => end + gap + index);
      const values = own.map((offset) => Buffer.of(offset));
      log.push(batchOf(end + gap, values, { flags: isMarker ? 32 : 0 }));
      if (!isMarker) offsets.push(...own);
      end += gap + count;
    }
    const answerBytes = Math.max(...log.map(({ length }) => length)) + spareBytes;
    const from = spareBytes % end;

    expect(scanAll(log, end, answerBytes, from)).toEqual(recordsAt(...offsets.filter((offset) => offset >= from)));
  });
  fc.assert(property, { seed: 20270101, numRuns: 200 });
});

test("the gaps of a compacted topic are no damage, nor is a batch written after the broker noted the log's end", () => {
  const log = [pairAt(3), pairAt(10), pairAt(20)];

  for (const batches of [1, 2, 3]) {
    expect(scanAll(log, 22, batches * log[0].length)).toEqual(recordsAt(3, 4, 10, 11, 20, 21));
  }
  expect(readerWith().read(Buffer.concat([pairAt(0), pairAt(2)]), 0, 2).records).toEqual(recordsAt(0, 1, 2, 3));
});
