import type { Command } from "commander";
import type { Span } from "../../base/model/span.ts";
import { printable } from "../../base/text/printable.ts";
import { finishedRuns, isAgentRun } from "../../judge/verdicts/finished-run.ts";
import { CallContents } from "../evals/call-contents.ts";
import { adviceLines, NO_CALL_ADVICE } from "../explain/advice.ts";
import { ChangeTally } from "../explain/changes.ts";
import { totalLines } from "../explain/totals.ts";
import { treeLines } from "../explain/tree.ts";
import { readsCaptures, runCaptures, type CaptureCommandOptions } from "./offline.ts";
import { configOf } from "./config-option.ts";

const MAX_LINE_LENGTH = 500;

/** Content is printed only where its secrets were scrubbed before any stage read it. */
const isScrubbed = (stages: string[]): boolean =>
  stages.slice(0, stages.indexOf("group_by_trace")).includes("scrub_secrets");

async function explain(files: string[], options: CaptureCommandOptions & { brief?: boolean }): Promise<void> {
  const spans: Span[] = [];
  const changes = new ChangeTally();
  const contents = new CallContents();
  const config = contents.watch(await configOf(options), isScrubbed);
  await runCaptures(files, config, options, {
    output(batch) {
      if (batch.signal === "traces") for (const span of batch.items) spans.push(span);
    },
    observe: options.brief ? undefined : changes.add,
  });
  const runs = finishedRuns(spans);
  const print = (lines: readonly string[]): void => {
    process.stdout.write(lines.map((line) => `${printable(line, MAX_LINE_LENGTH)}\n`).join(""));
  };
  const hasCalls = runs.some(({ calls }) => calls.length > 0);
  // Beside runs, the other traces of a capture are MCP handshakes and health checks.
  const shown = options.brief && runs.some(isAgentRun) ? runs.filter(isAgentRun) : runs;
  for (const run of shown) print([...treeLines(run, contents.of(run)), ""]);
  print(totalLines(runs));
  if (!hasCalls) print(NO_CALL_ADVICE);
  if (!options.brief) print([...adviceLines(runs), ...changes.lines()]);
}

export function register(program: Command): void {
  readsCaptures(program.command("explain"))
    .description("show each captured trace as a tree with its verdicts, what to add, and what was removed")
    .option("--brief", "only the trees of the runs, and the totals")
    .action(explain);
}
