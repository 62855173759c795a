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
    let producer: Producer | undefined;
    return {
      async start() {
        const { Producer } = await import("./producer.ts");
        producer = new Producer(new Cluster(await loadLibrary(context.id), settings, context), settings);
      },
      async send(request: ExportRequest) {
        if (!producer) throw new Error("The exporter is not running.");
        const close = (): void => producer?.close();
        request.abort.addEventListener("abort", close);
        await producer.send(request).finally(() => request.abort.removeEventListener("abort", close));
      },
      shutdown: () => producer?.close(),
    };
  },
});
