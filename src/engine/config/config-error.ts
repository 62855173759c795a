import { printable } from "../../base/text/printable.ts";
import { UserError } from "../../base/util/errors.ts";
import type { Problem } from "../../sdk/components/definition.ts";

export type Path = Problem["path"];

interface LocatedProblem extends Problem {
  readonly line: number | undefined;
}

export function describeProblem(file: string, { line, path, problem, fix }: LocatedProblem): string {
  const steps = path.map((step, index) => (typeof step === "number" ? `[${step}]` : index > 0 ? `.${step}` : step));
  const where = [line === undefined ? file : `${file}:${line}`, steps.join("")].filter(Boolean).join(": ");
  return printable(`${where}: ${problem.replace(/\.$/, "")}. ${fix}`.trimEnd(), 2000);
}

/** Lists every problem, in the order of the file. */
export class ConfigError extends UserError {
  override readonly name = "ConfigError";

  constructor(file: string, problems: readonly LocatedProblem[]) {
    const ordered = problems.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0));
    super(ordered.map((problem) => describeProblem(file, problem)).join("\n"));
  }
}
