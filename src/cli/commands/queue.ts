import { Option, type Command } from "commander";
import type { StateFolder } from "../../base/keys/state-folder.ts";
import { suggest } from "../../base/text/suggest.ts";
import { tableLines } from "../../base/text/table.ts";
import { UserError } from "../../base/util/errors.ts";
import { Queues, RECEIVER_PREFIX } from "../../engine/delivery/queue.ts";
import type { HeldAccount } from "../../engine/service/held-spans.ts";
import { runQueueCommand, total, type QueueCommand, type QueueReport } from "../../engine/service/queue-commands.ts";
import { diskUsage, type DiskUsage } from "../../platform/store/disk-usage.ts";
import { askLockHolder, lockFolder } from "../../platform/store/folder-lock.ts";
import { Journal } from "../../platform/store/journal.ts";
import { print, warningLogger } from "../output/terminal.ts";
import { stateDirOption, stateFolder } from "./state-option.ts";

const MAX_TRACES_NAMED = 10;

interface Options {
  stateDir?: string;
  exporter?: string;
  to?: string;
  waiting?: boolean;
  pipeline?: string;
  json?: boolean;
}

async function onStoreAlone(command: QueueCommand, state: StateFolder): Promise<QueueReport> {
  const { openDiskStore } = await import("../../platform/store/disk-store.ts");
  const lock = await lockFolder(state.dir);
  let journal: Journal | undefined;
  try {
    journal = new Journal(await openDiskStore(state, warningLogger()));
    return await runQueueCommand(command, journal, new Queues(journal));
  } finally {
    await journal?.close();
    lock.release();
  }
}

function heldLines({ pipeline, spans, isStranded, failing }: HeldAccount): string[] {
  const more = failing.length - MAX_TRACES_NAMED;
  return [
    `${spans} held${isStranded ? ", for a group_by_trace that is not in the config" : ""}`,
    ...failing.slice(0, MAX_TRACES_NAMED).map((traceId) => `the pipeline fails on trace ${traceId}`),
    ...(more > 0 ? [`and on ${more} more, which --json lists`] : []),
  ].map((line) => `${pipeline}: ${line}`);
}

function statusLines({ pipelines, destinations, held }: QueueReport): string[] {
  if (pipelines.length + destinations.length === 0) return ["Nothing has been received."];
  const reasons = (where: string, what: string, counts: Record<string, number>): string[] =>
    Object.entries(counts).map(([reason, items]) => `${where}: ${items} ${what}: ${reason}`);
  return [
    ...tableLines([
      ["pipelines", "accepted", "created", "held", "routed", "dropped"],
      ...pipelines.map((one) => [one.signal, one.accepted, one.created, one.held, one.routed, total(one.dropped)]),
    ]),
    "",
    ...tableLines([
      ["destination", "signal", "queued", "delivered", "waiting", "parked", "dropped", "bytes"],
      ...destinations.map(({ exporter, signal, queued, delivered, waiting, parked, dropped, bytes }) => {
        return [exporter, signal, queued, delivered, waiting, total(parked), total(dropped), bytes];
      }),
    ]),
    ...held.flatMap(heldLines),
    ...pipelines.flatMap((one) => reasons(`${one.signal} pipelines`, "dropped", one.dropped)),
    ...destinations.flatMap(({ exporter, signal, parked, dropped }) => [
      ...reasons(`${exporter} ${signal}`, "parked", parked),
      ...reasons(`${exporter} ${signal}`, "dropped", dropped),
    ]),
  ];
}

const diskLines = ({ traceMemory }: QueueReport, { folders, freeBytes }: DiskUsage): string[] => [
  "",
  ...tableLines([["on disk", "bytes"], ...Object.entries(folders), ["free", freeBytes]]),
  `The store includes ${traceMemory.bytes} bytes of memory for ${traceMemory.traces} traces.`,
];

async function act(action: QueueCommand["action"], options: Options): Promise<void> {
  const { exporter, to, waiting, pipeline } = options;
  if (waiting && exporter === undefined)
    throw new UserError("--waiting drops undelivered data, so it needs --exporter");
  if (action === "move" && (exporter === to || exporter?.startsWith(RECEIVER_PREFIX)))
    throw new UserError("--exporter and --to must name two different exporters");
  const state = stateFolder(options);
  const command = { action, exporter, to, waiting, pipeline };
  const fromHolder = (await askLockHolder(state.dir, command)) as QueueReport | undefined;
  const report = fromHolder ?? (await onStoreAlone(command, state));
  const known = [...new Set(report.destinations.map((destination) => destination.exporter))];
  if (exporter !== undefined && !known.includes(exporter)) {
    throw new UserError(`--exporter names no destination that has had data. ${suggest(exporter, known)}`);
  }
  if (to !== undefined && !known.includes(to) && report.affected === 0) {
    throw new UserError(
      `nothing was moved. --to takes an exporter that is running or has had data. ${suggest(to, known)}`,
    );
  }
  const holding = report.held.map((one) => one.pipeline);
  if (pipeline !== undefined && report.affected === 0 && !holding.includes(pipeline)) {
    throw new UserError(`--pipeline names no pipeline that holds spans. ${suggest(pipeline, holding)}`);
  }
  const disk = diskUsage(state.dir);
  const lines = {
    status: [...statusLines(report), ...diskLines(report, disk)],
    retry: [`Put ${report.affected} parked items back in line${fromHolder ? "" : " for the next start"}.`],
    move: [`Moved ${report.affected} items.`],
    purge: [`Dropped ${report.affected} items.`],
  }[action];
  if (report.note) lines.push(report.note);
  if (options.json) print([JSON.stringify({ ...report, disk })], Infinity);
  else print(lines);
}

export function register(program: Command): void {
  const queue = program
    .command("queue")
    .description("see and manage undelivered data, with or without a running collector");
  const subcommand = (action: QueueCommand["action"], description: string): Command =>
    queue
      .command(action)
      .description(description)
      .option("--json", "print the accounts as JSON")
      .addOption(stateDirOption())
      .action((options: Options) => act(action, options));
  subcommand("status", "account for every item: held, waiting, parked, delivered or dropped; and show what is on disk");
  subcommand("retry", "send parked data again, and retry held traces that are stuck").option(
    "--exporter <id>",
    "only this destination",
  );
  subcommand("move", "give one destination's undelivered data to another, as after a change of its name or URL")
    .requiredOption("--exporter <id>", "whose data it is")
    .requiredOption("--to <id>", "who gets it");
  subcommand("purge", "drop parked data, or held spans that are stuck")
    .option("--exporter <id>", "only this destination")
    .option("--waiting", "also drop what is still waiting for it")
    .addOption(
      new Option(
        "--pipeline <id>",
        "drop its held spans instead; while it runs, only those of traces that it fails on",
      ).conflicts(["exporter", "waiting"]),
    );
}
