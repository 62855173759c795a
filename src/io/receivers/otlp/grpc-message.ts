import type { Http2Session, ServerHttp2Stream } from "node:http2";
import * as grpc from "@grpc/grpc-js";
import type { Ticket } from "../../../sdk/components/receiver.ts";
import { isCompressed, reserveChunk } from "./body.ts";
import { Rejection, tooSlow } from "./replies.ts";

export type GrpcCall = grpc.ServerReadableStream<Buffer, Buffer>;

/**
 * grpc-js buffers and inflates a whole message before any public hook sees it, so requests in flight would escape
 * the memory budget. These two private fields let us count the bytes as they come. No other file knows of them.
 */
interface Internals {
  readonly stream: ServerHttp2Stream;
  readonly incomingEncoding: string;
}

// A call's metadata is the one object that both an interceptor and a method are given.
const internals = new WeakMap<grpc.Metadata, Internals>();

const WINDOW_BYTES = 2 ** 20;
const widened = new WeakSet<Http2Session>();

/** HTTP/2 starts at 64 KiB per round trip, so a distant sender's 10 MB span would outlast its own timeout. */
function widenWindow(session: Http2Session | undefined): void {
  if (!session || session.destroyed || widened.has(session)) return;
  widened.add(session);
  session.settings({ initialWindowSize: WINDOW_BYTES });
  session.setLocalWindowSize(WINDOW_BYTES);
}

export const exposeStream: grpc.ServerInterceptor = (_method, call) => {
  const { stream } = call as unknown as Internals;
  widenWindow(stream.session);
  return new grpc.ServerInterceptingCall(call, {
    start: (begin) =>
      begin({
        onReceiveMetadata(metadata, next) {
          internals.set(metadata, call as unknown as Internals);
          next(metadata);
        },
      }),
    sendStatus(status, next) {
      next(status);
      // Tells a sender that is still uploading to stop, and frees what grpc-js has buffered.
      if (status.code !== grpc.status.OK) setImmediate(() => stream.close());
    },
  });
};

export const closed = (call: GrpcCall): Promise<void> =>
  new Promise((resolve) => internals.get(call.metadata)!.stream.once("close", resolve));

/** Reads the call's one message, still compressed, reserving its bytes as they arrive. */
export function readMessage(call: GrpcCall, timeoutMs: number, ticket: Ticket) {
  const { stream, incomingEncoding } = internals.get(call.metadata)!;
  return new Promise<{ message: Buffer; compressed: boolean }>((resolve, reject) => {
    let compressed: boolean | undefined;
    const timer = timeoutMs ? setTimeout(() => fail(tooSlow()), timeoutMs) : undefined;
    function stop() {
      clearTimeout(timer);
      stream.off("data", count);
    }
    function fail(error: unknown) {
      stop();
      reject(error);
    }
    function count(chunk: Buffer) {
      try {
        if (compressed === undefined) {
          // The first byte is the compression flag. With it cleared, grpc-js leaves the inflating to us.
          const flagged = chunk[0] === 1;
          chunk[0] = 0;
          compressed = flagged && isCompressed(incomingEncoding);
        }
        reserveChunk(ticket, chunk);
      } catch (error) {
        fail(error);
      }
    }
    const incomplete = () =>
      fail(new Rejection("malformed", "The call ended with no whole message within max_recv_msg_size_mib."));
    stream.prependListener("data", count);
    call.once("end", incomplete).once("cancelled", incomplete);
    call.once("data", (message: Buffer) => {
      stop();
      call.off("end", incomplete).off("cancelled", incomplete);
      resolve({ message, compressed: compressed === true });
    });
  });
}
