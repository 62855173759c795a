import type { Signal } from "../../../base/model/batch.ts";
import type { AuthSettings } from "../../../platform/net/settings.ts";
import type { ReceiverContext, Ticket } from "../../../sdk/components/receiver.ts";
import { Rejection } from "./replies.ts";

/** The checks that both transports make from the headers alone, before a byte of the body is kept. */
export const ticketOpener =
  (context: ReceiverContext, transport: string, auth: AuthSettings | undefined) =>
  (signal: Signal, authorization: string | undefined): Ticket => {
    if (auth && !context.extension(auth.authenticator)?.authenticate?.(authorization)) {
      throw new Rejection("unauthenticated", "The Authorization header is missing, or its token is wrong.");
    }
    if (!context.signals.has(signal)) throw new Rejection("not_served", `No ${signal} pipeline lists this receiver.`);
    return context.open(signal, transport);
  };
