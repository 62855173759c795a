import type { Command } from "commander";
import { finishedRuns, isAgentRun } from "../../judge/verdicts/finished-run.ts";
import { CallContents } from "../evals/call-contents.ts";
import { adviceLines, NO_CALL_ADVICE } from "../explain/advice.ts";
import { ChangeTally } from "../explain/changes.ts";
import { totalLines } from "../explain/totals.ts";
import { treeLines } from "../explain/tree.ts";
import { print } from "../output/terminal.ts";
import { readsCaptures, judgedSpans, type CaptureCommandOptions } from "./offline.ts";
import { configOf } from "./config-option.ts";

const MAX_LINE_LENGTH = 500;

/** Content is printed only where its secrets were scrubbed before any stage read it. */
const isScrubbed = (stages: string[]): boolean =>
  stages.slice(0, stages.indexOf("group_by_trace")).includes("scrub_secrets");

async function explain(files: string[], options: CaptureCommandOptions & { brief?: boolean }): Promise<void> {
  const changes = new ChangeTally();
  const contents = new CallContents();
  const config = contents.watch(await configOf(options), isScrubbed);
  const runs = finishedRuns(
    await judgedSpans(files, config, options, { observe: options.brief ? undefined : changes.add }),
  );
  // Beside runs, the other traces of a capture are MCP handshakes and health checks.
  const shown = options.brief && runs.some(isAgentRun) ? runs.filter(isAgentRun) : runs;
  for (const run of shown) print([...treeLines(run, contents.of(run)), ""], MAX_LINE_LENGTH);
  print(totalLines(runs));
  if (runs.every(({ calls }) => calls.length === 0)) print(NO_CALL_ADVICE);
  if (!options.brief) print([...adviceLines(runs), ...changes.lines()], MAX_LINE_LENGTH);
}

export function register(program: Command): void {
  readsCaptures(program.command("explain"))
    .description("show each captured trace as a tree with its verdicts, what to add, and what was removed")
    .option("--brief", "only the trees of the runs, and the totals")
    .action(explain);
}
