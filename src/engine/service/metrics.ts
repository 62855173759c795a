// Self-metrics that are read from the runtime's own state at each scrape, and the port that serves them all.
import { createServer } from "node:http";
import { SIGNALS } from "../../base/model/batch.ts";
import { listen, type Listener } from "../../platform/net/listen.ts";
import { ITEM_NAMES, type Sample, type SelfMetrics } from "../../platform/telemetry/metrics.ts";
import type { ServiceSettings } from "../config/service.ts";
import type { QueuedExporter } from "../delivery/queued-exporter.ts";
import { parkedIn, total, type Accounts } from "./queue-commands.ts";

export interface Observed {
  readonly exporters: readonly QueuedExporter[];
  accounts(): Accounts;
  usedBytes(): number;
  readonly budgetBytes: number;
}

export function observeService(metrics: SelfMetrics, service: Observed): void {
  const single = (type: "gauge" | "counter", name: string, help: string, read: () => number): void =>
    metrics.observe(type, name, help, [], () => [[{}, read()]]);
  const cpuSeconds = (): number => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
  single("counter", "otelcol_process_uptime", "Seconds since the start.", () => process.uptime());
  single("counter", "otelcol_process_cpu_seconds", "User and system time.", cpuSeconds);
  single("gauge", "otelcol_process_memory_rss", "Resident memory in bytes.", () => process.memoryUsage.rss());
  single("gauge", "otelcol_process_runtime_heap_alloc_bytes", "Heap in use.", () => process.memoryUsage().heapUsed);
  single("gauge", "spanward_memory_used_bytes", "What counts against the memory budget.", () => service.usedBytes());
  single("gauge", "spanward_memory_budget_bytes", "The memory budget.", () => service.budgetBytes);
  single("gauge", "spanward_held_spans", "Spans waiting for the rest of their trace.", () =>
    service.accounts().pipelines.reduce((sum, { held }) => sum + held, 0),
  );

  type Account = Accounts["destinations"][number];
  const each = (read: (account: Account) => Sample[]) => (): Sample[] => service.accounts().destinations.flatMap(read);
  for (const signal of SIGNALS) {
    const ofSignal = (read: (account: Account) => number) =>
      each((account) => (account.signal === signal ? [[{ exporter: account.exporter }, read(account)]] : []));
    const [sent, failed] = [ofSignal((one) => one.delivered), ofSignal((one) => total(one.dropped))];
    metrics.observe("counter", `otelcol_exporter_sent_${ITEM_NAMES[signal]}`, "Items delivered.", ["exporter"], sent);
    metrics.observe(
      "counter",
      `otelcol_exporter_send_failed_${ITEM_NAMES[signal]}`,
      "Items dropped.",
      ["exporter"],
      failed,
    );
  }
  const perQueue = (name: string, help: string, read: (account: Account) => number): void => {
    const samples = each((one) => [[{ exporter: one.exporter, data_type: one.signal }, read(one)]]);
    metrics.observe("gauge", name, help, ["exporter", "data_type"], samples);
  };
  perQueue("otelcol_exporter_queue_size", "Bytes waiting or parked.", (one) => one.bytes);
  perQueue("spanward_exporter_waiting_items", "Items waiting.", (one) => one.waiting);
  perQueue("spanward_exporter_parked_items", "Items that the destination refused.", parkedIn);
  perQueue("spanward_exporter_unserved_items", "Items of a signal that it does not serve.", (one) => one.unserved);
  metrics.observe("gauge", "otelcol_exporter_queue_capacity", "The queue's limit in bytes.", ["exporter"], () =>
    service.exporters.map(({ id, capacityBytes }) => [{ exporter: id }, capacityBytes]),
  );
  metrics.observe("counter", "spanward_dropped_items", "Items dropped.", ["at", "data_type", "reason"], () => {
    const { pipelines, destinations } = service.accounts();
    return [...pipelines.map((one) => ({ ...one, exporter: "pipelines" })), ...destinations].flatMap((one) =>
      Object.entries(one.dropped).map(([reason, items]): Sample => [
        { at: one.exporter, data_type: one.signal, reason },
        items,
      ]),
    );
  });
}

/** Each listener is added to `listeners` as it opens, so that the caller can close them after a failure. */
export async function serveMetrics(
  metrics: SelfMetrics,
  service: ServiceSettings,
  listeners: Listener[],
): Promise<void> {
  const { level, readers } = service.telemetry.metrics;
  for (const { pull } of level === "none" ? [] : readers) {
    const listener = await listen("service.telemetry.metrics", pull.exporter.prometheus, () =>
      createServer((request, response) => {
        if (request.url?.split("?")[0] !== "/metrics") return void response.writeHead(404).end();
        metrics
          .scrape()
          .then(async (registry) => [registry.contentType, await registry.metrics()] as const)
          .then(
            ([type, text]) => response.writeHead(200, { "content-type": type }).end(text),
            () => response.writeHead(500).end(),
          );
      }),
    );
    listeners.push(listener);
  }
}
