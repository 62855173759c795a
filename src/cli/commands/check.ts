import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "commander";
import { readRuleFile, type Rule } from "../../base/cel/rule-file.ts";
import { printable } from "../../base/text/printable.ts";
import { errorCode, UserError } from "../../base/util/errors.ts";
import { typeOf } from "../../engine/config/config.ts";
import { finishedRuns, isAgentRun } from "../../judge/verdicts/finished-run.ts";
import { CallContents } from "../evals/call-contents.ts";
import { checkRun, countResults, RUN_VARIABLES, type CheckedRun } from "../evals/invariants.ts";
import { junitReport } from "../evals/junit.ts";
import { withoutStages } from "../evals/stages.ts";
import { readsCaptures, judgedSpans, type CaptureCommandOptions } from "./offline.ts";
import { configOf } from "./config-option.ts";

interface CheckOptions extends CaptureCommandOptions {
  rules: string[];
  junit?: string;
}

export function register(program: Command): void {
  readsCaptures(program.command("check"))
    .description("test every run in captured OTLP against CEL rules, and fail if one does not hold")
    .requiredOption(
      "--rules <file>",
      "rules that must hold for each run (may be repeated)",
      (file, earlier?: string[]) => [...(earlier ?? []), file],
    )
    .option("--junit <file>", "also write the results as JUnit XML")
    .action(check);
}

async function check(files: string[], options: CheckOptions): Promise<void> {
  const rules = options.rules.flatMap(readRules);
  // No payload is printed, so rules may see arguments and results. A run that was sampled out would go unchecked.
  const contents = new CallContents();
  const config = contents.watch(withoutStages(await configOf(options), ["redact", "sample"]));
  const spans = await judgedSpans(files, config, { ...options, mustBeWhole: true });
  const runs = finishedRuns(spans).filter(isAgentRun);
  if (runs.length === 0) {
    throw new UserError("there is no run to check: no trace has a tool call, a model call or an eval.case_id");
  }

  // With no stage at all, the verdicts and flows are those that the files already hold.
  const stages = config.pipelines.flatMap(({ processors }) => processors).map(typeOf);
  const flowsTracked = stages.length === 0 || stages.includes("track_flow");
  const checked = runs.map((run) => checkRun(run, contents.of(run), rules, flowsTracked));
  const { passed, failed, error: errors } = countResults(checked);
  if (options.junit !== undefined) writeReport(options.junit, junitReport(checked));
  process.exitCode = failed + errors > 0 ? 1 : 0;
  const total = `runs: ${runs.length}, checks passed: ${passed}, failed: ${failed}, errors: ${errors}`;
  process.stdout.write(`${[...checked.flatMap(linesFor), total].join("\n")}\n`);
}

function readRules(file: string): Rule[] {
  const rules = readRuleFile(file, RUN_VARIABLES);
  if (rules.length === 0) throw new UserError(`${file}: it holds no rule. Add one, such as run.verdict == "clear".`);
  return rules;
}

function linesFor({ name, traceId, results }: CheckedRun): string[] {
  const problems = results.filter(({ outcome }) => outcome !== "passed");
  const title = name === traceId ? traceId : `${printable(name)} (trace ${traceId})`;
  return [
    `${problems.length > 0 ? "FAIL" : "ok  "}  ${title}`,
    ...problems.map((result) => {
      const detail = result.outcome === "error" ? result.reason : result.rule.source.replace(/\s+/g, " ");
      return `      ${printable(result.rule.name)}: ${printable(detail)}`;
    }),
  ];
}

function writeReport(file: string, xml: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, xml);
  } catch (error) {
    throw new UserError(`${file}: cannot write the report (${errorCode(error)})`);
  }
}
