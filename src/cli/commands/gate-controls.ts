// The commands by which a person sees and steers the gates on this machine.
import { Argument, type Command } from "commander";
import { tableLines } from "../../base/text/table.ts";
import { UserError } from "../../base/util/errors.ts";
import type { Label } from "../../gate/state/records.ts";
import type { GateState } from "../../gate/state/state.ts";
import { print, warn, warningLogger } from "../output/terminal.ts";
import { stateFolder } from "./state-option.ts";

interface Options {
  stateDir?: string;
  json?: boolean;
}

const timeOf = (ms: number): string => `${new Date(ms).toISOString().slice(0, 19)}Z`;

/** It names the folder, since a gate that was given another one keeps its halts there. */
const noneHalted = (dir: string): string => `No run is halted in ${dir}.`;

type Act = (state: GateState, dir: string) => string[] | Promise<string[]>;

async function withState(options: Options, act: Act): Promise<void> {
  const { openGateState } = await import("../../gate/state/state.ts");
  const folder = stateFolder(options);
  const state = await openGateState({ folder, clock: Date.now, logger: warningLogger() });
  try {
    print(await act(state, folder.dir), Infinity);
  } finally {
    await state.close();
  }
}

function hexId(written: string, digits: number, what: string): string {
  const id = written.trim().toLowerCase();
  if (id.length === digits && /^[\da-f]+$/.test(id)) return id;
  throw new UserError(`${what} is ${digits} hex digits`);
}

function status(state: GateState, dir: string, json: boolean | undefined): string[] {
  const [halts, writes, losses] = [state.halts(), state.uncertainWrites(), state.losses()];
  const uncertainWrites = writes.map(({ runId, tool, atMs }) => ({ runId, tool, atMs }));
  if (json) return [JSON.stringify({ halts, uncertainWrites, ...(losses.length > 0 && { losses }) })];
  const haltRows = halts.map((one) => [one.runId, one.tool, one.rule, timeOf(one.atMs), timeOf(one.expiresMs)]);
  const lines =
    halts.length > 0 ? tableLines([["halted run", "tool", "rule", "since", "until"], ...haltRows]) : [noneHalted(dir)];
  if (writes.length > 0) {
    const rows = writes.map(({ runId, tool, atMs }) => [runId, tool, timeOf(atMs)]);
    lines.push("", ...tableLines([["run with an uncertain write", "tool", "since"], ...rows]));
  }
  for (const { database, atMs } of losses) {
    lines.push(`The ${database} before ${timeOf(atMs)} were lost to damage. Accept that with release --all.`);
  }
  return lines;
}

function releaseAll(state: GateState, dir: string): string[] {
  const released = state.halts().filter(({ runId }) => state.release(runId));
  const losses = state.losses();
  for (const { database } of losses) state.acceptLoss(database);
  const lines = [
    ...released.map(({ runId }) => `Released ${runId}.`),
    ...losses.map(({ database }) => `Accepted the loss of earlier ${database}.`),
  ];
  return lines.length > 0 ? lines : [noneHalted(dir)];
}

export function registerControls(gate: Command): void {
  const control = (usage: string, description: string): Command =>
    gate
      .command(usage)
      .description(description)
      .configureHelp({ showGlobalOptions: true })
      .hook("preAction", (command) => void command.setOptionValue("stateDir", gate.opts<Options>().stateDir));

  control("status", "list halted runs and uncertain writes")
    .option("--json", "print JSON")
    .action((options: Options) => withState(options, (state, dir) => status(state, dir, options.json)));

  control("release", "let a halted run go on, and let its uncertain writes be repeated")
    .argument("[run]", "the trace id that the refusal names")
    .option("--all", "every halted run, and accept what a damaged database lost")
    .action((run: string | undefined, options: Options & { all?: boolean }) =>
      withState(options, (state, dir) => {
        if ((run === undefined) === !options.all) {
          throw new UserError(["name one run to release, or use --all.", ...status(state, dir, false)].join("\n"));
        }
        if (run === undefined) return releaseAll(state, dir);
        const runId = hexId(run, 32, "a run's id");
        if (state.release(runId)) return [`Released ${runId}.`];
        throw new UserError("that run is not halted. Its halt may have expired, or its gate has another --state-dir.");
      }),
    );

  control("label", "say whether a call was right or wrong, for the report")
    .argument("<trace>", "the trace id")
    .argument("<span>", "the id of the gate's span")
    .addArgument(new Argument("<label>", "none removes the label").choices(["right", "wrong", "none"]))
    .action((trace: string, span: string, label: Label | "none", options: Options) =>
      withState(options, (state) => {
        const [traceId, spanId] = [hexId(trace, 32, "a trace id"), hexId(span, 16, "a span id")];
        state.setLabel(traceId, spanId, label === "none" ? undefined : label);
        return [label === "none" ? "Removed the label." : `Labelled the call ${label}.`];
      }),
    );

  control("report", "how much the reviewer, and each rule in shadow, would help and harm")
    .argument("[files...]", "what the collector exported, for the outcomes that it verified")
    .option("--json", "print JSON")
    .action((files: string[], options: Options) =>
      withState(options, async (state) => {
        const { outcomesIn, reportLines, reportOn } = await import("../../gate/report.ts");
        const report = reportOn(state, await outcomesIn(files, warn));
        return options.json ? [JSON.stringify(report)] : reportLines(report);
      }),
    );
}
