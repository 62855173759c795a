import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import tls from "node:tls";
import * as grpc from "@grpc/grpc-js";
import { SIGNALS, type Signal } from "../../../base/model/batch.ts";
import { listen } from "../../../platform/net/listen.ts";
import { GRPC_METHODS } from "../../../platform/net/otlp.ts";
import { STATUS_TRAILER } from "../../../platform/net/rpc-status.ts";
import { secureServer } from "../../../platform/net/tls.ts";
import type { ReceiverContext, Ticket } from "../../../sdk/components/receiver.ts";
import { inflate } from "./body.ts";
import type { GrpcServerSettings } from "./config.ts";
import { closed, exposeStream, readMessage, type GrpcCall } from "./grpc-message.ts";
import { toRejection } from "./replies.ts";
import { Requests, type RunningServer } from "./requests.ts";

const GOODBYE_MS = 250;

function serverOptions(settings: GrpcServerSettings, maxBytes: number): grpc.ServerOptions {
  const lifetimes = settings.keepalive.server_parameters;
  const limits = Object.entries({
    "grpc.max_receive_message_length": maxBytes,
    "grpc.max_concurrent_streams": settings.max_concurrent_streams,
    "grpc.max_connection_idle_ms": lifetimes.max_connection_idle,
    "grpc.max_connection_age_ms": lifetimes.max_connection_age,
    "grpc.max_connection_age_grace_ms": lifetimes.max_connection_age_grace,
    "grpc.keepalive_time_ms": lifetimes.time,
    "grpc.keepalive_timeout_ms": lifetimes.timeout,
  });
  return { ...Object.fromEntries(limits.filter(([, limit]) => limit)), "grpc.enable_channelz": 0 };
}

export async function serveGrpc(settings: GrpcServerSettings, context: ReceiverContext): Promise<RunningServer> {
  const requests = new Requests(context, "grpc", settings.auth);
  const maxBytes = settings.max_recv_msg_size_mib * 2 ** 20;

  function handle(signal: Signal, call: GrpcCall, reply: grpc.sendUnaryData<Buffer>): void {
    async function readBody(ticket: Ticket): Promise<Buffer> {
      const { message, compressed } = await readMessage(call, settings.read_timeout, ticket);
      return compressed ? inflate(message, maxBytes, ticket) : message;
    }
    const authorization = call.metadata.get("authorization")[0]?.toString();
    requests.opened(closed(call));
    requests.receive({ signal, encoding: "proto", authorization }, readBody).then(
      (body) => reply(null, body),
      (error) => {
        const rejection = toRejection(error, context.logger);
        const metadata = new grpc.Metadata();
        metadata.set(STATUS_TRAILER, rejection.encode("proto"));
        reply({ code: rejection.codes.grpc, details: rejection.message, metadata });
      },
    );
  }

  const server = new grpc.Server({ ...serverOptions(settings, maxBytes), interceptors: [exposeStream] });
  const asIs = (bytes: Buffer) => bytes;
  for (const signal of SIGNALS) {
    // The same on the wire as a unary method, but it starts on the headers, before the message is buffered.
    const method: grpc.handleClientStreamingCall<Buffer, Buffer> = (call, reply) => handle(signal, call, reply);
    server.register(GRPC_METHODS[signal], method, asIs, asIs, "clientStream");
  }
  // The sockets are ours, so that both transports bind and do TLS alike.
  const injector = server.createConnectionInjector(grpc.ServerCredentials.createInsecure());
  const inject = (socket: net.Socket) => injector.injectConnection(socket);
  const listener = await listen(`Receiver ${context.id} (gRPC)`, settings.endpoint, () =>
    settings.tls
      ? secureServer(settings.tls, context, (options) =>
          tls.createServer({ ...options, ALPNProtocols: ["h2"] }, inject),
        )
      : net.createServer(inject),
  );
  return {
    address: listener.address,
    async stop() {
      listener.stopAccepting();
      const sendersGone = new Promise((resolve) => server.tryShutdown(resolve));
      await requests.drain();
      await Promise.race([sendersGone, sleep(GOODBYE_MS, undefined, { ref: false })]);
      server.forceShutdown();
      listener.close();
    },
  };
}
