import type { SecureContextOptions } from "node:tls";
import { z } from "zod";
import { VERSION } from "../../../base/util/package.ts";
import { reaches, type Address } from "../../../platform/net/address.ts";
import { authSettings, bufferSizes, checkAuth } from "../../../platform/net/settings.ts";
import { checkTls, clientTls, loadTls, watchTls } from "../../../platform/net/tls.ts";
import type { ConfigView, Problem } from "../../../sdk/components/definition.ts";
import type { Exporter, ExporterContext } from "../../../sdk/components/exporter.ts";
import { headerSettings, revealHeaders } from "../../../sdk/settings/headers.ts";
import type { OtlpReceiverConfig } from "../../receivers/otlp/config.ts";

export const USER_AGENT = `spanward/${VERSION}`;
export const MAX_RESPONSE_BYTES = 4 * 2 ** 20;
const CONNECTION_HEADERS = [
  "connection",
  "content-length",
  "expect",
  "keep-alive",
  "te",
  "transfer-encoding",
  "upgrade",
];

/** The keys that both OTLP exporters have. */
export const destinationSettings = {
  headers: headerSettings.describe("Headers for every request: a map, or a list of `name` and `value`."),
  auth: authSettings.optional().describe("Send the token of this extension."),
  tls: clientTls.prefault({}).describe("Whom to trust, and the certificate for mutual TLS."),
  compression: z
    .enum(["gzip", "none", "", "deflate", "zlib", "zstd", "lz4", "snappy", "x-snappy-framed"])
    .default("gzip")
    .describe("`gzip` or `none`. The other algorithms are sent as gzip, which every OTLP server takes."),
  ...bufferSizes,
};
type SharedSettings = z.output<z.ZodObject<typeof destinationSettings>>;

export const compresses = ({ compression }: SharedSettings): boolean => compression !== "none" && compression !== "";

export function requestHeaders({ headers, auth }: SharedSettings, context: ExporterContext): Record<string, string> {
  const authorization = auth && context.extension(auth.authenticator)?.authorization?.();
  return { ...revealHeaders(headers), ...(authorization && { authorization }) };
}

/** `targets` holds the addresses that the exporter dials, by the key that sets each. */
export function checkDestination(settings: SharedSettings, targets: [string, Address][], view: ConfigView): Problem[] {
  const listeners = view.inUse
    .filter(({ kind, type }) => kind === "receiver" && type === "otlp")
    .flatMap(({ config }) => Object.values((config as OtlpReceiverConfig).protocols));
  const loops = targets
    .filter(([, target]) => listeners.some((listener) => listener && reaches(target, listener.endpoint)))
    .map(([key]) => ({
      path: [key],
      problem: "this is the collector's own receiver, so data would go round forever",
      fix: "Give the back end or the receiver another port. To join two pipelines, use the forward connector.",
    }));
  const clashes = CONNECTION_HEADERS.filter((name) => settings.headers.has(name)).map((name) => ({
    path: ["headers"],
    problem: `${name} is set by the exporter`,
    fix: "Remove that header.",
  }));
  return [...loops, ...clashes, ...checkTls(settings.tls, view), ...checkAuth(settings.auth, view)];
}

export interface OtlpConnection extends Pick<Exporter, "send"> {
  /** Lets requests in flight finish. */
  close(): Promise<void> | void;
}

/** An exporter over a connection that is replaced when its TLS files change. `load` imports the library it needs. */
export function connectingExporter(
  { tls }: SharedSettings,
  context: ExporterContext,
  load: () => Promise<(secure: SecureContextOptions) => OtlpConnection>,
): Exporter {
  let connection: OtlpConnection | undefined;
  let stopWatching: (() => void) | undefined;
  return {
    async start() {
      const connect = await load();
      connection = connect(loadTls(tls, context));
      stopWatching = watchTls(tls, context, (secure) => {
        const previous = connection;
        connection = connect(secure);
        void previous?.close();
      });
    },
    send: (request) => connection?.send(request) ?? Promise.reject(new Error("The exporter is not running.")),
    async shutdown() {
      stopWatching?.();
      const closing = connection?.close();
      connection = undefined;
      await closing;
    },
  };
}
