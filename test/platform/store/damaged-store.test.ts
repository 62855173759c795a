import { readFileSync, writeFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "@jest/globals";
import { HEADER_BYTES, MAGIC, recordLength } from "../../../src/platform/store/sealed-record.ts";
import { idsOf, span, traces, unfinishedSpans } from "../../support/builders.ts";
import { killed, startCollector, storeFile } from "../../support/collector.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { copyOf, filesIn } from "../../support/files.ts";
import { down, sinkForTest, startSink } from "../../support/sink.ts";

describe("a damaged store", () => {
  const sent = unfinishedSpans(10, { attributes: { text: "x".repeat(40_000) } });
  let whole;

  beforeAll(async () => {
    const sink = await startSink();
    const first = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
    await first.post(traces(span({ name: "delivered before the damage" })));
    await eventually(async () => (await first.account()).delivered === 1);
    sink.answer = down;
    for (const one of sent) await first.post(traces(one));
    whole = await killed(first, sink);
    await sink.close();
  });

  function damagedBy(damage) {
    const copy = { stateDir: copyOf(whole.stateDir) };
    writeFileSync(storeFile(copy), damage(readFileSync(storeFile(copy))));
    return copy;
  }

  function insideABatch(file) {
    let at = file.indexOf(MAGIC);
    while (recordLength(file.subarray(at)) < 40_000) at = file.indexOf(MAGIC, at + 1);
    return at + 20_000;
  }

  test.each([
    { name: "its first pages zeroed", lost: [0, 0], damage: (file) => file.fill(0, 0, 8192) },
    { name: "its second page zeroed", lost: [0, 0], damage: (file) => file.fill(0, 4096, 8192) },
    { name: "its first pages garbled", lost: [0, 0], damage: (file) => file.fill(0xa5, 100, 8192) },
    { name: "its end cut off", lost: [1, 6], damage: (file) => file.subarray(0, Math.floor(file.length * 0.6)) },
    {
      name: "a stretch overwritten",
      lost: [1, 4],
      damage: (file) => file.fill(0x5a, file.length >> 1, (file.length >> 1) + 50_000),
    },
    { name: "one bit flipped", lost: [1, 1], damage: (file) => ((file[insideABatch(file)] ^= 1), file) },
    { name: "nothing left", lost: [10, 10], damage: () => Buffer.alloc(0) },
  ])("with $name starts, delivers what is intact and says so", async ({ damage, lost }) => {
    const sink = await sinkForTest();
    const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink) }), damagedBy(damage));
    const fresh = span();
    await collector.post(traces(fresh));
    await collector.stop();

    const arrived = idsOf(sink.spans());
    expect(idsOf([...sent, fresh])).toEqual(expect.arrayContaining(arrived));
    expect(arrived).toContain(fresh.spanId);
    expect(11 - arrived.length).toBeGreaterThanOrEqual(lost[0]);
    expect(11 - arrived.length).toBeLessThanOrEqual(lost[1]);
    expect(filesIn(collector.stateDir)).toContain(collector.logged("damaged")[0].setAside);
  });

  test("whose accounts name a key that never was still opens, and shows what waits", async () => {
    const damaged = damagedBy((file) => {
      for (let at = file.indexOf(MAGIC); at !== -1; at = file.indexOf(MAGIC, at + 1)) {
        if (file.indexOf("ledger", at) === at + HEADER_BYTES) file[at + HEADER_BYTES - 3] ^= 1;
      }
      return file;
    });
    const collector = await startCollector(
      relayConfig({ otlp_http: httpTo(await sinkForTest({ answer: down })) }),
      damaged,
    );

    expect(await collector.account()).toMatchObject({ queued: 0, waiting: 10 });
  });
});
