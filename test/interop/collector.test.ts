import { readFileSync } from "node:fs";
import { describe, expect, test } from "@jest/globals";
import { countItems, SIGNALS } from "../../src/base/model/batch.ts";
import { afterTest } from "../support/after-test.ts";
import { serve } from "../support/cli.ts";
import { corpusSources } from "../support/corpus.ts";
import { eventually } from "../support/eventually.ts";
import { sinkForTest } from "../support/sink.ts";
import { startCollector } from "./peers/collector.ts";
import { relayConfig } from "./peers/configs.ts";
import { interopFile } from "./peers/install.ts";
import { freeAddresses } from "./peers/process.ts";
import { encode, send } from "./peers/send.ts";

const corpus = corpusSources().flatMap((source) => source.batches());
// The fullest real request of each signal.
const batches = SIGNALS.map((signal) =>
  corpus.filter((batch) => batch.signal === signal).reduce((a, b) => (countItems(b) > countItems(a) ? b : a)),
);

const PROGRAMS = { "the Collector": startCollector, spanward: (config, env = {}) => serve(config, { env }) };

const EXPORTERS = {
  gRPC: ({ grpc }, compression) => ({ otlp_grpc: { endpoint: grpc, tls: { insecure: true }, compression } }),
  "HTTP protobuf": ({ http }, compression) => ({ otlp_http: { endpoint: `http://${http}`, compression } }),
  "HTTP JSON": ({ http }, compression) => ({
    otlp_http: { endpoint: `http://${http}`, encoding: "json", compression },
  }),
};

async function start(program, config, env = {}) {
  const started = await PROGRAMS[program](config, env);
  afterTest(started.stop);
  return started;
}

async function startRelay(program, exporters) {
  const [grpc, http] = await freeAddresses(2);
  await start(program, relayConfig(grpc, http, exporters));
  return { grpc, http };
}

async function expectDelivered(sink, transport, { signal, items }) {
  const delivered = () =>
    sink.requests
      .filter((seen) => seen.signal === signal && seen.transport === transport)
      .flatMap((seen) => seen.items);
  await eventually(() => delivered().length >= items.length, `${signal} over ${transport}`);
  expect(delivered()).toEqual(items);
}

describe.each([
  ["the Collector", "spanward"],
  ["spanward", "the Collector"],
])("%s sends every signal to %s", (sender, receiver) => {
  const ways = Object.keys(EXPORTERS).flatMap((protocol) => ["none", "gzip"].map((packing) => [protocol, packing]));

  test.each(ways)("over %s, compression %s", async (protocol, compression) => {
    const sink = await sinkForTest();
    const second = await startRelay(receiver, { otlp_http: { endpoint: sink.url } });
    const first = await startRelay(sender, EXPORTERS[protocol](second, compression));

    for (const batch of batches) await send(first.http, encode(batch, "proto"));

    for (const batch of batches) await expectDelivered(sink, "http", batch);
  });
});

test.each(Object.keys(PROGRAMS))("an ordinary Collector config runs unchanged on %s", async (program) => {
  const sink = await sinkForTest();
  const [OTLP_GRPC, OTLP_HTTP, HEALTH] = await freeAddresses(3);
  const env = { OTLP_GRPC, OTLP_HTTP, HEALTH, BACKEND_GRPC: sink.grpcEndpoint, BACKEND_URL: sink.url };
  await start(program, readFileSync(interopFile("collector/ordinary.yaml"), "utf8"), env);

  for (const batch of batches) await send(OTLP_HTTP, encode(batch, "proto"));

  for (const batch of batches) {
    await expectDelivered(sink, "grpc", batch);
    await expectDelivered(sink, "http", batch);
  }
  expect(sink.requests.find((seen) => seen.transport === "http").headers["x-scope-orgid"]).toBe("freight");
  expect((await fetch(`http://${HEALTH}/`)).status).toBe(200);
});
