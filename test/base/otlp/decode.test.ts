import { describe, expect, test } from "@jest/globals";
import { decodeRequest, encodeJson, encodeProto } from "../../../src/base/otlp/codec.ts";
import { MAX_RECORDS, MAX_VALUE_DEPTH, MAX_VALUES } from "../../../src/base/otlp/decoding.ts";
import { logRecord, logs, metric, metrics, span, TRACE_ID, traceIdOf, traces } from "../../support/builders.ts";
import { reflectDecode } from "../../support/otlp-reflection.ts";

const IDS = `"traceId":"${TRACE_ID}","spanId":"00000000000000a1"`;
const request = (...spans) => `{"resourceSpans":[{"scopeSpans":[{"spans":[${spans.map((one) => `{${one}}`)}]}]}]}`;
const decodeJson = (text, signal = "traces") => decodeRequest(signal, Buffer.from(text), "json");
const valueOf = (json) =>
  decodeJson(request(`${IDS},"attributes":[{"key":"k","value":${json}}]`)).batch.items[0].attributes.get("k");
const refusal = (reason, message) => expect.objectContaining({ reason, message: expect.stringContaining(message) });

describe("OTLP/JSON", () => {
  test.each([
    ['{"intValue":"25"}', 25n],
    ['{"intValue":25}', 25n],
    ['{"intValue":9007199254740993}', 9007199254740993n],
    ['{"intValue": -9223372036854775808}', -(2n ** 63n)],
    ['{"intValue":1e21}', 1e21],
    ['{"int_value":"7"}', 7n],
    ['{"doubleValue":null}', NaN],
    ['{"doubleValue":"NaN"}', NaN],
    ['{"doubleValue":"-Infinity"}', -Infinity],
    ['{"doubleValue":100000000000000000000}', 1e20],
    ['{"stringValue":"a","doubleValue":null}', "a"],
    ['{"stringValue":"{\\"intValue\\":9007199254740993}"}', '{"intValue":9007199254740993}'],
    ['{"stringValue":"\\ud800"}', "\ufffd"],
    ["{}", null],
    ["null", null],
  ])("reads %s", (json, expected) => expect(valueOf(json)).toBe(expected));

  test("keeps a bare nanosecond time exact, and writes NaN as text", () => {
    const text = request(
      `${IDS},"startTimeUnixNano":1697982593201347751,"attributes":[{"key":"k","value":{"doubleValue":null}}]`,
    );
    const written = encodeJson(decodeJson(text).batch);

    expect(written).toContain('"startTimeUnixNano":"1697982593201347751"');
    expect(written).toContain('"doubleValue":"NaN"');
  });

  test.each([TRACE_ID.toUpperCase(), "W47/95gDgQPSabYzgT/GDA=="])("reads the trace id %s", (id) => {
    const [decoded] = decodeJson(request(`"traceId":"${id}","spanId":"00000000000000A1","parentSpanId":""`)).batch
      .items;

    expect(decoded).toMatchObject({ traceId: TRACE_ID, spanId: "00000000000000a1", parentSpanId: "" });
  });

  test("reads enum names, a byte order mark and snake_case, and ignores unknown keys", () => {
    const text = request(
      `${IDS},"kind":"SPAN_KIND_SERVER","status":{"code":"STATUS_CODE_ERROR"},"future":{"a":[1]},"trace_state":"a=b"`,
    );

    expect(decodeJson(`\ufeff${text}`).batch.items).toMatchObject([{ kind: 2, statusCode: 2, traceState: "a=b" }]);
  });

  test.each([
    ['{"resourceSpans":[{"instrumentationLibrarySpans":[{}]}]}', "instrumentationLibrarySpans"],
    ['{"resourceLogs":[]}', "has no resourceSpans"],
  ])("warns that nothing was read from %s", (text, message) => {
    expect(decodeJson(text)).toMatchObject({ rejected: 0, message: expect.stringContaining(message) });
  });

  test.each([
    ['"traceId":"private words","spanId":"00000000000000a2"', "traceId"],
    [`"traceId":"${"0".repeat(32)}","spanId":"00000000000000a2"`, "traceId"],
    [`"traceId":"${TRACE_ID}"`, "spanId"],
    [`${IDS},"parentSpanId":"abc"`, "parentSpanId"],
    [`${IDS},"name":["private words"]`, "name must be a string"],
    [`${IDS},"endTimeUnixNano":"private words"`, "endTimeUnixNano"],
    [`${IDS},"attributes":{"private words":1}`, "attributes must be an array"],
  ])("rejects only the span with %s", (bad, cause) => {
    const { batch, rejected, message } = decodeJson(request(bad, IDS));

    expect([batch.items.length, rejected]).toEqual([1, 1]);
    expect(message).toContain(cause);
    expect(message).not.toContain("private");
  });

  test.each(['{"resourceSpans":[{"private', "[]", '{"resourceSpans":"private"}', ""])("refuses %j", (text) => {
    expect(() => decodeJson(text)).toThrow(refusal("malformed", ""));
    expect(() => decodeJson(text)).not.toThrow(/private/);
  });
});

describe("protobuf", () => {
  const decode = (batch) => decodeRequest(batch.signal, encodeProto(batch), "proto");

  test("rejects only the span with a 32-byte trace id", () => {
    const { batch, rejected } = decode(traces(span({ traceId: TRACE_ID.repeat(2) }), span({ name: "good" })));

    expect([batch.items.map(({ name }) => name), rejected]).toEqual([["good"], 1]);
  });

  test("keeps a log record whose trace id is not valid, and says that the id was cleared", () => {
    const { batch, message } = decode(logs(logRecord({ traceId: "abcd", body: "kept" })));

    expect(batch.items).toMatchObject([{ traceId: "", body: "kept" }]);
    expect(message).toContain("cleared a traceId");
  });

  test("refuses a request that is cut off anywhere", () => {
    const body = encodeProto(traces(span({ attributes: { a: ["b", { c: 1n }] }, events: [{ name: "e" }] })));

    for (let length = 1; length < body.length; length++) {
      expect(() => decodeRequest("traces", body.subarray(0, length), "proto")).toThrow(refusal("malformed", "cut off"));
    }
  });

  test("never writes invalid UTF-8", () => {
    const body = Buffer.from(encodeProto(traces(span({ name: "a\ud800", attributes: { "k-X": "v-X" } }))));
    for (const text of ["k-X", "v-X"]) body[body.indexOf(text) + 2] = 0xff;
    const again = encodeProto(decodeRequest("traces", body, "proto").batch);

    expect(reflectDecode("traces", again).resourceSpans[0].scopeSpans[0].spans).toMatchObject([
      { name: "a\ufffd", attributes: [{ key: "k-\ufffd", value: { stringValue: "v-\ufffd" } }] },
    ]);
  });
});

describe.each([
  ["proto", encodeProto],
  ["json", (batch) => Buffer.from(encodeJson(batch))],
])("limits in %s", (encoding, encode) => {
  const decode = (batch) => decodeRequest(batch.signal, encode(batch), encoding);
  const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], "leaf");

  test("a value that is nested too deep costs only its span", () => {
    const [deepest, tooDeep] = [0, 1].map((more) => span({ attributes: { k: nested(MAX_VALUE_DEPTH + more) } }));
    const { batch, rejected, message } = decode(traces(deepest, tooDeep));

    expect([batch.items.map(({ spanId }) => spanId), rejected]).toEqual([[deepest.spanId], 1]);
    expect(message).toContain("nested");
  });

  test("a bad data point costs only itself", () => {
    const points = [{ value: 1n, attributes: { k: nested(MAX_VALUE_DEPTH + 1) } }, { value: 2n }];
    const { batch, rejected } = decode(metrics(metric({ points })));

    expect([batch.items[0].points.map(({ value }) => value), rejected]).toEqual([[2n], 1]);
  });

  test("too many records are refused", () => {
    const items = Array.from({ length: MAX_RECORDS }).fill(logRecord({ timeUnixNano: 0n }));

    expect(() => decode({ signal: "logs", items })).toThrow(refusal("too_large", `${MAX_RECORDS}`));
  });

  test.each(["resource", "scope"])("a large %s is refused when too many traces would each hold a copy", (origin) => {
    const first = span();
    first[origin].attributes = new Map([["big", "x".repeat(2 ** 20)]]);
    const inTraces = (count) =>
      traces(Array.from({ length: 200 }, (_, index) => ({ ...first, traceId: traceIdOf(1 + (index % count)) })));

    expect(decode(inTraces(100)).batch.items).toHaveLength(200);
    expect(() => decode(inTraces(200))).toThrow(refusal("too_large", "once for each trace"));
  });

  test("too many values are refused, with a list counting as four", () => {
    const record = { ...logRecord(), body: Array.from({ length: MAX_VALUES / 4 }).fill([]) };

    expect(() => decode(logs(record))).toThrow(refusal("too_large", "attribute values"));
  });
});

test("a JSON body of empty objects is refused before it is parsed", () => {
  expect(() => decodeJson(`{"unknown":[${"{},".repeat(4_100_000)}{}]}`)).toThrow(refusal("too_large", "JSON objects"));
});
