// A real collector between the test and sinks of its own.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach } from "@jest/globals";
import { SIGNALS } from "../../src/base/model/batch.ts";
import { span, spanIdOf, traceIdOf } from "./builders.ts";
import { ANY_PORTS, spanward } from "./cli.ts";
import { startSink } from "./sink.ts";

const sinks = [];
afterEach(() => Promise.all(sinks.splice(0).map((sink) => sink.close())));

/** A sink that is closed after the test. */
export async function sinkForTest(answer = undefined) {
  sinks.push(await startSink({ answer }));
  return sinks.at(-1);
}

export const QUICK_RETRIES = { retry_on_failure: { initial_interval: "20ms", max_interval: "50ms" } };

export const httpTo = (sink, settings = {}) => ({ endpoint: sink.url, ...QUICK_RETRIES, ...settings });

/** Every signal goes to every exporter. The processors are for traces. */
export function relayConfig(exporters, { processors = {}, service = {}, ...rest } = {}) {
  const pipelineFor = (signal) => ({
    receivers: ["otlp"],
    processors: signal === "traces" ? Object.keys(processors) : [],
    exporters: Object.keys(exporters),
  });
  const pipelines = Object.fromEntries(SIGNALS.map((signal) => [signal, pipelineFor(signal)]));
  return { receivers: { otlp: ANY_PORTS }, processors, exporters, service: { ...service, pipelines }, ...rest };
}

/** Spans of traces whose roots never come. */
export const unfinishedSpans = (count, fields = {}) =>
  Array.from({ length: count }, (_, index) =>
    span({ traceId: traceIdOf(1 + (index % 50)), parentSpanId: spanIdOf(1), ...fields }),
  );

export const idsOf = (spans) => spans.map(({ spanId }) => spanId).sort();

export async function queueCommand({ stateDir }, ...args) {
  const { code, stdout, stderr } = await spanward(["queue", ...args, "--json"], { stateDir });
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

export const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

/** All the bytes in a folder, as text to search. */
export const contentOf = (folder) =>
  filesIn(folder)
    .map((file) => readFileSync(file, "latin1"))
    .join("\n");
