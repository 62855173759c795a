// The real service, store and sockets in this process, which is many times quicker than starting the program.
import { openStateFolder } from "../../src/base/keys/state-folder.ts";
import { encodeProto } from "../../src/base/otlp/codec.ts";
import { Service } from "../../src/engine/service/service.ts";
import { openDiskStore } from "../../src/platform/store/disk-store.ts";
import { Journal } from "../../src/platform/store/journal.ts";
import { SelfMetrics } from "../../src/platform/telemetry/metrics.ts";
import { afterTest } from "./after-test.ts";
import { copyOf, filesIn, tempDir } from "./files.ts";
import { down } from "./sink.ts";
import { captureOutput } from "./output.ts";
import { loadTestConfig } from "./pipeline.ts";
import { httpRequest } from "./senders.ts";

/** Starts a collector on a config (YAML or an object). It is stopped after the test, if the test has not stopped it. */
export async function startCollector(
  config,
  { stateDir = tempDir(), exportUrls = [], clock = Date.now, env = {} } = {},
) {
  const lines = [];
  const at = (level) => (msg, fields) => lines.push({ level, msg, ...fields });
  const logger = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
  const state = openStateFolder(stateDir, env);
  const journal = new Journal(await openDiskStore(state, logger));
  const parsed = await loadTestConfig(config, { env, exportUrls });
  const service = new Service({ config: parsed, state, journal, logger, metrics: new SelfMetrics(), clock });
  const output = parsed.exporters.has("debug") ? captureOutput("stdout") : undefined;
  await service.start();
  const queue = (action, options = {}) => service.runQueueCommand({ action, ...options });
  const ready = lines.find(({ msg }) => msg === "ready");
  const url = `http://${ready["otlp.http"]}`;
  let isRunning = true;
  const collector = {
    stateDir,
    /** The `ready` log line, with every address under `<component id>.<transport>`. */
    ready,
    url,
    service,
    journal,
    queue,
    lines,
    /** What the `debug` exporter has printed. */
    printed: () => output.text,
    logged: (text) => lines.filter(({ msg }) => msg.includes(text)),
    post: (batch) => httpRequest(`${url}/v1/${batch.signal}`, encodeProto(batch)),
    /** Of the first destination that has had this signal. */
    account: async (signal = "traces") => (await queue("status")).destinations.find((one) => one.signal === signal),
    /** Resolves with the last account of each destination. */
    async stop() {
      isRunning = false;
      await service.shutdown();
      const { destinations } = await queue("status");
      await journal.close();
      output?.stop();
      return destinations;
    },
  };
  afterTest(() => isRunning && collector.stop());
  return collector;
}

/** What kill -9 would leave of an idle collector: a copy of its state folder. Nothing more reaches the sink. */
export async function killed(collector, sink) {
  const [stateDir, { answer }] = [copyOf(collector.stateDir), sink];
  sink.answer = down;
  await collector.stop();
  sink.answer = answer;
  return { stateDir };
}

export const troubleIn = ({ lines }) => lines.filter(({ level }) => level === "warn" || level === "error");

export const storeFile = ({ stateDir }) => filesIn(stateDir).find((file) => /v1.data-\d+\.mdb$/.test(file));
