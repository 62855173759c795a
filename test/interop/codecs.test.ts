import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { countItems, SIGNALS } from "../../src/base/model/batch.ts";
import { decodeRequest } from "../../src/base/otlp/codec.ts";
import { MEDIA_TYPES } from "../../src/platform/net/otlp.ts";
import { arbitraryBatch } from "../support/arbitraries.ts";
import { corpusSources } from "../support/corpus.ts";
import { startSink } from "../support/sink.ts";
import { startCollector } from "./peers/collector.ts";
import { relayConfig } from "./peers/configs.ts";
import { freeAddresses } from "./peers/process.ts";
import { encode, send } from "./peers/send.ts";

const ENCODINGS = ["proto", "json"];
let sink, collector, address;

beforeAll(async () => {
  sink = await startSink();
  const [grpc, http] = await freeAddresses(2);
  address = http;
  // With no queue, the Collector has exported a request by the time it answers it.
  const exporters = ENCODINGS.map((encoding) => [
    `otlp_http/${encoding}`,
    { endpoint: sink.url, encoding, sending_queue: { enabled: false }, retry_on_failure: { enabled: false } },
  ]);
  collector = await startCollector(relayConfig(grpc, http, Object.fromEntries(exporters)));
});

afterAll(() => Promise.all([collector?.stop(), sink.close()]));

/**
 * The Collector reads the request and writes it again in both encodings. Crossing from one encoding to the other
 * exposes a mistake that our reader and our writer share.
 */
async function expectRewrittenAs(request, items) {
  await send(address, request);
  const rewritten = sink.requests.splice(0).map((seen) => [seen.headers["content-type"], seen.items]);
  expect(Object.fromEntries(rewritten)).toEqual({ [MEDIA_TYPES.proto]: items, [MEDIA_TYPES.json]: items });
}

describe.each(ENCODINGS)("the Collector reads our %s as we meant it", (encoding) => {
  test.each(SIGNALS)("random %s", async (signal) => {
    // The Collector does not pass on a request with nothing in it.
    const batches = arbitraryBatch(signal).filter((batch) => countItems(batch) > 0);
    const property = fc.asyncProperty(batches, (batch) => expectRewrittenAs(encode(batch, encoding), batch.items));
    await fc.assert(property, { seed: 4317, numRuns: 200 });
  });
});

test.each(corpusSources())("we and the Collector read $name alike", async ({ requests }) => {
  for (const request of requests) {
    const { batch } = decodeRequest(request.signal, request.body, request.encoding);
    await expectRewrittenAs(request, batch.items);
    for (const encoding of ENCODINGS) await expectRewrittenAs(encode(batch, encoding), batch.items);
  }
});
