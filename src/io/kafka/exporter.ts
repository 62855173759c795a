import { UserError } from "../../base/util/errors.ts";
import { checkTls } from "../../platform/net/tls.ts";
import { defineExporter, type ExportRequest } from "../../sdk/components/exporter.ts";
import { Cluster } from "./cluster.ts";
import { loadLibrary } from "./library.ts";
import type { Producer } from "./producer.ts";
import { exporterSettings } from "./settings.ts";

export const kafkaExporter = defineExporter({
  type: "kafka",
  description: "Writes OTLP to Kafka, with all spans of a trace in one partition.",
  config: exporterSettings,
  check: ({ tls }, view) => checkTls(tls, view),
  create(settings, context) {
    let cluster: Cluster | undefined;
    let producer: Producer | undefined;
    return {
      async start() {
        const library = await loadLibrary(context.id);
        const { compression } = settings.producer;
        if (!library.compressionsAlgorithms[compression].available) {
          throw new UserError(
            `${context.id}: this version of Node has no ${compression}. Use lz4, or Node 22.15 or later.`,
          );
        }
        const { Producer } = await import("./producer.ts");
        cluster = new Cluster(library, settings, context);
        producer = new Producer(cluster, settings);
      },
      async send(request: ExportRequest) {
        if (!producer) throw new Error("The exporter is not running.");
        const close = (): void => cluster?.close();
        request.abort.addEventListener("abort", close);
        await producer.send(request).finally(() => request.abort.removeEventListener("abort", close));
      },
      shutdown: () => cluster?.close(),
    };
  },
});
