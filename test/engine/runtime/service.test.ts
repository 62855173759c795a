import { describe, expect, test } from "@jest/globals";
import { idsOf, logRecord, logs, span, START_MS, traces, unfinishedSpans } from "../../support/builders.ts";
import { startCollector } from "../../support/collector.ts";
import { httpTo, relayConfig } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { sinkForTest } from "../../support/sink.ts";

describe("the memory budget", () => {
  test("pushes back when held traces fill it, and takes data again once they have left", async () => {
    const sink = await sinkForTest();
    const processors = { memory_limiter: { check_interval: "1s", limit_mib: 4 }, group_by_trace: {} };
    let nowMs = START_MS;
    const server = await startCollector(relayConfig({ otlp_http: httpTo(sink) }, { processors }), {
      clock: () => nowMs,
    });
    const sent = unfinishedSpans(30, { attributes: { text: "x".repeat(200_000) } });
    const statuses = new Set();
    for (const one of sent) {
      await eventually(async () => {
        const { status } = await server.post(traces(one));
        statuses.add(status);
        if (status === 503) nowMs += 120_000;
        return status === 200;
      });
    }
    await server.stop();

    expect(statuses).toEqual(new Set([200, 503]));
    expect(idsOf(sink.spans())).toEqual(idsOf(sent));
  });

  test("refuses for good a request that could never fit", async () => {
    const server = await startCollector(relayConfig({ nop: {} }, { service: { memory_budget: "4MiB" } }));
    const large = await server.post(traces(span({ attributes: { text: "x".repeat(2_000_000) } })));
    const small = await server.post(traces(span()));
    await server.stop();

    expect([large.status, small.status]).toEqual([413, 200]);
  });
});

test("self-metrics use the Collector's names", async () => {
  const sink = await sinkForTest();
  const telemetry = { metrics: { readers: [{ pull: { exporter: { prometheus: { host: "127.0.0.1", port: 0 } } } }] } };
  const server = await startCollector(
    relayConfig({ otlp_http: httpTo(sink) }, { processors: { redact: {} }, service: { telemetry } }),
  );
  await server.post(traces(span(), span(), span({ spanId: "00" })));
  await server.post(logs(logRecord()));
  const scrape = async () => (await (await fetch(`http://${server.ready.metrics}/metrics`)).text()).split("\n");
  await eventually(async () => (await scrape()).includes('otelcol_exporter_sent_spans{exporter="otlp_http"} 2'));

  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'otelcol_receiver_accepted_spans{receiver="otlp",transport="http"} 2',
      'otelcol_receiver_failed_spans{receiver="otlp",transport="http"} 1',
      'otelcol_receiver_accepted_log_records{receiver="otlp",transport="http"} 1',
      'otelcol_processor_outgoing_items{processor="redact",otel_signal="traces"} 2',
      'otelcol_exporter_queue_size{exporter="otlp_http",data_type="traces"} 0',
      expect.stringMatching(/^otelcol_process_memory_rss \d+$/),
    ]),
  );
  await server.stop();
});
