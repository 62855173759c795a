// What runs when the config has no pipelines, or there is no config.
import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { SIGNALS } from "../../base/model/batch.ts";
import { UserError } from "../../base/util/errors.ts";
import { addressOfUrl, formatAddress } from "../../platform/net/address.ts";
import type { Sections } from "./components.ts";
import type { Registry } from "./config.ts";

const GRPC_PORT = "4317";
/** Keeps an id within the length that component ids may have. */
const MAX_ADDRESS_LENGTH = 100;

interface DefaultPipeline {
  readonly receivers: string[];
  readonly processors?: string[];
  readonly exporters: string[];
}

/** Adds the default components to `sections`, keeping any settings written for them, and returns the pipelines. */
export function addDefaultPipelines(
  sections: Sections,
  registry: Registry,
  exporters: Record<string, object>,
): Record<string, DefaultPipeline> {
  sections.receivers.otlp ??= { protocols: { grpc: {}, http: {} } };
  for (const { type } of registry.defaultChain) sections.processors[type] ??= {};
  sections.exporters.debug = { verbosity: "runs" };
  Object.assign(sections.exporters, exporters);
  const destinations = Object.keys(sections.exporters);
  sections.extensions.dashboard ??= {};
  sections.exporters.dashboard = {};
  sections.connectors.tool_health = {};
  sections.connectors.log_calls ??= {};
  sections.connectors.log_secrets = {};
  const pipelines = SIGNALS.map((signal): [string, DefaultPipeline] => {
    const chain = registry.defaultChain.filter(({ signals = SIGNALS }) => signals.includes(signal));
    const own = { traces: ["dashboard", "tool_health"], logs: ["log_secrets"], metrics: [] };
    const exporters = [...destinations, ...own[signal]];
    const receivers = signal === "traces" ? ["otlp", "log_calls", "log_secrets"] : ["otlp"];
    return [signal, { receivers, processors: chain.map(({ type }) => type), exporters }];
  });
  return {
    ...Object.fromEntries(pipelines),
    "logs/calls": { receivers: ["otlp"], exporters: ["log_calls"] },
    "logs/incidents": { receivers: ["tool_health"], exporters: ["dashboard"] },
  };
}

/** The settings of each `--export`, by id. */
export function exportersFor(urls: readonly string[]): Record<string, object> {
  const exporters: Record<string, object> = {};
  for (const [id, settings] of urls.map(exporterFor)) {
    if (id in exporters && !isDeepStrictEqual(exporters[id], settings)) {
      throw new UserError(`two --export URLs would share the queue of ${id}. Define them as exporters in a config.`);
    }
    exporters[id] = settings;
  }
  return exporters;
}

/** The id names the queue, so it is made from the address alone. Another order of flags or a new password keeps it. */
function exporterFor(written: string): [id: string, settings: object] {
  const url = URL.parse(written);
  if (!url?.host || !/^(?:http|grpc)s?:$/.test(url.protocol)) {
    throw new UserError("--export needs a URL such as http://localhost:14318 or grpc://localhost:14317");
  }
  if (url.protocol.startsWith("grpc") || url.port === GRPC_PORT) {
    const endpoint = `${url.hostname}:${url.port || GRPC_PORT}`;
    return [`otlp_grpc/${nameOf(endpoint, "")}`, { endpoint, tls: { insecure: !url.protocol.endsWith("s:") } }];
  }
  url.pathname = url.pathname.replace(/\/v1\/traces\/?$/, "");
  const rest = url.username + url.pathname.replace(/\/$/, "") + url.search;
  return [`otlp_http/${nameOf(formatAddress(addressOfUrl(url)), rest)}`, { endpoint: url.href }];
}

/** Ids are logged, and the `rest` of a URL may hold a key, so only a hash of it is shown. */
function nameOf(address: string, rest: string): string {
  if (rest === "" && address.length <= MAX_ADDRESS_LENGTH) return address;
  const hash = createHash("sha256").update(`${address} ${rest}`).digest("hex").slice(0, 8);
  return `${address.slice(0, MAX_ADDRESS_LENGTH)}-${hash}`;
}

/** Forks the default traces before `redact`, which is their last stage, and keeps one branch whole in the vault. */
export function addVault(sections: Sections, pipelines: Record<string, DefaultPipeline>): void {
  const { receivers, processors = [], exporters } = pipelines.traces!;
  const fork = "forward/judged";
  sections.connectors[fork] = {};
  sections.processors["redact/vault"] = { tier: "full" };
  sections.exporters.vault = { dashboard: true };
  pipelines.traces = { receivers, processors: processors.slice(0, -1), exporters: [fork] };
  pipelines["traces/redacted"] = { receivers: [fork], processors: processors.slice(-1), exporters };
  pipelines["traces/vault"] = { receivers: [fork], processors: ["redact/vault"], exporters: ["vault"] };
}
