import { parse as parsePath } from "node:path";
import { isNotUtf8, readText } from "../text/read-text.ts";
import { errorCode } from "../util/errors.ts";
import { compileCondition, RuleError, type Condition } from "./compile.ts";
import { environmentsFor, type CelFields } from "./environment.ts";

export interface Rule {
  /** From a `// name: …` comment above it. Else the file's own name, with the line where the file has several rules. */
  readonly name: string;
  readonly line: number;
  readonly source: string;
  readonly holds: Condition;
}

const COMMENT = /^\s*(?:\/\/|#)/;
const NAME_COMMENT = /^\s*(?:\/\/|#)\s*name:\s*(\S.*)/i;
const CONTINUES = /^(?:[\s|&?:.,)\]}<>=+*/%-]|!=|in\b)/;

/** Every rule in a file, compiled; none if it holds only comments. Throws `RuleError`. */
export function readRuleFile(file: string, variables: CelFields): Rule[] {
  const text = textOf(file);
  // A failed copy or download leaves such a file, and it would let everything pass.
  if (text.trim() === "") throw new RuleError(`${file}: the rule file is empty`, "Write a rule, or a comment, in it.");
  const rules = splitRules(text, variables);
  const stem = parsePath(file).name;
  return rules.map(({ name, line, lines }) => {
    const source = lines.join("\n").trimEnd();
    const holds = compileCondition(source, variables, { file, line });
    return { name: name ?? (rules.length === 1 ? stem : `${stem}_${line}`), line, source, holds };
  });
}

function textOf(file: string): string {
  try {
    return readText(file);
  } catch (error) {
    if (isNotUtf8(error)) throw new RuleError(`${file}: the file is not UTF-8`, "Save it as UTF-8.");
    const problem = `${file}: the rule file cannot be read (${errorCode(error)})`;
    throw new RuleError(problem, "Check the path and its permissions.");
  }
}

/** A line starts a new rule when the one before is whole, unless it is indented or begins with an operator. */
function splitRules(text: string, variables: CelFields): { name: string | undefined; line: number; lines: string[] }[] {
  const rules: ReturnType<typeof splitRules> = [];
  const isWhole = (lines: string[]): boolean =>
    environmentsFor(variables).checking.check(lines.join("\n")).error?.name !== "ParseError";
  let name: string | undefined;
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const open = rules.at(-1);
    if (COMMENT.test(line) || line.trim() === "") {
      name = NAME_COMMENT.exec(line)?.[1]?.trimEnd() ?? name;
      open?.lines.push("");
      continue;
    }
    if (open && (CONTINUES.test(line) || !isWhole(open.lines))) open.lines.push(line);
    else rules.push({ name, line: index + 1, lines: [line] });
    name = undefined;
  }
  return rules;
}
