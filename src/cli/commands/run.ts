import type { Command } from "commander";
import type { QueueCommand } from "../../engine/service/queue-commands.ts";
import { Service } from "../../engine/service/service.ts";
import { lockFolder } from "../../platform/store/folder-lock.ts";
import { Journal } from "../../platform/store/journal.ts";
import { MemoryStore } from "../../platform/store/store.ts";
import { SelfMetrics } from "../../platform/telemetry/metrics.ts";
import { stopBlockingOnOutput } from "../../platform/telemetry/output.ts";
import { boundGarbage } from "./heap.ts";
import { noteOnDataLeftOnDisk } from "./left-on-disk.ts";
import { configOption, loggerOf, readConfig, type ConfigOptions } from "./config-option.ts";
import { namingStateFolder, stateDirOption, stateFolder } from "./state-option.ts";
import { stopRequested } from "./signals.ts";

interface Options extends ConfigOptions {
  stateDir?: string;
}

/** Past `shutdown_timeout`, for the last commits and for closing the store. */
const SHUTDOWN_GRACE_MS = 5000;
/** For the last lines of output, which nobody may be reading. */
const EXIT_GRACE_MS = 1000;

async function run(options: Options): Promise<void> {
  stopBlockingOnOutput();
  const config = await readConfig(options);
  const log = loggerOf(config);
  for (const warning of config.warnings) log.warn(warning);
  const state = stateFolder(options, (warning) => log.warn(warning));
  const logger = namingStateFolder(log, state);
  const lock = await lockFolder(state.dir);
  let journal: Journal | undefined;
  let service: Service | undefined;
  let giveUpTimer: NodeJS.Timeout | undefined;
  try {
    const store =
      config.service.storage === "memory"
        ? new MemoryStore()
        : await (await import("../../platform/store/disk-store.ts")).openDiskStore(state, logger);
    const note = store.inMemory ? await noteOnDataLeftOnDisk(state, logger) : undefined;
    if (note) logger.warn(note);
    journal = new Journal(store);
    service = new Service({ config, state, journal, logger, metrics: new SelfMetrics(), clock: Date.now });
    lock.serve(async (command) => ({ ...(await service!.runQueueCommand(command as QueueCommand)), note }));
    boundGarbage();
    const stopped = stopRequested();
    await service.start();
    await stopped;
    logger.info("stopping");
    // A stage or a write that never returns must not keep the process, or the folder's lock, for ever.
    const giveUp = (): void => {
      const fate = store.inMemory ? "is lost, because storage is memory" : "stays on disk for the next start";
      logger.error(`a stage or an exporter did not stop in time; undelivered data ${fate}`);
      // An ordinary exit would wait for a thread that is stuck in a system call.
      process.kill(process.pid, "SIGKILL");
      process.exit(1);
    };
    giveUpTimer = setTimeout(giveUp, config.service.shutdown_timeout + SHUTDOWN_GRACE_MS).unref();
  } finally {
    if ((await service?.shutdown()) === false) process.exitCode = 1;
    await journal?.close();
    lock.release();
    clearTimeout(giveUpTimer);
    setTimeout(() => process.exit(), EXIT_GRACE_MS).unref();
  }
}

export function register(program: Command): void {
  program
    .command("run", { isDefault: true })
    .description("serve OTLP and run the pipelines (the default command)")
    .addOption(configOption())
    .option(
      "--export <url>",
      "add a destination to the default pipelines: http(s)://host:port or grpc(s)://host:port",
      (url, urls?: string[]) => [...(urls ?? []), url],
    )
    .option("--keep-content", "keep scrubbed arguments and results in the vault for a day, for the dashboard to show")
    .addOption(stateDirOption())
    .allowExcessArguments()
    .action(async (options: Options, command: Command) => {
      if (command.args.length > 0) program.error(`error: unknown command '${command.args[0]}'`);
      await run(options);
    });
}
