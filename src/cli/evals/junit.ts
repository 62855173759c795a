import { printable } from "../../base/text/printable.ts";
import { countFindings, type CheckedRun, type Finding } from "./invariants.ts";

const MAX_TEXT_LENGTH = 2000;

/** XML 1.0 has no way to write a control character or U+FFFE, not even as a reference. */
const escaped = (text: string): string =>
  printable(text, MAX_TEXT_LENGTH)
    .toWellFormed()
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);

function totals(runs: readonly CheckedRun[]): string {
  const tests = runs.reduce((total, { findings }) => total + findings.length, 0);
  return `tests="${tests}" failures="${countFindings(runs, "failed")}" errors="${countFindings(runs, "error")}"`;
}

function testCase({ name, traceId }: CheckedRun, finding: Finding): string {
  const start = `    <testcase classname="${escaped(name)}" name="${escaped(finding.rule.name)}"`;
  if (finding.outcome === "passed") return `${start}/>`;
  const [tag, message] =
    finding.outcome === "error" ? ["error", finding.reason] : ["failure", "the rule does not hold"];
  const detail = [...finding.rule.source.split("\n"), `trace ${traceId}`].map(escaped).join("\n");
  return `${start}>\n      <${tag} message="${escaped(message)}">${detail}</${tag}>\n    </testcase>`;
}

/** A suite for each run, and a test case for each rule. */
export function junitReport(runs: readonly CheckedRun[]): string {
  const suites = runs.flatMap((run) => [
    `  <testsuite name="${escaped(run.name)}" ${totals([run])}>`,
    ...run.findings.map((finding) => testCase(run, finding)),
    "  </testsuite>",
  ]);
  const header = [`<?xml version="1.0" encoding="UTF-8"?>`, `<testsuites name="spanward check" ${totals(runs)}>`];
  return [...header, ...suites, "</testsuites>", ""].join("\n");
}
