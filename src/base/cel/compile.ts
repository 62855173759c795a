import type { ASTNode } from "@marcbachmann/cel-js";
import { compileRe2, RE2_FIX } from "../text/re2.ts";
import { errorCode, UserError } from "../util/errors.ts";
import { environmentsFor, type CelFields, type CelType } from "./environment.ts";
import { rewrite } from "./spec/rewrite.ts";

/** Where an expression was written. */
interface SourceLine {
  readonly file?: string;
  readonly line: number;
}

/** A rule that cannot be loaded. `problem` starts with the position, and both parts fit a config `Problem`. */
export class RuleError extends UserError {
  override readonly name = "RuleError";
  readonly problem: string;
  readonly fix: string;

  constructor(problem: string, fix: string) {
    super(`${problem}. ${fix}`);
    this.problem = problem;
    this.fix = fix;
  }
}

/** A rule failed on one input. It holds a code such as `no_such_key`, as the library's message may quote the data. */
export class RuleFailure extends Error {
  override readonly name = "RuleFailure";
  readonly code: string;

  constructor(code: string) {
    super(`the rule could not be evaluated (${code})`);
    this.code = code;
  }
}

/**
 * Takes an object with a property or getter for each variable; only those that the rule reaches are read. An int is a
 * `bigint`, an object is a plain object or a `Map`, and JSON goes through `jsonToValue`. Throws `RuleFailure`.
 */
export type Condition = (values: object) => boolean;

/** What is wrong with an expression, as the library or `diagnose` reports it. */
interface Diagnostic {
  readonly code?: string;
  readonly summary?: string;
  readonly range?: { readonly start: number };
  readonly fix?: string;
}

/** Parses and type-checks an expression that gives true or false. Throws `RuleError`. */
export function compileCondition(source: string, variables: CelFields, start: SourceLine = { line: 1 }): Condition {
  const refuse = (diagnostic: Diagnostic): RuleError => {
    // The library names the wrong character when it stops at a word.
    const said = diagnostic.summary?.startsWith("Unexpected character") ? undefined : diagnostic.summary;
    const summary = said ?? "not valid CEL";
    const position = positionOf(source, diagnostic.range?.start ?? 0, start);
    return new RuleError(`${position}: ${summary.replaceAll("spanward.", "")}`, fixFor(diagnostic, source, variables));
  };
  const { checking, running } = environmentsFor(variables);
  const { error, type } = checking.check(source);
  if (error?.name === "ParseError") throw refuse(error);
  const { ast } = checking.parse(source);
  const diagnostic = nodesIn(ast).map(diagnose).find(Boolean) ?? error;
  if (diagnostic) throw refuse(diagnostic);
  if (type !== "bool" && type !== "dyn") {
    throw refuse({ summary: `the rule gives ${type}, not true or false`, fix: "Compare the value with something." });
  }
  const evaluate = running.parse(rewrite(ast));
  return (values) => {
    let result: unknown;
    try {
      result = evaluate(values);
    } catch (failure) {
      throw new RuleFailure(errorCode(failure));
    }
    if (typeof result !== "boolean") throw new RuleFailure("not_a_bool");
    return result;
  };
}

function nodesIn(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(nodesIn);
  const isNode = typeof part === "object" && part !== null && "op" in part;
  return isNode ? [part as ASTNode, ...nodesIn((part as ASTNode).args)] : [];
}

/** Finds the mistakes that the library's checker lets through. */
function diagnose({ op, args, input }: ASTNode): Diagnostic | undefined {
  if (op === "==" || op === "!=") {
    // CEL reads `a == b < c` from the left, and the library from the right.
    const [left, right] = args;
    if (!["<", "<=", ">", ">=", "in"].includes(right.op) || input.slice(left.end, right.start).includes("(")) return;
    return { summary: `${op} and ${right.op} are chained`, fix: "Put brackets round one of them.", range: right };
  }
  if ((op !== "call" && op !== "rcall") || args[0] !== "matches") return undefined;
  const pattern = (op === "call" ? args[1] : args[2]).at(-1);
  if (pattern?.op !== "value" || typeof pattern.args !== "string" || compileRe2(pattern.args)) return undefined;
  return { summary: "the pattern is not valid RE2", fix: RE2_FIX, range: pattern };
}

function positionOf(source: string, offset: number, { file, line }: SourceLine): string {
  const lines = source.slice(0, offset).split("\n");
  const [row, column] = [line + lines.length - 1, (lines.at(-1)?.length ?? 0) + 1];
  if (file !== undefined) return `${file}:${row}:${column}`;
  return source.trim().includes("\n") ? `line ${row}, column ${column} of the rule` : `column ${column} of the rule`;
}

function namesIn(type: CelType, prefix = ""): string[] {
  if (typeof type === "string") return [];
  if (Array.isArray(type)) return namesIn(type[0] as CelFields, `${prefix.slice(0, -1)}[].`);
  return Object.entries(type).flatMap(([name, of]) =>
    typeof of === "string" ? [prefix + name] : namesIn(of, `${prefix}${name}.`),
  );
}

/** What people write out of habit from other languages, or from a word processor. */
const HABITS: [written: RegExp, fix: string][] = [
  [/^(?:and|or|not)\b/i, "Write &&, || and ! for and, or and not."],
  [/^=/, "Write == to compare."],
  [/^[‘’“”]/, "Use straight quotes."],
  [/^(?:True|False|TRUE|FALSE)\b/, "Write true and false in lower case."],
];

function fixFor(diagnostic: Diagnostic, source: string, variables: CelFields): string {
  const rest = source.slice(diagnostic.range?.start ?? source.length);
  const fix = diagnostic.fix ?? HABITS.find(([written]) => written.test(rest))?.[1];
  if (fix !== undefined) return fix;
  if (diagnostic.code === "unknown_variable") return `Put text in quotes, or use ${Object.keys(variables).join(", ")}.`;
  const fields = namesIn(variables).filter((name) => name.includes("."));
  if (diagnostic.code === "no_such_key") return `Use ${fields.join(", ")}.`;
  if (diagnostic.code === "invalid_macro_argument") return 'To test for a key with dots, write "a.b" in attributes.';
  if (diagnostic.code?.endsWith("overload")) return "Check the function's name and the types on both sides.";
  return "Correct the expression; docs/reference/rules.md has the syntax and examples.";
}
