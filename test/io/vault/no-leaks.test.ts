// Secrets sent to a running collector, and looked for in all that it says, sends and stores.
import { readFileSync } from "node:fs";
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { openStateFolder } from "../../../src/base/keys/state-folder.ts";
import { encodeJson, encodeProto } from "../../../src/base/otlp/codec.ts";
import { MAGIC, recordLength, recordName, Sealer } from "../../../src/platform/store/sealed-record.ts";
import { logs, metrics, toolSpan, TRACE_ID, traces } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { runCommand } from "../../support/command.ts";
import { eventually } from "../../support/eventually.ts";
import { everySignal } from "../../support/every-place.ts";
import { fakeSecrets, HIDING_PLACES } from "../../support/fake-secrets.ts";
import { contentOf, filesIn, shipped } from "../../support/files.ts";
import { grpcExport } from "../../support/senders.ts";
import { sinkForTest } from "../../support/sink.ts";

const HARMLESS = "harmless words that prove that the search can see";
const SECRETS = fakeSecrets(7).filter(({ secret }) => /^[\w+/=.~-]{20,}$/.test(secret));
const PLACES = ["alone", "in a log", "JSON", "JSON in an error", "JSON, end cut off"];

const planted = fc
  .tuple(fc.constantFrom(...SECRETS), fc.constantFrom(...PLACES))
  .map(([{ text }, place]) => HIDING_PLACES[place](text));

const leakedIn = (text) => SECRETS.filter(({ secret }) => text.includes(secret.slice(-16))).map(({ kind }) => kind);

/** The store is encrypted, so a search of its bytes proves nothing. This opens every record, deleted ones too. */
function decryptedStore(stateDir) {
  const sealer = new Sealer(openStateFolder(stateDir, {}).keys, "store");
  const bodies = [];
  for (const bytes of filesIn(stateDir).map((file) => readFileSync(file))) {
    for (let at = bytes.indexOf(MAGIC); at !== -1; at = bytes.indexOf(MAGIC, at + 1)) {
      const record = bytes.subarray(at, at + recordLength(bytes.subarray(at)));
      bodies.push(sealer.open(recordName(record), record)?.toString("latin1"));
    }
  }
  return bodies.join("\n");
}

/** Requests that are refused in whole or in part, with the text where a message would quote it. */
function badRequests(text) {
  const withSpan = (span) => JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] });
  const ids = { traceId: TRACE_ID, spanId: "ab".repeat(8) };
  const json = { "content-type": "application/json" };
  return [
    ...[
      text,
      `{"resourceSpans": ${text}`,
      JSON.stringify({ [text]: 1, resourceSpans: text }),
      withSpan({ ...ids, traceId: text }),
      withSpan({ ...ids, kind: text, startTimeUnixNano: text }),
      withSpan({ ...ids, attributes: [{ key: text, value: { intValue: text } }] }),
    ].map((body) => ["/v1/traces", json, body]),
    ["/v1/traces", { "content-type": "application/x-protobuf" }, text],
    ["/v1/traces", { "content-type": text }, "{}"],
    ["/v1/traces", { ...json, "content-encoding": text }, "{}"],
    ["/v1/traces", { ...json, "content-encoding": "gzip" }, text],
    [`/${text}?key=${text}`, json, "{}"],
  ];
}

test("no planted secret reaches a destination, the vault, a log, a reply or the state folder", async () => {
  const { secret: quoted } = SECRETS.find(({ text, secret }) => text === secret);
  const jaeger = await sinkForTest();
  const tempo = await sinkForTest({ answer: () => ({ status: 400, body: `cannot take ${quoted}` }) });
  const env = {
    SPANWARD_GRPC_ENDPOINT: "127.0.0.1:0",
    SPANWARD_HTTP_ENDPOINT: "127.0.0.1:0",
    JAEGER_ENDPOINT: jaeger.grpcEndpoint,
    TEMPO_ENDPOINT: tempo.grpcEndpoint,
    SPANWARD_VAULT_TOKEN: "reader-token-for-tests",
  };
  const server = await serve(shipped("pipelines/three-tiers.yaml").replace("group_by_trace:", "$& { settle: 1s }"), {
    env,
  });
  const samples = fc.sample(everySignal(planted, planted), { seed: 3, numRuns: 12 });
  const batches = [traces, logs, metrics].map((batchOf, index) => batchOf(samples.map((items) => items[index])));
  batches[0].items.forEach((item, index) => (item.spanId = String(index + 1).padStart(16, "0")));
  batches[0].items.push(...SECRETS.map(({ text }) => toolSpan("run", { args: { note: HARMLESS }, result: { text } })));
  expect(leakedIn(encodeJson(batches[0]))).toHaveLength(SECRETS.length);

  const replies = [];
  const hear = async (reply) => replies.push(await reply.text(), JSON.stringify([...reply.headers]));
  // The store writes over what it has deleted, so it is read after each step.
  let stored = "";
  for (const batch of batches) {
    await hear(await server.post(batch, batch.signal === "logs" ? "json" : "proto"));
    stored += decryptedStore(server.stateDir);
  }
  for (const [path, headers, body] of badRequests(quoted)) {
    await hear(await fetch(server.url + path, { method: "POST", headers, body }));
  }
  const cutOff = encodeProto(traces(toolSpan(quoted))).subarray(0, -5);
  replies.push(JSON.stringify(await grpcExport(server.grpcEndpoint, cutOff)));
  await jaeger.waitFor(batches[0].items.length);
  await eventually(() => server.stderr.includes("parked"));
  stored += decryptedStore(server.stateDir);
  await server.stop();
  const command = (...args) => runCommand(args, { stateDir: server.stateDir, env });
  const vault = (await command("vault", "get", TRACE_ID)).stdout;
  const queue = (await command("queue", "status")).stdout;
  const sent = [jaeger, tempo].flatMap(({ requests }) => requests.map(({ body }) => body.toString("latin1"))).join();
  const said = replies.join() + server.stdout + server.stderr + queue;

  expect([stored, vault, sent, contentOf(server.stateDir)].map((text) => text.includes(HARMLESS))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(queue).toContain("tempo");
  const places = { stored, vault, sent, said, files: contentOf(server.stateDir) };
  expect(Object.entries(places).flatMap(([place, text]) => leakedIn(text).map((kind) => [place, kind]))).toEqual([]);
});
