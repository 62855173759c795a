import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import type { Server } from "node:net";
import tls, { type SecureContextOptions, type TlsOptions } from "node:tls";
import { z } from "zod";
import { errorCode, UserError } from "../../base/util/errors.ts";
import type { Context } from "../../sdk/components/context.ts";
import type { Problem } from "../../sdk/components/definition.ts";
import { ignored, secret, timerDuration } from "../../sdk/settings/values.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;
const CLIENT_CA_RELOAD_MS = 10_000;
const VERSIONS = { "1.0": "TLSv1", "1.1": "TLSv1.1", "1.2": "TLSv1.2", "1.3": "TLSv1.3" } as const;

// YAML reads an unquoted 1.3 as a number.
const version = z.preprocess(
  (written) => (typeof written === "number" ? written.toFixed(1) : written),
  z.enum(["1.0", "1.1", "1.2", "1.3"]),
);

const shared = {
  ca_file: z.string().optional().describe("The authorities that an exporter trusts, in place of Node's own list."),
  ca_pem: z.string().optional().describe("The same, as text."),
  include_system_ca_certs_pool: z.boolean().default(false).describe("Trust Node's own list as well as `ca_file`."),
  cert_file: z.string().optional().describe("The certificate chain to present, in PEM."),
  cert_pem: z.string().optional().describe("The same, as text."),
  key_file: z.string().optional().describe("The certificate's private key, in PEM."),
  key_pem: secret.optional().describe("The same, as text."),
  min_version: version.prefault("1.2").describe("The oldest TLS version to accept."),
  max_version: version.prefault("1.3").describe("The newest TLS version to accept."),
  cipher_suites: z.array(z.string()).default([]).describe("The cipher suites to allow, by their IANA names."),
  include_insecure_cipher_suites: ignored(z.boolean(), "any suite that Node has may be listed"),
  curve_preferences: z
    .array(z.enum(["X25519", "P256", "P384", "P521"]))
    .default([])
    .describe("The curves to allow for key exchange."),
  reload_interval: timerDuration.prefault("0s").describe("How often to read the files again. 0s means never."),
};

export const serverTls = z.strictObject({
  ...shared,
  client_ca_file: z
    .string()
    .optional()
    .describe("Turns on mutual TLS: senders need a certificate from this authority."),
  client_ca_file_reload: z.boolean().default(false).describe("Read the files again every 10s, if no interval is set."),
});

export const clientTls = z.strictObject({
  ...shared,
  insecure: z.boolean().default(false).describe("Send gRPC in plain text. For HTTP, the URL's scheme decides."),
  insecure_skip_verify: z.boolean().default(false).describe("Encrypt, but accept any certificate."),
  server_name_override: z.string().optional().describe("The name to expect in the destination's certificate."),
});

export type ServerTls = z.output<typeof serverTls>;
type TlsSettings = ServerTls | z.output<typeof clientTls>;
type Paths = Pick<Context, "resolvePath">;

class TlsProblem extends UserError {
  readonly found: Problem;

  constructor(key: string, problem: string, fix: string) {
    super(`tls.${key}: ${problem}. ${fix}`);
    this.found = { path: ["tls", key], problem, fix };
  }
}

function readPem(paths: Paths, name: string, file?: string, inline?: string): string | undefined {
  if (file && inline) throw new TlsProblem(`${name}_pem`, `${name}_file is set too`, "Keep one of the two.");
  if (!file) return inline || undefined;
  try {
    return readFileSync(paths.resolvePath(file), "utf8");
  } catch (error) {
    const fix = "Check the path, which is relative to the config file.";
    throw new TlsProblem(`${name}_file`, `the file cannot be read (${errorCode(error)})`, fix);
  }
}

function readCertificates(paths: Paths, name: string, file?: string, inline?: string): string | undefined {
  const pem = readPem(paths, name, file, inline);
  try {
    // Node takes any text as a list of authorities, and then trusts nobody.
    if (pem !== undefined) new X509Certificate(pem);
    return pem;
  } catch {
    throw new TlsProblem(`${name}_${file ? "file" : "pem"}`, "it holds no certificate", "Give one in PEM format.");
  }
}

/** OpenSSL has names of its own for the suites before TLS 1.3. */
function opensslCipher(name: string): string {
  const renamed = name
    .replace(/^TLS_(RSA_WITH_)?|WITH_|CBC_|(?<=POLY1305)_SHA256/g, "")
    .replace("AES_", "AES")
    .replaceAll("_", "-");
  const found = [name, renamed].find((candidate) => tls.getCiphers().includes(candidate.toLowerCase()));
  if (found) return found;
  const fix = "Use IANA names, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256.";
  throw new TlsProblem("cipher_suites", "one of the suites is not known", fix);
}

function readAuthorities(settings: TlsSettings, paths: Paths): string[] | undefined {
  const own =
    "insecure" in settings
      ? readCertificates(paths, "ca", settings.ca_file, settings.ca_pem)
      : readCertificates(paths, "client_ca", settings.client_ca_file);
  if (own === undefined) return undefined;
  return "insecure" in settings && settings.include_system_ca_certs_pool ? [own, ...tls.rootCertificates] : [own];
}

/** Reads the files, and throws a `UserError` unless they work together. */
export function loadTls(settings: TlsSettings, paths: Paths): SecureContextOptions {
  const cert = readCertificates(paths, "cert", settings.cert_file, settings.cert_pem);
  const key = readPem(paths, "key", settings.key_file, settings.key_pem?.reveal());
  const needsPair = !("insecure" in settings) || cert !== undefined || key !== undefined;
  if (needsPair && !(cert && key)) {
    throw new TlsProblem(cert ? "key_file" : "cert_file", "it is missing", "Set both cert_file and key_file.");
  }
  if (settings.min_version > settings.max_version) {
    throw new TlsProblem("min_version", "it is above max_version", "Lower it, or remove max_version.");
  }
  const options = {
    cert,
    key,
    ca: readAuthorities(settings, paths),
    minVersion: VERSIONS[settings.min_version],
    maxVersion: VERSIONS[settings.max_version],
    ciphers: settings.cipher_suites.map(opensslCipher).join(":") || undefined,
    ecdhCurve: settings.curve_preferences.map((curve) => curve.replace("P", "P-")).join(":") || "auto",
  };
  try {
    tls.createSecureContext(options);
  } catch (error) {
    const fix = "Give the certificate's own key, in PEM format and with no passphrase.";
    throw new TlsProblem(settings.key_pem ? "key_pem" : "key_file", `it cannot be used (${errorCode(error)})`, fix);
  }
  return options;
}

export function checkTls(settings: TlsSettings | undefined, paths: Paths): Problem[] {
  try {
    if (settings) loadTls(settings, paths);
    return [];
  } catch (error) {
    if (error instanceof TlsProblem) return [error.found];
    throw error;
  }
}

/** Reports each change of the files, every `reload_interval`. Returns the function that stops it. */
export function watchTls(settings: TlsSettings, context: Context, onChange: (options: SecureContextOptions) => void) {
  const watched = "client_ca_file_reload" in settings && settings.client_ca_file_reload;
  const intervalMs = settings.reload_interval || (watched ? CLIENT_CA_RELOAD_MS : 0);
  if (intervalMs === 0) return () => {};
  let current = JSON.stringify(loadTls(settings, context));
  const timer = setInterval(() => {
    try {
      const options = loadTls(settings, context);
      if (JSON.stringify(options) === current) return;
      onChange(options);
      current = JSON.stringify(options);
    } catch (error) {
      const reason = error instanceof TlsProblem ? error.message : errorCode(error);
      context.logger.warn("cannot reload the TLS files; the old ones stay in use", { reason });
    }
  }, intervalMs).unref();
  return () => clearInterval(timer);
}

/** Makes a TLS server with `create`, and keeps its certificates fresh for as long as it listens. */
export function secureServer(
  settings: ServerTls,
  context: Context,
  create: (options: TlsOptions) => tls.Server,
): Server {
  const server = create({
    ...loadTls(settings, context),
    requestCert: Boolean(settings.client_ca_file),
    handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
  });
  server.on("tlsClientError", (error, socket) => {
    socket.destroy();
    // A port probe connects and hangs up, which is no failure.
    const code = socket.authorizationError ? String(socket.authorizationError) : errorCode(error);
    if (code !== "ECONNRESET") context.logger.warn("a sender's TLS handshake failed", { code });
  });
  server.once("listening", () => {
    const stopWatching = watchTls(settings, context, (options) => server.setSecureContext(options));
    server.once("close", stopWatching);
  });
  return server;
}

/** An HTTP server, or with `settings` an HTTPS one. The default options suit a server that takes only small requests. */
export function httpServer(
  settings: ServerTls | undefined,
  context: Context,
  handle: http.RequestListener,
  options: http.ServerOptions = { headersTimeout: 10_000, requestTimeout: 10_000 },
): Server {
  if (!settings) return http.createServer(options, handle);
  return secureServer(settings, context, (secure) => https.createServer({ ...options, ...secure }, handle));
}
