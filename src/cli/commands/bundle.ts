import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { runIdOf, type Span } from "../../base/model/span.ts";
import { printable } from "../../base/text/printable.ts";
import { errorCode, UserError } from "../../base/util/errors.ts";
import { finishedRuns, isAgentRun, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { bundleOf } from "../evals/bundle.ts";
import { withoutStages } from "../evals/stages.ts";
import { firstExporter } from "../offline/offline-run.ts";
import { readsCaptures, judgedSpans, type CaptureCommandOptions } from "./offline.ts";
import { configOf } from "./config-option.ts";
import { stateFolder } from "./state-option.ts";

interface BundleOptions extends CaptureCommandOptions {
  trace?: string;
  out?: string;
}

const RUNS_LISTED = 10;

export function register(program: Command): void {
  readsCaptures(program.command("bundle"))
    .description("write one trace's audit record, spans and manifest to a folder, at the configured tier")
    .option("--trace <id>", "the trace (needed when the capture holds several runs)")
    .option("--out <folder>", "where to write (default: bundle-<trace id>)")
    .action(bundle);
}

async function bundle(files: string[], options: BundleOptions): Promise<void> {
  // Jaeger shows trace ids without their leading zeros.
  const traceId = options.trace?.trim().toLowerCase().padStart(32, "0");
  const config = withoutStages(await configOf(options), ["sample"]);
  const exporter = options.exporter ?? firstExporter(config, "traces");
  if (exporter === undefined) throw new UserError("the config has no pipeline that exports traces");

  const keeps = (span: Span): boolean => traceId === undefined || runIdOf(span) === traceId;
  const spans = await judgedSpans(files, config, options, { keeps });
  const run = traceId === undefined ? onlyRun(spans) : finishedRuns(spans)[0];
  if (!run) throw new UserError("no span of that trace is in the capture. --trace takes the id in hex.");

  const folder = options.out ?? `bundle-${run.traceId}`;
  const contents = bundleOf(run, { config, exporter, hash: stateFolder(options).key.hash, createdAtMs: Date.now() });
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const [name, content] of contents) writeFileSync(join(folder, name), content, { mode: 0o600 });
  } catch (error) {
    throw new UserError(`${folder}: cannot write the bundle (${errorCode(error)})`);
  }
  process.stdout.write(`${folder}\n`);
}

function onlyRun(spans: readonly Span[]): FinishedRun {
  const runs = finishedRuns(spans).filter(isAgentRun);
  const [run] = runs;
  if (!run) throw new UserError("the capture holds no agent run. Name a trace with --trace.");
  if (runs.length === 1) return run;
  const listed = runs
    .slice(0, RUNS_LISTED)
    .map(({ traceId, caseId }) => `  ${traceId} ${printable(caseId ?? "")}`.trimEnd());
  throw new UserError(
    [`the capture holds ${runs.length} runs. Choose one with --trace, such as:`, ...listed].join("\n"),
  );
}
