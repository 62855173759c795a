import { printable } from "../../base/text/printable.ts";
import { countResults, type CheckedRun, type RuleResult } from "./invariants.ts";

const MAX_TEXT_LENGTH = 2000;

/** XML 1.0 has no way to write a control character or U+FFFE, not even as a reference. */
const escaped = (text: string): string =>
  printable(text, MAX_TEXT_LENGTH)
    .toWellFormed()
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);

function totals(runs: readonly CheckedRun[]): string {
  const { passed, failed, error } = countResults(runs);
  return `tests="${passed + failed + error}" failures="${failed}" errors="${error}"`;
}

function testCase({ name, traceId }: CheckedRun, result: RuleResult): string {
  const start = `    <testcase classname="${escaped(name)}" name="${escaped(result.rule.name)}"`;
  if (result.outcome === "passed") return `${start}/>`;
  const [tag, message] = result.outcome === "error" ? ["error", result.reason] : ["failure", "the rule does not hold"];
  const detail = [...result.rule.source.split("\n"), `trace ${traceId}`].map(escaped).join("\n");
  return `${start}>\n      <${tag} message="${escaped(message)}">${detail}</${tag}>\n    </testcase>`;
}

/** A suite for each run, and a test case for each rule. */
export function junitReport(runs: readonly CheckedRun[]): string {
  const suites = runs.flatMap((run) => [
    `  <testsuite name="${escaped(run.name)}" ${totals([run])}>`,
    ...run.results.map((result) => testCase(run, result)),
    "  </testsuite>",
  ]);
  const header = [`<?xml version="1.0" encoding="UTF-8"?>`, `<testsuites name="spanward check" ${totals(runs)}>`];
  return [...header, ...suites, "</testsuites>", ""].join("\n");
}
