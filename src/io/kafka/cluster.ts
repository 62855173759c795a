import { isIP } from "node:net";
import type { SecureContextOptions } from "node:tls";
import { errorCode } from "../../base/util/errors.ts";
import { formatAddress, type Address } from "../../platform/net/address.ts";
import { loadTls, watchTls } from "../../platform/net/tls.ts";
import type { Context } from "../../sdk/components/context.ts";
import type { Api, Connection, Library } from "./library.ts";
import type { ClientSettings } from "./settings.ts";

const REQUEST_TIMEOUT_MS = 15_000;
/** Each request has a timer of ours, because the library's leaves a dead connection open. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

const LIBRARY_CODES: Record<string, string> = {
  PLT_KFK_NETWORK: "CONNECTION_LOST",
  PLT_KFK_AUTHENTICATION: "SASL_AUTHENTICATION_FAILED",
  PLT_KFK_USER: "TLS_HANDSHAKE_FAILED",
};

/** Its message is Kafka's or the system's name for what went wrong, and never a broker's own words. */
export class KafkaError extends Error {
  override readonly name = "KafkaError";
  readonly code: string;

  constructor(code: string) {
    super(code);
    this.code = code;
  }
}

interface LibraryError {
  cause?: LibraryError;
  errors?: LibraryError[];
  apiId?: string;
  /** The whole answer, where a part of it has an error code. */
  response?: unknown;
}

function kafkaError(error: LibraryError): KafkaError {
  const inner = error.cause ?? error.errors?.[0];
  if (inner) return kafkaError(inner);
  const code = error.apiId ?? errorCode(error);
  return new KafkaError(LIBRARY_CODES[code] ?? code);
}

export interface Target extends Address {
  /** A broker answers one connection's requests in turn, so those that wait get a connection of their own. */
  readonly lane?: string;
  readonly timeoutMs?: number;
}

export interface Topic {
  /** Why it has no partitions, if it has none. */
  readonly problem: string | undefined;
  /** By partition. */
  readonly leaders: readonly (Address | undefined)[];
}

interface Link {
  readonly connection: Connection;
  readonly opened: Promise<void>;
}

/** Connections to the brokers, opened on use. Nothing is retried here. */
export class Cluster {
  readonly library: Library;
  readonly #settings: ClientSettings;
  readonly #links = new Map<string, Link>();
  readonly #stopWatching: (() => void) | undefined;
  #secure: SecureContextOptions | undefined;
  #known: readonly Address[];
  #closed = false;

  constructor(library: Library, settings: ClientSettings, context: Context) {
    this.library = library;
    this.#settings = settings;
    this.#known = settings.brokers;
    const { tls, auth } = settings;
    if (tls && !tls.insecure) {
      this.#secure = loadTls(tls, context);
      this.#stopWatching = watchTls(tls, context, (secure) => (this.#secure = secure));
    } else if (auth?.sasl?.mechanism === "PLAIN") {
      context.logger.warn("SASL PLAIN without tls sends the password as it is");
    }
  }

  /** Resolves with the answer, error codes and all. Rejects with a `KafkaError` when there is none. */
  async ask<Request extends unknown[], Response>(
    target: Target,
    { api }: Api<Request, Response>,
    ...request: NoInfer<Request>
  ): Promise<Response> {
    const { connection, opened } = this.#linkTo(target);
    const giveUp = (): unknown => connection.socket?.destroy(new KafkaError("REQUEST_TIMED_OUT"));
    let timer: NodeJS.Timeout | undefined;
    try {
      await opened;
      timer = setTimeout(giveUp, target.timeoutMs ?? REQUEST_TIMEOUT_MS);
      return await api.async(connection, ...request);
    } catch (thrown) {
      const error = thrown as LibraryError;
      if (error.response) return error.response as Response;
      connection.socket?.destroy();
      throw kafkaError(error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Asks the brokers in turn, starting with the one that answered last. */
  async askAny<Request extends unknown[], Response>(
    api: Api<Request, Response>,
    ...request: NoInfer<Request>
  ): Promise<Response> {
    let failure: unknown;
    for (const address of this.#known) {
      try {
        const response = await this.ask(address, api, ...request);
        this.#known = distinct([address, ...this.#known]);
        return response;
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure;
  }

  /** With `null`, every topic that we may see. */
  async topics(names: string[] | null, create = false): Promise<Map<string, Topic>> {
    const { brokers, topics } = await this.askAny(this.library.metadataV9, names, create);
    const addresses = new Map(brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }]));
    this.#known = distinct([...this.#known.slice(0, 1), ...this.#settings.brokers, ...addresses.values()]);
    const found = new Map<string, Topic>();
    for (const { name, errorCode: code, isInternal, partitions } of topics) {
      const leaders: (Address | undefined)[] = [];
      for (const { partitionIndex, leaderId } of partitions) leaders[partitionIndex] = addresses.get(leaderId);
      if (!isInternal) found.set(name, { problem: this.problemOf(code), leaders });
    }
    return found;
  }

  problemOf(code: number): string | undefined {
    return code === 0 ? undefined : (this.library.protocolErrorsCodesById[code] ?? `ERROR_${code}`);
  }

  /** Returns the answer if it has no error code. */
  expect<Answer extends { errorCode: number }>(answer: Answer | undefined): Answer {
    if (answer?.errorCode === 0) return answer;
    throw new KafkaError((answer && this.problemOf(answer.errorCode)) ?? "INCOMPLETE_ANSWER");
  }

  /** Fails the requests in flight. */
  close(): void {
    this.#closed = true;
    this.#stopWatching?.();
    for (const { connection } of this.#links.values()) connection.socket?.destroy(new KafkaError("STOPPED"));
  }

  #linkTo({ host, port, lane }: Target): Link {
    if (this.#closed) throw new KafkaError("STOPPED");
    const key = `${formatAddress({ host, port })} ${lane}`;
    const existing = this.#links.get(key);
    if (existing && !existing.connection.socket?.destroyed) return existing;

    const { client_id, dial_timeout, tls, auth } = this.#settings;
    const connection = new this.library.Connection(client_id, {
      connectTimeout: dial_timeout,
      requestTimeout: NO_TIMEOUT_MS,
      tls: this.#secure && {
        ...this.#secure,
        rejectUnauthorized: !tls?.insecure_skip_verify,
        servername: tls?.server_name_override ?? (isIP(host) ? undefined : host),
      },
      sasl: auth?.sasl && { ...auth.sasl, password: auth.sasl.password.reveal() },
    });
    // Whoever is waiting gets the error too.
    connection.on("error", () => {});
    const link = { connection, opened: connection.connect(host, port) };
    this.#links.set(key, link);
    return link;
  }
}

const distinct = (addresses: readonly Address[]): Address[] => [
  ...new Map(addresses.map((address) => [formatAddress(address), address])).values(),
];
