import type { Signal } from "../../../base/model/batch.ts";
import { ExportError, type FailureKind } from "../../../sdk/components/exporter.ts";

/** What the runtime is to do after an answer, and what the user can do about it. */
type Handling = readonly [kind: FailureKind, advice?: string];

const CHECK_CREDENTIALS: Handling = ["refused", "Check headers and auth."];
const NOT_SERVED: Handling = ["unsupported_signal"];

/** The OTLP specification's retry rules. An answer that is not listed is `refused`. */
const HTTP_RULES: Record<number, Handling> = {
  400: ["bad_batch"],
  401: CHECK_CREDENTIALS,
  403: CHECK_CREDENTIALS,
  404: NOT_SERVED,
  405: NOT_SERVED,
  413: ["bad_batch"],
  415: ["refused", "Try the other encoding, or compression: none."],
  429: ["retry"],
  501: NOT_SERVED,
  502: ["retry"],
  503: ["retry"],
  504: ["retry"],
};
const REDIRECT: Handling = ["refused", "Redirects are not followed: set the endpoint to the final URL."];

const GRPC_RULES: Record<string, Handling> = {
  CANCELLED: ["retry"],
  INVALID_ARGUMENT: ["bad_batch"],
  DEADLINE_EXCEEDED: ["retry"],
  PERMISSION_DENIED: CHECK_CREDENTIALS,
  ABORTED: ["retry"],
  OUT_OF_RANGE: ["retry"],
  UNIMPLEMENTED: NOT_SERVED,
  UNAVAILABLE: ["retry"],
  DATA_LOSS: ["retry"],
  UNAUTHENTICATED: CHECK_CREDENTIALS,
};

/** Where the signal `mustBeServed`, "not served" means a wrong address, and the data is kept. */
function answered(
  answer: string,
  rule: Handling | undefined,
  mustBeServed: boolean,
  retryAfterMs?: number,
): ExportError {
  const [kind, advice]: Handling =
    rule === NOT_SERVED && mustBeServed ? ["refused", "Check the endpoint."] : (rule ?? ["refused"]);
  const message = `The destination answered ${answer}.${advice ? ` ${advice}` : ""}`;
  return new ExportError(kind, message, kind === "retry" ? retryAfterMs : undefined);
}

export const httpFailure = (status: number, mustBeServed: boolean, retryAfterMs: number | undefined): ExportError =>
  answered(`HTTP ${status}`, status >= 300 && status < 400 ? REDIRECT : HTTP_RULES[status], mustBeServed, retryAfterMs);

/** How the gRPC libraries of Go, C, Java and Node, Tempo and spanward itself say that one request is too large. */
const TOO_LARGE = /larger than|(?<!rate |rate is )too.large|message exceeds|batch size .{0,40}exceeds|send smaller/i;

/** RESOURCE_EXHAUSTED means "too large" or "too fast". The first is final, so it is assumed only where the answer says so. */
function exhausted(details: string, retryAfterMs: number | undefined): Handling {
  if (retryAfterMs !== undefined) return ["retry"];
  return TOO_LARGE.test(details) ? ["bad_batch"] : ["throttled"];
}

/** `details` is only matched, never repeated. */
export function grpcFailure(code: string, details: string, signal: Signal, retryAfterMs?: number): ExportError {
  const rule = code === "RESOURCE_EXHAUSTED" ? exhausted(details, retryAfterMs) : GRPC_RULES[code];
  return answered(`gRPC ${code}`, rule, signal === "traces", retryAfterMs);
}

export const oversizedReply = () => new ExportError("refused", "The destination's reply is larger than 4 MiB.");

/** What the error of a failed connection means. The first match wins. */
const CONNECTION_CAUSES: readonly (readonly [RegExp, string])[] = [
  [
    /wrong.version.number|packet.length.too.long|before secure TLS/i,
    "it does not seem to speak TLS. For plain text, set tls.insecure: true (gRPC) or use an http:// endpoint (HTTP)",
  ],
  [/ALTNAME|does not match certificate/i, "its certificate is for another name. Set tls.server_name_override"],
  [
    /certificate.required|bad.certificate|unknown.ca/i,
    "it wants a client certificate that it trusts. Set tls.cert_file",
  ],
  [/has.expired/i, "a certificate has expired"],
  [/self.signed|unable.to.(verify|get)/i, "its certificate is not trusted. Set tls.ca_file"],
  [/ERR_SSL|SSL routines/, "the TLS handshake failed"],
  [/ECONNREFUSED/, "the connection was refused (ECONNREFUSED)"],
  [/ENOTFOUND|EAI_AGAIN|Name resolution failed/, "its host name was not found"],
  [/proxy/i, "the proxy did not open a tunnel"],
  [/Protocol error/, "it does not speak gRPC. Check the port, or use the otlp_http exporter"],
  [/HTTP\/1\.1 protocol/, "it does not speak HTTP/1.1. Check the port, or use the otlp_grpc exporter"],
  [/timeout|ETIMEDOUT/i, "it did not answer in time"],
];

/** `detail` is only matched, never repeated: it may hold text from the other side. */
export function connectionFailure(detail: string, code: string): ExportError {
  const cause = CONNECTION_CAUSES.find(([pattern]) => pattern.test(detail))?.[1] ?? `the connection failed (${code})`;
  return new ExportError("retry", `The destination could not be reached: ${cause}.`);
}
