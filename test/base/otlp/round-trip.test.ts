import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { SIGNALS } from "../../../src/base/model/batch.ts";
import { decodeRequest, encodeJson, encodeProto } from "../../../src/base/otlp/codec.ts";
import { arbitraryRequest } from "../../support/arbitraries.ts";
import { span, traces } from "../../support/builders.ts";
import { startCollector } from "../../support/collector.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { reflectDecode } from "../../support/otlp-reflection.ts";
import { sinkForTest } from "../../support/sink.ts";

test.each(SIGNALS)("every field of %s survives protobuf and JSON", (signal) => {
  fc.assert(
    fc.property(arbitraryRequest(signal), (body) => {
      const sent = reflectDecode(signal, body);
      const { batch, rejected, message } = decodeRequest(signal, body, "proto");
      const viaJson = decodeRequest(signal, Buffer.from(encodeJson(batch)), "json").batch;

      expect({ rejected, message }).toEqual({ rejected: 0, message: "" });
      expect(reflectDecode(signal, encodeProto(batch))).toEqual(sent);
      expect(reflectDecode(signal, encodeProto(viaJson))).toEqual(sent);
    }),
    { seed: 1, numRuns: 120 },
  );
});

describe("a running collector with no processors", () => {
  test.each(SIGNALS)("passes on every field of %s", async (signal) => {
    const sink = await sinkForTest();
    const server = await startCollector(relayConfig({ otlp_http: httpTo(sink) }));
    for (const body of fc.sample(arbitraryRequest(signal), { seed: 2, numRuns: 15 })) {
      const before = sink.requests.length;
      const headers = { "content-type": "application/x-protobuf" };
      await fetch(`${server.url}/v1/${signal}`, { method: "POST", headers, body });
      await eventually(() => sink.requests.length > before);

      expect(reflectDecode(signal, sink.requests[before].body)).toEqual(reflectDecode(signal, body));
    }
  });
});

test("texts that nearly match, or whose length prefix changes width, stay what they were", () => {
  const length = fc.oneof(
    fc.nat(70),
    ...[128, 16_384, 65_536].map((edge) => fc.integer({ min: edge - 12, max: edge + 2 })),
  );
  const text = fc
    .tuple(length, fc.nat(70), fc.constantFrom("", "b", "é", "€", "😀"))
    .map(([size, at, odd]) => "a".repeat(Math.min(at, size)) + odd + "a".repeat(Math.max(0, size - at)));
  fc.assert(
    fc.property(fc.array(fc.tuple(text, text), { maxLength: 30, size: "max" }), (pairs) => {
      const sent = span();
      sent.attributes = new Map(pairs);
      const body = encodeProto(traces(sent));
      expect(() => reflectDecode("traces", body)).not.toThrow();
      expect([...decodeRequest("traces", body, "proto").batch.items[0].attributes]).toEqual([...sent.attributes]);
    }),
    { seed: 1, numRuns: 150 },
  );
});
