import { formatAddress, type Address } from "../../platform/net/address.ts";
import { loadTls, watchTls } from "../../platform/net/tls.ts";
import type { Context } from "../../sdk/components/context.ts";
import { kafkaError } from "./errors.ts";
import type { KafkaClient, ConnectionPool, Library } from "./library.ts";
import type { ClientSettings } from "./settings.ts";

const LOOKUP_TIMEOUT_MS = 10_000;

/** How one receiver or exporter reaches the brokers. */
export class Cluster {
  readonly library: Library;
  readonly #settings: ClientSettings;
  readonly #options: object;
  readonly #stopWatching: (() => void) | undefined;
  readonly #pools: ConnectionPool[] = [];
  /** The connections for requests that any broker can answer, such as for metadata. */
  readonly #lookups: ConnectionPool;
  /** In the order in which they are asked. One that fails goes to the back. */
  #brokers: readonly Address[];

  constructor(library: Library, settings: ClientSettings, context: Context) {
    const { brokers, client_id, dial_timeout, tls, auth } = settings;
    const sasl = auth?.sasl && { ...auth.sasl, password: auth.sasl.password.reveal() };
    const secure = tls && !tls.insecure && { ...loadTls(tls, context), rejectUnauthorized: !tls.insecure_skip_verify };
    // The library reads `tls` again for each connection.
    if (secure) this.#stopWatching = watchTls(tls, context, (renewed) => Object.assign(secure, renewed));
    else if (sasl?.mechanism === "PLAIN") context.logger.warn("SASL PLAIN without tls sends the password as it is");
    this.library = library;
    this.#settings = settings;
    this.#brokers = brokers;
    this.#options = {
      clientId: client_id,
      bootstrapBrokers: brokers,
      connectTimeout: dial_timeout,
      tls: secure || undefined,
      tlsServerName: tls?.server_name_override,
      sasl,
      // The library would repeat what part of a request had achieved, and a commit in another generation.
      retries: 0,
    };
    this.#lookups = this.newPool(LOOKUP_TIMEOUT_MS);
    const askLast = ({ broker }: { broker: Address }): void =>
      void (this.#brokers = [...this.#brokers.filter((one) => formatAddress(one) !== formatAddress(broker)), broker]);
    this.#lookups.on("failed", askLast).on("disconnect", askLast);
  }

  /** A broker answers one connection's requests in turn, so a long poll or an urgent request needs its own pool. */
  newPool(requestTimeout: number): ConnectionPool {
    const pool = new this.library.ConnectionPool(this.#settings.client_id, { ...this.#options, requestTimeout });
    this.#pools.push(pool);
    return pool;
  }

  /** Left to itself, a client would start every lookup at the config's first broker, however long that has been silent. */
  newClient<Kind extends KafkaClient>(kind: new (options: object) => Kind, options: object): Kind {
    const client = new kind({ ...this.#options, ...options });
    const { library } = this;
    client[library.kGetBootstrapConnection] = (callback) =>
      void this.#lookups.getFirstAvailable(this.#brokers, callback);
    client.on("client:metadata", ({ brokers }) => {
      const all = [this.#brokers[0]!, ...this.#settings.brokers, ...brokers.values()];
      this.#brokers = [...new Map(all.map((broker) => [formatAddress(broker), broker])).values()];
    });
    return client;
  }

  connectToAny(): Promise<object> {
    return this.#lookups.getFirstAvailable(this.#brokers);
  }

  close(): void {
    this.#stopWatching?.();
    for (const pool of this.#pools) closePool(pool);
  }
}

/** Fails the requests in flight, where the library would wait for a dead connection to drain. */
export function disconnect(pool: ConnectionPool, code: string): void {
  for (const [, { socket }] of pool) socket?.destroy(kafkaError(code));
}

function closePool(pool: ConnectionPool): void {
  disconnect(pool, "STOPPED");
  pool.close().catch(() => {});
}

export function closeClient(client: KafkaClient): void {
  closePool(client.connections);
  client.close().catch(() => {});
}
