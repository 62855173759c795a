// A destination in a process of its own. It counts each span id, and answers its parent's questions.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import * as grpc from "@grpc/grpc-js";
import protobuf from "protobufjs/minimal.js";
import { GRPC_METHODS } from "../../../src/platform/net/otlp.ts";

const sentSpanTag = Number(process.argv[2]);
const plantedSecret = process.argv[3];
/** The field numbers that lead from a request to its span ids. */
const PATH_TO_SPAN_ID = [1, 2, 2, 2];
const seen = new Map();
const counts = { unique: 0, duplicates: 0, added: 0, secrets: 0 };
let isDown = false;

function countSpanId(id) {
  if (id.readUInt16BE(4) !== sentSpanTag) return void counts.added++;
  const request = id.readUInt32BE(0);
  if (!seen.has(request)) seen.set(request, new Uint8Array(1024));
  counts[seen.get(request)[id.readUInt16BE(6)]++ === 0 ? "unique" : "duplicates"]++;
}

function walk(message, depth = 0) {
  if (depth === PATH_TO_SPAN_ID.length) return countSpanId(message);
  if (depth === 0 && message.includes(plantedSecret)) counts.secrets++;
  const reader = protobuf.Reader.create(message);
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    if (tag >>> 3 === PATH_TO_SPAN_ID[depth]) walk(reader.bytes(), depth + 1);
    else reader.skipType(tag & 7);
  }
}

const http = createServer(async (request, response) => {
  const body = await buffer(request).catch(() => undefined);
  if (body && !isDown) walk(request.headers["content-encoding"] === "gzip" ? gunzipSync(body) : body);
  response.writeHead(isDown ? 503 : 200, { "content-type": "application/x-protobuf" }).end();
});
http.keepAliveTimeout = 120_000;
await once(http.listen(0, "127.0.0.1"), "listening");

const rpc = new grpc.Server({ "grpc.max_receive_message_length": -1 });
const asIs = (bytes) => bytes;
const onCall = (call, respond) => (walk(call.request), respond(null, Buffer.alloc(0)));
rpc.register(GRPC_METHODS.traces, onCall, asIs, asIs, "unary");
const grpcPort = await new Promise((resolve) =>
  rpc.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (_, port) => resolve(port)),
);

process.on("message", (message) => {
  isDown = message.down ?? isDown;
  process.send(counts);
});
process.on("disconnect", () => process.exit());
process.send({ url: `http://127.0.0.1:${http.address().port}`, grpcEndpoint: `127.0.0.1:${grpcPort}` });
