import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { StatusCode } from "../../src/base/model/span.ts";
import { toolSpan, traceIdOf, traces } from "../support/builders.ts";
import { serve } from "../support/cli.ts";
import { queueCommand } from "../support/command.ts";
import { ON_ANY_PORTS } from "../support/configs.ts";
import { corpusSource } from "../support/corpus.ts";
import { eventually } from "../support/eventually.ts";
import { shipped } from "../support/files.ts";
import { startPhoenix } from "./peers/phoenix.ts";
import { encode, send } from "./peers/send.ts";

// Phoenix's own conventions, OpenTelemetry's, and an agent that sends only logs and metrics.
const captures = [
  corpusSource("corpus", "openinference-openai-mcp"),
  corpusSource("corpus", "vercel-ai7-genai"),
  corpusSource("coding-agents", "codex"),
];
const canaries = (kind) => captures.flatMap(({ manifest }) => manifest.canaries[kind]);
const isAddress = (canary) => canary.includes("@");

const green = (number, result) =>
  toolSpan("find_order", { traceId: traceIdOf(number), statusCode: StatusCode.ok, result });
const failed = green(1, { error: "Order not found for jane@example.com" });
const passed = green(2, { order: 7, note: "The error on the invoice was corrected" });

let phoenix, stored, destinations;

beforeAll(async () => {
  phoenix = await startPhoenix();
  const env = { ...ON_ANY_PORTS, PHOENIX_URL: phoenix.url, PHOENIX_API_KEY: phoenix.apiKey };
  const server = await serve(shipped("pipelines/phoenix.yaml"), { env });
  const requests = [...captures.flatMap((capture) => capture.requests), encode(traces(failed, passed), "proto")];
  for (const request of requests) await send(server.ready["otlp.http"], request);
  // Shutting down releases every held trace and empties the queues.
  await server.stop();
  ({ destinations } = await queueCommand(server, "status"));
  const { delivered } = destinations.find(({ exporter }) => exporter === "otlp_http/phoenix");
  await eventually(async () => {
    await sleep(500);
    stored = await phoenix.spans();
    return stored.length >= delivered;
  }, "Phoenix to store every span");
}, 300_000);
afterAll(() => phoenix?.stop());

const storedAs = ({ spanId }) => stored.find(({ context }) => context.span_id === spanId);

test("every span arrives, and nothing is parked", () => {
  const sent = captures.flatMap((capture) => capture.batches()).filter(({ signal }) => signal === "traces");

  expect(sent.flatMap(({ items }) => items).filter((one) => !storedAs(one))).toEqual([]);
  expect(destinations.filter(({ queued, delivered }) => delivered !== queued)).toEqual([]);
});

test("the text is there, and Phoenix reads it as a tool's output", () => {
  const sent = Buffer.concat(captures.flatMap(({ requests }) => requests.map(({ body }) => body)));
  const words = canaries("content").filter((canary) => !isAddress(canary) && sent.includes(canary));
  const text = JSON.stringify(stored);

  expect(words.length).toBeGreaterThan(10);
  expect(words.filter((word) => !text.includes(word))).toEqual([]);
  expect(storedAs(failed).span_kind).toBe("TOOL");
  expect(storedAs(failed).attributes["output.value"]).toMatch(/Order not found for \[email:h_\w{16}\]/);
});

test("the addresses and secrets are not", () => {
  const planted = ["jane@example.com", ...canaries("content").filter(isAddress), ...canaries("secrets")];
  const text = JSON.stringify(stored);

  expect(planted.filter((canary) => text.includes(canary))).toEqual([]);
});

test("a call that failed under a green span is an error, and one that passed is not", () => {
  expect(storedAs(failed)).toMatchObject({
    status_code: "ERROR",
    status_message: "not_found",
    attributes: { "spanward.layer.failed": "execution" },
  });
  expect(storedAs(passed).status_code).toBe("OK");
});
