import { join } from "node:path";
import { openStateFolder } from "../../base/keys/state-folder.ts";
import { ownToken } from "../../dashboard/service/token.ts";
import { parseConfig } from "../../engine/config/load.ts";
import { Service } from "../../engine/service/service.ts";
import { Journal } from "../../platform/store/journal.ts";
import { MemoryStore } from "../../platform/store/store.ts";
import { SelfMetrics } from "../../platform/telemetry/metrics.ts";
import type { Logger } from "../../sdk/components/context.ts";
import { warningLogger } from "../output/terminal.ts";
import { registry } from "../registry/registry.ts";

export interface DemoCollector {
  readonly otlpUrl: string;
  readonly dashboardUrl: string;
  readonly dashboardToken: string;
  stop(): Promise<unknown>;
}

const FREE_PORT = { endpoint: "localhost:0" };

/** The default pipelines in this process, with shorter waits, on the usual ports or else on free ones. */
export const startCollector = (folder: string, tools: object): Promise<DemoCollector> =>
  startOn({}, folder, tools).catch(() => startOn(FREE_PORT, folder, tools));

async function startOn(address: object, folder: string, tools: object): Promise<DemoCollector> {
  const settings = {
    receivers: { otlp: { protocols: { grpc: address, http: address } } },
    processors: { group_by_trace: { settle: "1s" } },
    extensions: { dashboard: { incidents: { grace: "0s" } } },
    service: { storage: "memory" },
    tools,
  };
  const options = { registry, env: {}, keepContent: true };
  const loaded = await parseConfig(JSON.stringify(settings), join(folder, "demo.yaml"), options);
  // The demo prints its runs itself.
  const pipelines = loaded.pipelines.map((one) => ({
    ...one,
    exporters: one.exporters.filter((id) => id !== "debug"),
  }));
  const config = { ...loaded, pipelines, exporters: new Map([...loaded.exporters].filter(([id]) => id !== "debug")) };

  let ready: Record<string, unknown> = {};
  const logger: Logger = {
    ...warningLogger(),
    info(message, fields = {}) {
      if (message === "ready") ready = fields;
    },
  };
  const journal = new Journal(new MemoryStore());
  const state = openStateFolder(folder, {});
  const service = new Service({ config, state, journal, logger, metrics: new SelfMetrics(), clock: Date.now });
  await service.start().catch(async (error: unknown) => {
    await service.shutdown();
    throw error;
  });
  const urlOf = (name: string): string => `http://${String(ready[name])}`;
  return {
    otlpUrl: urlOf("otlp.http"),
    dashboardUrl: urlOf("dashboard.http"),
    dashboardToken: ownToken(folder, logger),
    stop: () => service.shutdown(),
  };
}
