import type { Command } from "commander";
import type { Span } from "../../base/model/span.ts";
import { printable } from "../../base/text/printable.ts";
import { finishedRuns } from "../../judge/verdicts/finished-run.ts";
import { adviceLines } from "../explain/advice.ts";
import { ChangeTally } from "../explain/changes.ts";
import { totalLines } from "../explain/totals.ts";
import { treeLines } from "../explain/tree.ts";
import { readsCaptures, runCaptures, type CaptureCommandOptions } from "./offline.ts";
import { configOf } from "./options.ts";

const MAX_LINE_LENGTH = 500;

async function explain(files: string[], options: CaptureCommandOptions & { brief?: boolean }): Promise<void> {
  const spans: Span[] = [];
  const changes = new ChangeTally();
  await runCaptures(files, await configOf(options), options, {
    output(batch) {
      if (batch.signal === "traces") for (const span of batch.items) spans.push(span);
    },
    observe: options.brief ? undefined : changes.add,
  });
  const runs = finishedRuns(spans);
  const print = (lines: readonly string[]): void => {
    process.stdout.write(lines.map((line) => `${printable(line, MAX_LINE_LENGTH)}\n`).join(""));
  };
  for (const run of runs) print([...treeLines(run), ""]);
  print(totalLines(runs));
  if (!options.brief) print([...adviceLines(runs), ...changes.lines()]);
}

export function register(program: Command): void {
  readsCaptures(program.command("explain"))
    .description("show each captured trace as a tree with its verdicts, what to add, and what was removed")
    .option("--brief", "only the trees and the totals")
    .action(explain);
}
