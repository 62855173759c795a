import { loadTls, watchTls } from "../../platform/net/tls.ts";
import type { Context } from "../../sdk/components/context.ts";
import { kafkaError } from "./errors.ts";
import type { ConnectionPool } from "./library.ts";
import type { ClientSettings } from "./settings.ts";

/** The library's options for reaching the brokers. Call `stopWatching` at shutdown. */
export function connectionOptions({ brokers, client_id, dial_timeout, tls, auth }: ClientSettings, context: Context) {
  const sasl = auth?.sasl && { ...auth.sasl, password: auth.sasl.password.reveal() };
  const secure = tls && !tls.insecure && { ...loadTls(tls, context), rejectUnauthorized: !tls.insecure_skip_verify };
  if (!secure && sasl?.mechanism === "PLAIN") context.logger.warn("SASL PLAIN without tls sends the password as it is");
  return {
    options: {
      clientId: client_id,
      bootstrapBrokers: brokers,
      connectTimeout: dial_timeout,
      tls: secure || undefined,
      tlsServerName: tls?.server_name_override,
      sasl,
      // The library would repeat what part of a request had achieved, and a commit in another generation.
      retries: 0,
    },
    // The library reads `tls` again for each connection.
    stopWatching: secure ? watchTls(tls, context, (renewed) => Object.assign(secure, renewed)) : () => {},
  };
}

/** Fails the requests in flight, where the library would wait for a dead connection to drain. */
export function disconnect(pool: ConnectionPool, code: string): void {
  for (const [, { socket }] of pool) socket?.destroy(kafkaError(code));
}

export function closePool(pool: ConnectionPool): void {
  disconnect(pool, "STOPPED");
  pool.close().catch(() => {});
}
