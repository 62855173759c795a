// The same requests through the same `attributes` and `resource` processors, in the Collector and in spanward.
import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "@jest/globals";
import { SIGNALS } from "../../src/base/model/batch.ts";
import { newScope } from "../../src/base/model/common.ts";
import { SpanKind } from "../../src/base/model/span.ts";
import { attributes, logRecord, logs, metric, metrics, span, traces } from "../support/builders.ts";
import { serve } from "../support/cli.ts";
import { eventually } from "../support/eventually.ts";
import { startSink } from "../support/sink.ts";
import { startCollector } from "./peers/collector.ts";
import { interopFile } from "./peers/install.ts";
import { freeAddresses } from "./peers/process.ts";
import { encode, send } from "./peers/send.ts";

const VALUES = [
  ["", "plain", "naïve 😀", "42", "+7", "-007", " 1", "1.5", "1e3", ".5", "5.", "0x1F", "1e999", "-Inf", "NaN"],
  ["9223372036854775807", "9223372036854775808", "/orders/17?page=2", "/orders/17"],
  [true, false, 0n, 42n, -(2n ** 63n), 2n ** 53n + 1n, 42, 2.5, -2.9, 1e-7, 1e18],
  [null, Uint8Array.of(1, 2, 254), ["a", 1n, 2.5, true], { b: "<x>", a: [1n] }],
].flat();

const KINDS = Object.values(SpanKind);

/** Each value under every key that an action reads, and the other fields in turn. */
const shared = (v, index) => ({
  service: ["billing", "billing-eu", "search"][index % 3],
  resourceAttributes: { v, "host.name": `host-${index % 4}` },
  scope: newScope(["http", "mcp"][index % 2], ["1.0", "1.10", ""][index % 3]),
});
const own = (v, index) => ({ v, "user.id": v, "app.user.id": "u", "tmp.a": v, ...(index % 2 && { present: "old" }) });

const BATCHES = [
  traces(
    VALUES.map((v, i) =>
      span({ ...shared(v, i), name: ["GET /a", "GET /a/b", "chat"][i % 3], kind: KINDS[i % 6], attributes: own(v, i) }),
    ),
  ),
  logs(
    VALUES.map((v, i) =>
      logRecord({
        ...shared(v, i),
        body: v,
        severityNumber: [0, 9, 13, 17][i % 4],
        severityText: ["", "INFO", "WARN", "ERROR"][i % 4],
        attributes: own(v, i),
      }),
    ),
  ),
  metrics(
    VALUES.map((v, i) =>
      metric({
        ...shared(v, i),
        name: ["http.requests", "tokens"][i % 2],
        points: [1n, 2n].map((value) => ({ value, attributes: attributes(own(v, i)) })),
      }),
    ),
  ),
];

async function outputOf(start) {
  const sink = await startSink();
  const [OTLP_HTTP] = await freeAddresses(1);
  const config = readFileSync(interopFile("collector/attributes.yaml"), "utf8");
  const program = await start(config, { OTLP_HTTP, BACKEND_URL: sink.url, REPLICA: "3" });
  try {
    for (const batch of BATCHES) await send(OTLP_HTTP, encode(batch, "proto"));
    const items = (signal) => sink.requests.filter((seen) => seen.signal === signal).flatMap((seen) => seen.items);
    await eventually(() => SIGNALS.every((signal) => items(signal).length === VALUES.length));
    return Object.fromEntries(SIGNALS.map((signal) => [signal, items(signal)]));
  } finally {
    await program.stop();
    await sink.close();
  }
}

let theirs, ours;
beforeAll(async () => {
  [theirs, ours] = await Promise.all([outputOf(startCollector), outputOf((config, env) => serve(config, { env }))]);
});

test.each(SIGNALS)("%s leave both programs the same", (signal) => {
  for (const [index, item] of ours[signal].entries()) expect(item).toEqual(theirs[signal][index]);
});

test("every condition in the config picks some items and leaves others", () => {
  const marks = [...readFileSync(interopFile("collector/attributes.yaml"), "utf8").matchAll(/key: (picked\.\w+)/g)];
  expect(marks.length).toBeGreaterThan(10);
  for (const [, mark] of marks) {
    const counts = SIGNALS.map(
      (signal) => theirs[signal].filter((item) => (item.points?.[0] ?? item).attributes.has(mark)).length,
    );
    expect([mark, Math.max(...counts) > 0, Math.max(...counts) < VALUES.length]).toEqual([mark, true, true]);
  }
});
