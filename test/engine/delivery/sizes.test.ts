import { expect, test } from "@jest/globals";
import { metric, metrics, span, traces } from "../../support/builders.ts";
import { startCollector } from "../../support/collector.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { sinkForTest } from "../../support/sink.ts";

test("max_attribute_bytes cuts for that destination alone, keeping JSON, UTF-8 and both ends", async () => {
  const [limited, whole] = [await sinkForTest(), await sinkForTest()];
  const collector = await startCollector(
    relayConfig({ otlp_http: httpTo(limited, { max_attribute_bytes: 2048 }), "otlp_http/whole": httpTo(whole) }),
  );
  const messages = JSON.stringify([{ role: "user", parts: [{ type: "text", content: "naïve 日本語 ".repeat(600) }] }]);
  const stack = `Traceback\n${"  at frame\n".repeat(1000)}ValueError: the cause`;
  const events = [{ name: "exception", attributes: { "exception.stacktrace": stack } }];
  await collector.post(traces(span({ attributes: { "gen_ai.input.messages": messages, short: "as it was" }, events })));
  await collector.stop();

  const [
    {
      attributes,
      events: [exception],
    },
  ] = limited.spans();
  const [cutMessages, cutStack] = [
    attributes.get("gen_ai.input.messages"),
    exception.attributes.get("exception.stacktrace"),
  ];
  for (const text of [cutMessages, cutStack]) {
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2048);
    expect(Buffer.byteLength(text)).toBeGreaterThan(2000);
  }
  expect(JSON.parse(cutMessages)[0].parts[0].content).toMatch(/^[naïve 日本語]+…[naïve 日本語]+$/);
  expect(cutStack).toMatch(/^Traceback.*ValueError: the cause$/s);
  expect([...attributes].slice(1)).toEqual([
    ["short", "as it was"],
    ["spanward.truncated.gen_ai.input.messages", BigInt(Buffer.byteLength(messages))],
  ]);
  expect(exception.attributes.get("spanward.truncated.exception.stacktrace")).toBe(BigInt(stack.length));
  expect(whole.spans()[0].attributes.get("gen_ai.input.messages")).toBe(messages);
});

test("a span larger than a request is cut and marked, and its neighbours are untouched", async () => {
  const sink = await sinkForTest();
  const collector = await startCollector(
    relayConfig({ otlp_grpc: { endpoint: sink.grpcEndpoint, tls: { insecure: true } } }),
  );
  const sizes = [10, 5 * 2 ** 20, 10];
  await collector.post(
    traces(sizes.map((size, index) => span({ name: `${index}`, attributes: { text: "x".repeat(size) } }))),
  );
  await collector.stop();

  const arrived = sink.spans().sort((a, b) => a.name - b.name);
  expect(arrived.map(({ attributes }) => attributes.get("spanward.truncated.text"))).toEqual([
    undefined,
    5n * 2n ** 20n,
    undefined,
  ]);
});

test("a metric larger than a request is split by its points", async () => {
  const sink = await sinkForTest();
  const collector = await startCollector(relayConfig({ otlp_http: httpTo(sink, { max_request_bytes: "4KiB" }) }));
  const points = Array.from({ length: 500 }, (_, index) => ({ value: index, attributes: { series: `s${index}` } }));
  await collector.post(metrics(metric({ points })));
  await collector.stop();

  expect(Math.max(...sink.requests.map(({ body }) => body.length))).toBeLessThanOrEqual(4096);
  expect(
    sink
      .metrics()
      .flatMap((one) => one.points.map(({ value }) => value))
      .sort((a, b) => a - b),
  ).toEqual([...points.keys()]);
});
