import { unescape } from "node:querystring";
import type { Span } from "../base/model/span.ts";
import { decodeOwn, encodeProto } from "../base/otlp/codec.ts";
import { UserError } from "../base/util/errors.ts";
import { otlpGrpcExporter } from "../io/exporters/otlp/grpc.ts";
import { otlpHttpExporter } from "../io/exporters/otlp/http.ts";
import { RetryingSender, type Try } from "../platform/net/retrying-sender.ts";
import type { Clock, Logger } from "../sdk/components/context.ts";
import { ExportError, type Exporter, type ExporterContext } from "../sdk/components/exporter.ts";
import type { GateOptions } from "./gate.ts";

const LOCAL_COLLECTOR = "http://localhost:4318";
const FLUSH_MS = 1000;
const REQUEST_BYTES = 2 ** 20;
/** With the request that is being sent, 8 MiB. */
const MAX_WAITING_BYTES = 7 * REQUEST_BYTES;
/** MCP clients kill a server about four seconds after they close its input. */
const CLOSING_MS = 3000;
const BACKOFF = { initialMs: 1000, multiplier: 1.5, maxMs: 5000, jitter: 0.2 };

/** The exporter that the config names, or else the one that OpenTelemetry's variables do. Undefined when it is off. */
export function exporterFor({ config, folder, env, logger }: GateOptions, clock: Clock): Exporter | undefined {
  const { settings, tools, resolvePath } = config;
  const { dir: stateDir, key, keys } = folder;
  // The gate has no metrics, and no other components for an exporter to find.
  const alone = { typesInUse: new Set<string>(), counter: () => () => {}, extension: () => undefined };
  const context: ExporterContext = { id: "gate", logger, clock, tools, resolvePath, key, keys, stateDir, ...alone };
  if (settings.export) return otlpHttpExporter.create(settings.export, context);
  const isOff = env.OTEL_SDK_DISABLED?.toLowerCase() === "true" || env.OTEL_TRACES_EXPORTER?.toLowerCase() === "none";
  if (isOff || settings.export === false) return undefined;

  const variable = (name: string): string =>
    env[`OTEL_EXPORTER_OTLP_TRACES_${name}`] || env[`OTEL_EXPORTER_OTLP_${name}`] || "";
  const pairs = Array.from(variable("HEADERS").matchAll(/([^=,\s]+)\s*=([^,]*)/g), ([, name, value]) => [
    name,
    unescape(value!),
  ]);
  const [endpoint, headers] = [variable("ENDPOINT"), Object.fromEntries(pairs) as object];
  if (endpoint && variable("PROTOCOL") === "grpc") {
    const tls = { insecure: !/^https:/i.test(endpoint) };
    const { data } = otlpGrpcExporter.config.safeParse({ endpoint, headers, tls });
    if (data) return otlpGrpcExporter.create(data, context);
  } else {
    const setting = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ? "traces_endpoint" : "endpoint";
    const target = endpoint ? { [setting]: endpoint, headers } : { endpoint: LOCAL_COLLECTOR };
    const { data } = otlpHttpExporter.config.safeParse({ ...target, compression: "none", timeout: "10s" });
    if (data) return otlpHttpExporter.create(data, context);
  }
  throw new UserError(
    "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://localhost:4318, and OTEL_EXPORTER_OTLP_HEADERS name=value pairs",
  );
}

/** Sends spans in the background. They wait in memory for a slow or missing collector, and the oldest make room. */
export class SpanSender {
  readonly #exporter: Exporter;
  readonly #logger: Logger;
  readonly #sender: RetryingSender<Buffer>;
  readonly #timer = setInterval(() => this.#flush(), FLUSH_MS).unref();
  /** Each span, encoded as an export request. In protobuf, several of those joined together are one request too. */
  readonly #waiting: Uint8Array[] = [];
  #bytes = 0;
  /** How many of those go now. Later ones wait for the next flush, or a busy gate would send spans one by one. */
  #due = 0;
  #isFailing = false;

  constructor(exporter: Exporter, logger: Logger) {
    this.#exporter = exporter;
    this.#logger = logger;
    this.#sender = new RetryingSender({
      next: () => (this.#due > 0 ? Buffer.concat(this.#take()) : undefined),
      send: (body, attempt) => this.#send(body, attempt),
      backoff: BACKOFF,
      logger,
    });
  }

  add(span: Span): void {
    const encoded = encodeProto({ signal: "traces", items: [span] });
    this.#waiting.push(encoded);
    this.#bytes += encoded.length;
    while (this.#bytes > MAX_WAITING_BYTES) {
      this.#take();
      if (!this.#isFailing) this.#logger.warn("the collector is too slow, so the oldest spans were dropped");
    }
    if (this.#bytes >= REQUEST_BYTES) this.#flush();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#flush();
    await this.#sender.close(AbortSignal.timeout(CLOSING_MS));
    await this.#exporter.shutdown?.();
  }

  /** Removes the oldest spans, about one request of them. */
  #take(): Uint8Array[] {
    let bytes = 0;
    const last = this.#waiting.findIndex((span) => (bytes += span.length) >= REQUEST_BYTES);
    this.#bytes -= bytes;
    const taken = this.#waiting.splice(0, last === -1 ? Infinity : last + 1);
    this.#due -= taken.length;
    return taken;
  }

  #flush(): void {
    this.#due = this.#waiting.length;
    this.#sender.wake();
  }

  async #send(body: Buffer, { abort }: Try): Promise<boolean> {
    try {
      await this.#exporter.send({ signal: "traces", body, batch: () => decodeOwn("traces", body), abort });
      this.#isFailing = false;
      return true;
    } catch (thrown) {
      const { message: problem, isRetryable, retryAfterMs } = ExportError.from(thrown);
      if (!this.#isFailing) this.#logger.warn("spans cannot be exported; calls are not affected", { problem });
      this.#isFailing = true;
      this.#sender.pause(retryAfterMs);
      return !isRetryable;
    }
  }
}
