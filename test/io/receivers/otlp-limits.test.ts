import { once } from "node:events";
import http2 from "node:http2";
import net from "node:net";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "@jest/globals";
import { encodeProto } from "../../../src/base/otlp/codec.ts";
import { GRPC_METHODS } from "../../../src/platform/net/otlp.ts";
import { retryDelayMs, STATUS_TRAILER } from "../../../src/platform/net/rpc-status.ts";
import { afterTest } from "../../support/after-test.ts";
import { span, traces } from "../../support/builders.ts";
import { oneSpan, startReceiver } from "../../support/components.ts";
import { eventually } from "../../support/eventually.ts";
import { grpcExport, httpRequest } from "../../support/senders.ts";

const MIB = 2 ** 20;
const GZIP = { headers: { "content-encoding": "gzip" } };
const ONE_MIB_LIMITS = { grpc: { max_recv_msg_size_mib: 1 }, http: { max_request_body_size: MIB } };
const spanOf = (bytes) => encodeProto(traces(span({ attributes: { image: "a".repeat(bytes) } })));

function connect(address) {
  const socket = net.connect(Number(address.split(":")[1]), "127.0.0.1").on("error", () => {});
  afterTest(() => socket.destroy());
  return socket;
}

/** Sends the first `sent` bytes of a request, and leaves the rest to the test. */
function beginHttp(address, body, sent) {
  const socket = connect(address);
  const head = `content-type: application/x-protobuf\r\ncontent-length: ${body.length}`;
  socket.write(`POST /v1/traces HTTP/1.1\r\nhost: test\r\n${head}\r\n\r\n`);
  socket.write(body.subarray(0, sent));
  const status = new Promise((resolve) => {
    socket.once("data", (reply) => resolve(String(reply).split(" ")[1])).once("close", () => resolve("closed"));
  });
  return { status, finish: () => socket.write(body.subarray(sent)), hangUp: () => socket.destroy() };
}

function beginGrpc(address, body, sent, { encoding = "identity" } = {}) {
  const session = http2.connect(`http://${address}`).on("error", () => {});
  afterTest(() => session.destroy());
  const headers = { ":path": GRPC_METHODS.traces, "content-type": "application/grpc", "grpc-encoding": encoding };
  const stream = session.request({ ":method": "POST", te: "trailers", ...headers }).on("error", () => {});
  const prefix = Buffer.from([encoding === "identity" ? 0 : 1, 0, 0, 0, 0]);
  prefix.writeUInt32BE(body.length, 1);
  stream.write(Buffer.concat([prefix, body.subarray(0, sent)]));
  const status = new Promise((resolve) => {
    const look = (fields) => fields["grpc-status"] && resolve(fields["grpc-status"]);
    stream
      .on("response", look)
      .on("trailers", look)
      .on("close", () => resolve("closed"))
      .resume();
  });
  return { status, stream, finish: () => stream.end(body.subarray(sent)), hangUp: () => session.destroy() };
}

describe("size limits", () => {
  test("refuses a request over the limit, before or after decompression, and not as retryable", async () => {
    const { tracesUrl, grpc, intake } = await startReceiver(ONE_MIB_LIMITS);
    const large = spanOf(2 * MIB);

    const overHttp = [
      await httpRequest(tracesUrl, large),
      await httpRequest(tracesUrl, large, { headers: { "transfer-encoding": "chunked" } }),
      await httpRequest(tracesUrl, gzipSync(large), GZIP),
    ];
    const overGrpc = [await grpcExport(grpc, large), await grpcExport(grpc, large, { compression: "gzip" })];

    expect(overHttp.map(({ status }) => status)).toEqual([413, 413, 413]);
    expect(overHttp[0].text).toContain("1048576 bytes");
    expect(overGrpc.map(({ code }) => code)).toEqual(["RESOURCE_EXHAUSTED", "RESOURCE_EXHAUSTED"]);
    expect(retryDelayMs(overGrpc[1].metadata.get(STATUS_TRAILER)[0])).toBeUndefined();
    await eventually(() => intake.open === 0);
    expect(intake.items).toEqual([]);
  });

  test("stops inflating at the limit", async () => {
    const { tracesUrl, intake } = await startReceiver(ONE_MIB_LIMITS);
    const inflatesToOneGib = Buffer.concat(Array(128).fill(gzipSync(Buffer.alloc(8 * MIB)))).subarray(0, MIB);
    // Had it gone on, the budget would have answered 503.
    intake.budget = 3 * MIB;

    expect((await httpRequest(tracesUrl, inflatesToOneGib, GZIP)).status).toBe(413);
  });

  test("counts inflated bytes against the memory budget", async () => {
    const { tracesUrl, grpc, intake } = await startReceiver();
    intake.budget = MIB;

    expect((await httpRequest(tracesUrl, gzipSync(spanOf(2 * MIB)), GZIP)).status).toBe(503);
    expect((await grpcExport(grpc, spanOf(2 * MIB), { compression: "gzip" })).code).toBe("UNAVAILABLE");
    expect(intake).toMatchObject({ reserved: 0, open: 0, items: [] });
  });
});

test("tells senders when to come back while it is overloaded", async () => {
  const { tracesUrl, grpc, intake } = await startReceiver();
  intake.budget = 0;

  const overHttp = await httpRequest(tracesUrl, spanOf(4 * MIB));
  const overGrpc = await grpcExport(grpc, spanOf(4 * MIB));

  expect(overHttp).toMatchObject({ status: 503, headers: { "retry-after": "3" } });
  expect(overGrpc.code).toBe("UNAVAILABLE");
  expect(retryDelayMs(overGrpc.metadata.get(STATUS_TRAILER)[0])).toBe(2500);
});

test("answers a failure of its own as retryable, without the error's text", async () => {
  const { tracesUrl, intake, receiver } = await startReceiver();
  intake.beforeStoring = () => Promise.reject(new Error("patient Jane Roe"));

  const reply = await httpRequest(tracesUrl, oneSpan());

  expect(reply.status).toBe(503);
  expect(reply.text + JSON.stringify(receiver.logged)).not.toContain("Jane");
});

const TRANSPORTS = [
  { transport: "http", begin: beginHttp, ok: "200", overloaded: "503", tooSlow: "408" },
  { transport: "grpc", begin: beginGrpc, ok: "0", overloaded: "14", tooSlow: "4" },
];

describe.each(TRANSPORTS)("an upload over $transport", ({ transport, begin, ok, overloaded, tooSlow }) => {
  test("holds budget for what has arrived, until the sender hangs up", async () => {
    const { intake, ...addresses } = await startReceiver();
    const upload = begin(addresses[transport], spanOf(MIB), 300_000);

    await eventually(() => intake.reserved >= 300_000);
    expect(intake.reserved).toBeLessThan(330_000);
    upload.hangUp();

    await eventually(() => intake.open === 0);
    expect(intake.reserved).toBe(0);
  });

  test("is turned away midway once the budget is spent", async () => {
    const { intake, ...addresses } = await startReceiver();
    intake.budget = 100_000;

    expect(await begin(addresses[transport], spanOf(MIB), 300_000).status).toBe(overloaded);
    expect(intake).toMatchObject({ reserved: 0, open: 0 });
  });

  test("that stalls is timed out", async () => {
    const { intake, ...addresses } = await startReceiver({ both: { read_timeout: "100ms" } });

    expect(await begin(addresses[transport], oneSpan(), 10).status).toBe(tooSlow);
    expect(intake).toMatchObject({ reserved: 0, open: 0 });
  });

  test("is not held up by others that stall", async () => {
    const { intake, ...addresses } = await startReceiver();
    for (let stalled = 0; stalled < 20; stalled++) begin(addresses[transport], oneSpan(), 10);
    await eventually(() => intake.open === 20);

    const upload = begin(addresses[transport], oneSpan(), 10);
    upload.finish();

    expect(await upload.status).toBe(ok);
  });

  test("that was begun before shutdown is stored and answered", async () => {
    const { intake, receiver, ...addresses } = await startReceiver();
    const upload = begin(addresses[transport], oneSpan(), 10);
    await eventually(() => intake.reserved > 0);

    const stopped = receiver.shutdown();
    upload.finish();

    expect(await upload.status).toBe(ok);
    await stopped;
    expect(intake.items).toHaveLength(1);
    await expect(once(connect(addresses[transport]), "connect")).rejects.toMatchObject({ code: "ECONNREFUSED" });
  });
});

test("an upload is answered however long storing takes at shutdown, while a stalled one is cut", async () => {
  async function check({ transport, begin, ok, overloaded }) {
    const { intake, receiver, ...addresses } = await startReceiver();
    const [taken, late] = [begin(addresses[transport], oneSpan(), 10), begin(addresses[transport], oneSpan(), 10)];
    await eventually(() => intake.open === 2);
    intake.beforeStoring = async () => {
      await new Promise((resolve) => setTimeout(resolve, 2200));
      late.finish();
      await late.status;
    };

    const stopped = receiver.shutdown();
    taken.finish();
    await stopped;

    expect([transport, await taken.status, await late.status]).toEqual([transport, ok, overloaded]);
    expect(intake.items).toHaveLength(1);
  }
  // The transports wait side by side.
  await Promise.all(TRANSPORTS.map(check));
});

test("closes a connection whose headers never finish", async () => {
  const { http } = await startReceiver({ http: { read_header_timeout: "100ms" } });
  const socket = connect(http);
  socket.write("POST /v1/traces HTTP/1.1\r\nhost: te");

  expect(await text(socket)).toMatch(/^HTTP\/1.1 408/);
});

test.each([
  { name: "a compression that it lacks", encoding: "zstd", sent: Infinity, status: "12" },
  { name: "a message that is not gzip", encoding: "gzip", sent: Infinity, status: "3" },
  { name: "a message that is cut off", encoding: "identity", sent: 10, status: "3" },
])("gRPC refuses $name", async ({ encoding, sent, status }) => {
  const { grpc, intake } = await startReceiver();
  const upload = beginGrpc(grpc, oneSpan(), sent, { encoding });
  upload.stream.end();

  expect(await upload.status).toBe(status);
  expect(intake).toMatchObject({ open: 0, items: [] });
});
