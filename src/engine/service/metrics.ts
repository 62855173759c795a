// Self-metrics that are read from the runtime's own state at each scrape, and the port that serves them all.
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { SIGNALS } from "../../base/model/batch.ts";
import { sumOf } from "../../base/util/sum.ts";
import type { Address } from "../../platform/net/address.ts";
import { listen, type Listener } from "../../platform/net/listen.ts";
import { ITEM_NAMES, type Sample, type SelfMetrics } from "../../platform/telemetry/metrics.ts";
import type { QueuedExporter } from "../delivery/queued-exporter.ts";
import type { Admission } from "./admission.ts";
import { parkedIn, total, type Accounts, type DestinationAccount } from "./queue-commands.ts";

export function observeService(
  metrics: SelfMetrics,
  admission: Admission,
  exporters: readonly QueuedExporter[],
  accounts: () => Accounts,
): void {
  const single = (type: "gauge" | "counter", name: string, help: string, read: () => number): void =>
    metrics.observe(type, name, help, [], () => [[{}, read()]]);
  const cpuSeconds = (): number => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
  const heldSpans = (): number => sumOf(accounts().pipelines, ({ held }) => held);
  single("counter", "otelcol_process_uptime", "Seconds since the start.", () => process.uptime());
  single("counter", "otelcol_process_cpu_seconds", "User and system time.", cpuSeconds);
  single("gauge", "otelcol_process_memory_rss", "Resident memory in bytes.", () => process.memoryUsage.rss());
  single("gauge", "otelcol_process_runtime_heap_alloc_bytes", "Heap in use.", () => process.memoryUsage().heapUsed);
  single("gauge", "spanward_memory_used_bytes", "What counts against the memory budget.", () => admission.usedBytes);
  single("gauge", "spanward_memory_budget_bytes", "The memory budget.", () => admission.budgetBytes);
  single("gauge", "spanward_held_spans", "Spans waiting for the rest of their trace.", heldSpans);

  type Read = (account: DestinationAccount) => number;
  for (const signal of SIGNALS) {
    const perExporter = (outcome: string, help: string, read: Read): void =>
      metrics.observe("counter", `otelcol_exporter_${outcome}_${ITEM_NAMES[signal]}`, help, ["exporter"], () =>
        accounts().destinations.flatMap((one) =>
          one.signal === signal ? [[{ exporter: one.exporter }, read(one)]] : [],
        ),
      );
    perExporter("sent", "Items delivered.", (one) => one.delivered);
    perExporter("send_failed", "Items dropped.", (one) => total(one.dropped));
  }
  const perQueue = (name: string, help: string, read: Read): void =>
    metrics.observe("gauge", name, help, ["exporter", "data_type"], () =>
      accounts().destinations.map((one) => [{ exporter: one.exporter, data_type: one.signal }, read(one)]),
    );
  perQueue("otelcol_exporter_queue_size", "Bytes waiting or parked.", (one) => one.bytes);
  perQueue("spanward_exporter_waiting_items", "Items waiting.", (one) => one.waiting);
  perQueue("spanward_exporter_parked_items", "Items that the destination refused.", parkedIn);
  perQueue("spanward_exporter_unserved_items", "Items of a signal that it does not serve.", (one) => one.unserved);
  metrics.observe("gauge", "otelcol_exporter_queue_capacity", "The queue's limit in bytes.", ["exporter"], () =>
    exporters.map(({ id, capacityBytes }) => [{ exporter: id }, capacityBytes]),
  );
  metrics.observe("counter", "spanward_dropped_items", "Items dropped.", ["at", "data_type", "reason"], () => {
    const { pipelines, destinations } = accounts();
    const all = [...pipelines.map((one) => ({ ...one, exporter: "pipelines" })), ...destinations];
    return all.flatMap(({ exporter: at, signal, dropped }) =>
      Object.entries(dropped).map(([reason, items]): Sample => [{ at, data_type: signal, reason }, items]),
    );
  });
}

/** Serves `/metrics` at one address. */
export function serveMetrics(metrics: SelfMetrics, address: Address): Promise<Listener> {
  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.url?.split("?")[0] !== "/metrics") return void response.writeHead(404).end();
    const registry = await metrics.scrape();
    const text = await registry.metrics();
    response.writeHead(200, { "content-type": registry.contentType }).end(text);
  }
  return listen("service.telemetry.metrics", address, () =>
    createServer((request, response) => void respond(request, response).catch(() => response.writeHead(500).end())),
  );
}
