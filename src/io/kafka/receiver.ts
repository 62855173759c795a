import { checkTls } from "../../platform/net/tls.ts";
import { defineReceiver } from "../../sdk/components/receiver.ts";
import { Cluster } from "./cluster.ts";
import type { Consumer } from "./consumer.ts";
import { loadLibrary } from "./library.ts";
import { receiverSettings } from "./settings.ts";
import { chooseTopics } from "./topic-choice.ts";

export const kafkaReceiver = defineReceiver({
  type: "kafka",
  description: "Reads OTLP from Kafka as one member of a consumer group, and commits what has been delivered.",
  config: receiverSettings,
  check: ({ tls }, view) => checkTls(tls, view),
  create(settings, context) {
    let consumer: Consumer | undefined;
    return {
      async start() {
        const choice = chooseTopics(context.id, settings, [...context.signals]);
        const { Consumer } = await import("./consumer.ts");
        const cluster = new Cluster(await loadLibrary(context.id), settings, context);
        consumer = new Consumer(cluster, settings, choice, context);
        void consumer.run();
      },
      obstacle: () => consumer?.obstacle,
      shutdown: () => consumer?.stop(),
    };
  },
});
