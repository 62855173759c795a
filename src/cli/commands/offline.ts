// What the commands that read captures have in common.
import { Option, type Command } from "commander";
import { SIGNALS, type Batch, type Signal } from "../../base/model/batch.ts";
import type { Span } from "../../base/model/span.ts";
import { UserError } from "../../base/util/errors.ts";
import type { Config } from "../../engine/config/config.ts";
import { readCaptures } from "../../io/captures/captures.ts";
import type { Change } from "../../sdk/components/context.ts";
import { OfflineRun } from "../offline/offline-run.ts";
import { Progress } from "../output/progress.ts";
import { warn } from "../output/terminal.ts";
import { configOption, loggerOf } from "./config-option.ts";
import { stateDirOption, stateFolder } from "./state-option.ts";

export interface CaptureCommandOptions {
  config?: string;
  stateDir?: string;
  exporter?: string;
  signal?: Signal;
  mustBeWhole?: boolean;
}

const FILES = "captured OTLP: protobuf, JSON or JSON lines, gzipped or not (- or nothing: standard input)";

export const readsCaptures = (command: Command, aboutFiles = FILES): Command =>
  command
    .argument("[files...]", aboutFiles)
    .addOption(configOption())
    .option("--exporter <id>", "give the data as this exporter would get it (default: the first one listed)")
    .addOption(new Option("--signal <signal>", "what protobuf input holds (default: detected)").choices(SIGNALS))
    .addOption(stateDirOption());

interface CaptureHandlers {
  /** Gets each batch that leaves the pipelines. */
  output: (batch: Batch) => void;
  /** Awaited after each input batch, so that a slow reader of the output holds the input back. */
  pace?(): Promise<unknown> | undefined;
  observe?: (change: Change) => void;
}

export async function runCaptures(
  files: readonly string[],
  config: Config,
  options: CaptureCommandOptions,
  handlers: CaptureHandlers,
): Promise<void> {
  if (files.length === 0 && process.stdin.isTTY) throw new UserError("name a file of captured OTLP, or pipe one in");
  const run = new OfflineRun({
    config,
    state: stateFolder(options),
    logger: loggerOf(config),
    clock: Date.now,
    exporter: options.exporter,
    observe: handlers.observe,
    output: handlers.output,
  });
  const progress = new Progress(files);
  const skipped = new Set(SIGNALS.filter((signal) => !config.pipelines.some((pipeline) => pipeline.signal === signal)));
  await run.engine.start();
  try {
    const reading = { ...options, warn, onBytesRead: (bytes: number) => progress.add(bytes) };
    for await (const batch of readCaptures(files.length > 0 ? files : ["-"], reading)) {
      if (batch.items.length > 0 && skipped.delete(batch.signal))
        warn(`skipping ${batch.signal}: no pipeline takes them`);
      await run.add(batch);
      await handlers.pace?.();
    }
  } finally {
    progress.clear();
    // What came before a bad request still goes out.
    await run.finish();
  }
}

/** Runs the captures through the pipelines, and returns the spans that leave them and that `keeps` accepts. */
export async function judgedSpans(
  files: readonly string[],
  config: Config,
  options: CaptureCommandOptions,
  { observe, keeps }: Pick<CaptureHandlers, "observe"> & { keeps?: (span: Span) => boolean } = {},
): Promise<Span[]> {
  const spans: Span[] = [];
  const output = (batch: Batch): void => {
    if (batch.signal === "traces") for (const span of batch.items) if (keeps?.(span) ?? true) spans.push(span);
  };
  await runCaptures(files, config, options, { output, observe });
  return spans;
}
