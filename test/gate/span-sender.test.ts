import { expect, test } from "@jest/globals";
import { SpanSender } from "../../src/gate/span-sender.ts";
import { otlpHttpExporter } from "../../src/io/exporters/otlp/http.ts";
import { span } from "../support/builders.ts";
import { startComponent } from "../support/components.ts";
import { eventually } from "../support/eventually.ts";
import { sinkForTest } from "../support/sink.ts";

/** Sends spans of a megabyte each, so that each is a request, to a collector that is back before the gate closes. */
async function namesAfter(status, count) {
  const sink = await sinkForTest({ answer: () => ({ status }) });
  const exporter = await startComponent(otlpHttpExporter, { endpoint: sink.url, compression: "none" });
  const warnings = [];
  const sender = new SpanSender(exporter, { warn: (message) => warnings.push(message) });
  const attributes = { "gen_ai.tool.call.arguments": "x".repeat(2 ** 20) };
  sender.add(span({ name: "0", attributes }));
  await eventually(() => warnings.length > 0);
  sink.answer = undefined;
  for (let index = 1; index < count; index++) sender.add(span({ name: `${index}`, attributes }));
  await sender.close();
  return sink.spans().map(({ name }) => Number(name));
}

test("spans wait for a collector that is down, and the oldest in line make room", async () => {
  expect(await namesAfter(503, 10)).toEqual([0, 4, 5, 6, 7, 8, 9]);
});

test("spans that the collector refuses hold up no others", async () => {
  expect(await namesAfter(400, 2)).toEqual([1]);
});
