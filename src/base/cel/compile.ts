import type { ASTNode } from "@marcbachmann/cel-js";
import { errorCode, UserError } from "../util/errors.ts";
import { environmentsFor, type CelFields, type CelType } from "./environment.ts";
import { rewrite } from "./spec/rewrite.ts";
import { compilePattern } from "./spec/strings.ts";

/** Where an expression was written. */
export interface Origin {
  readonly file?: string;
  readonly line: number;
}

/** A rule that cannot be loaded. `problem` starts with the place, and both parts fit a config `Problem`. */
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
 * `bigint`, an object is a plain object or a `Map`, and JSON goes through `jsonToCel`. Throws `RuleFailure`.
 */
export type Condition = (values: object) => boolean;

interface Fault {
  readonly code?: string;
  readonly summary?: string;
  readonly range?: { readonly start: number };
  readonly fix?: string;
}

/** Parses and type-checks an expression that gives true or false. Throws `RuleError`. */
export function compileCondition(source: string, variables: CelFields, origin: Origin = { line: 1 }): Condition {
  const refuse = (fault: Fault): RuleError => {
    // The library names the wrong character when it stops at a word.
    const said = fault.summary?.startsWith("Unexpected character") ? undefined : fault.summary;
    const summary = said ?? "not valid CEL";
    const place = placeOf(source, fault.range?.start ?? 0, origin);
    return new RuleError(`${place}: ${summary.replaceAll("spanward.", "")}`, fixFor(fault, source, variables));
  };
  const { checking, running } = environmentsFor(variables);
  const { error, type } = checking.check(source);
  if (error?.name === "ParseError") throw refuse(error);
  const { ast } = checking.parse(source);
  const fault = nodesIn(ast).map(faultIn).find(Boolean) ?? error;
  if (fault) throw refuse(fault);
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

/** What the library's checker lets through. */
function faultIn({ op, args, input }: ASTNode): Fault | undefined {
  if (op === "==" || op === "!=") {
    // CEL reads `a == b < c` from the left, and the library from the right.
    const [left, right] = args;
    if (!["<", "<=", ">", ">=", "in"].includes(right.op) || input.slice(left.end, right.start).includes("(")) return;
    return { summary: `${op} and ${right.op} are chained`, fix: "Put brackets round one of them.", range: right };
  }
  if ((op !== "call" && op !== "rcall") || args[0] !== "matches") return undefined;
  const pattern = (op === "call" ? args[1] : args[2]).at(-1);
  try {
    if (pattern?.op === "value" && typeof pattern.args === "string") compilePattern(pattern.args);
    return undefined;
  } catch {
    const fix = "Close every bracket, and use no lookaround or backreference.";
    return { summary: "the pattern is not valid RE2", fix, range: pattern };
  }
}

function placeOf(source: string, offset: number, { file, line }: Origin): string {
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

const HABITS: [written: RegExp, fix: string][] = [
  [/^(?:and|or|not)\b/i, "Write &&, || and ! for and, or and not."],
  [/^=/, "Write == to compare."],
  [/^[‘’“”]/, "Use straight quotes."],
  [/^(?:True|False|TRUE|FALSE)\b/, "Write true and false in lower case."],
];

function fixFor(fault: Fault, source: string, variables: CelFields): string {
  const rest = source.slice(fault.range?.start ?? source.length);
  const fix = fault.fix ?? HABITS.find(([written]) => written.test(rest))?.[1];
  if (fix !== undefined) return fix;
  if (fault.code === "unknown_variable") return `Put text in quotes, or use ${Object.keys(variables).join(", ")}.`;
  if (fault.code === "no_such_key")
    return `Use ${namesIn(variables)
      .filter((name) => name.includes("."))
      .join(", ")}.`;
  if (fault.code === "invalid_macro_argument") return 'To test for a key with dots, write "a.b" in attributes.';
  if (fault.code?.endsWith("overload")) return "Check the function's name and the types on both sides.";
  return "Correct the expression; docs/reference/rules.md has the syntax and examples.";
}
