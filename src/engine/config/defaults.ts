// What runs when the config has no pipelines, or there is no config.
import { SIGNALS } from "../../base/model/batch.ts";
import { UserError } from "../../base/util/errors.ts";
import type { Sections } from "./components.ts";
import type { Registry } from "./config.ts";

const GRPC_PORT = "4317";

/** Adds the default components to `sections`, keeping any settings written for them, and returns the pipelines. */
export function addDefaultPipelines(
  sections: Sections,
  registry: Registry,
  exportUrls: readonly string[],
): Record<string, unknown> {
  sections.receivers.otlp ??= { protocols: { grpc: {}, http: {} } };
  for (const { type } of registry.defaultChain) sections.processors[type] ??= {};
  sections.exporters.debug = { verbosity: "runs" };
  exportUrls.forEach((url, index) => {
    const [type, settings] = exporterFor(url);
    sections.exporters[`${type}/export${index === 0 ? "" : index + 1}`] = settings;
  });
  const destinations = Object.keys(sections.exporters);
  sections.extensions.dashboard ??= {};
  sections.exporters.dashboard = {};
  sections.connectors.tool_health = {};
  const pipelines = SIGNALS.map((signal) => {
    const chain = registry.defaultChain.filter(({ signals = SIGNALS }) => signals.includes(signal));
    const exporters = signal === "traces" ? [...destinations, "dashboard", "tool_health"] : destinations;
    return [signal, { receivers: ["otlp"], processors: chain.map(({ type }) => type), exporters }];
  });
  return {
    ...Object.fromEntries(pipelines),
    "logs/incidents": { receivers: ["tool_health"], exporters: ["dashboard"] },
  };
}

function exporterFor(written: string): [type: string, settings: object] {
  const url = URL.parse(written);
  if (!url?.host || !/^(?:http|grpc)s?:$/.test(url.protocol)) {
    throw new UserError("--export needs a URL such as http://localhost:14318 or grpc://localhost:14317");
  }
  if (url.protocol.startsWith("grpc") || url.port === GRPC_PORT) {
    const endpoint = `${url.hostname}:${url.port || GRPC_PORT}`;
    return ["otlp_grpc", { endpoint, tls: { insecure: !url.protocol.endsWith("s:") } }];
  }
  url.pathname = url.pathname.replace(/\/v1\/traces\/?$/, "");
  return ["otlp_http", { endpoint: url.href }];
}
