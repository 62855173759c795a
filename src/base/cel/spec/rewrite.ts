// The library's built-in functions cannot be replaced. Where they depart from the specification, a rule is rewritten to
// call ours, which are registered under other names.
import type { ASTNode } from "@marcbachmann/cel-js";
import { CONVERSIONS } from "./conversions.ts";
import { OPERANDS } from "./operands.ts";
import type { Overloads } from "./overloads.ts";
import { STRINGS } from "./strings.ts";
import { TIME_FUNCTIONS } from "./time.ts";

const NAME = /\w+(?=\()/;
const functions = Object.entries({ ...CONVERSIONS, ...STRINGS, ...TIME_FUNCTIONS, ...OPERANDS });
const ourNames = new Set(functions.map(([signature]) => NAME.exec(signature)![0]));
const nameOf = (name: string): string => (ourNames.has(name) ? `spec_${name}` : name);

/** What a rewritten rule calls. */
export const SPEC_FUNCTIONS: Overloads = Object.fromEntries(
  functions.map(([signature, handler]) => [signature.replace(NAME, nameOf), handler]),
);

const TIME_TYPES = new Map([
  ["google.protobuf.Timestamp", `type(${nameOf("timestamp")}(0))`],
  ["google.protobuf.Duration", `type(${nameOf("duration")}("0"))`],
]);

const textOf = ({ input, start, end }: ASTNode): string => input.slice(start, end);
const group = (node: ASTNode): string => `(${rewrite(node)})`;
const list = (nodes: readonly ASTNode[]): string => nodes.map(rewrite).join(", ");
const call = (name: string, ...operands: string[]): string => `${nameOf(name)}(${operands.join(", ")})`;
const isNumber = ({ op, args }: ASTNode): boolean => op === "value" && ["number", "bigint"].includes(typeof args);
const isText = ({ op, args }: ASTNode): boolean => op === "value" && typeof args === "string";
const notList = (node: ASTNode): string => call("notList", rewrite(node));
const optionalField = ([holder, field]: [ASTNode, string]): string => `${notList(holder)}.?${field}`;
const canonical = (node: ASTNode): string => (isText(node) ? textOf(node) : call("canonical", rewrite(node)));
/** Data holds no uints, so only a rule that makes one pays for comparing them with other numbers. */
const comparable = (node: ASTNode): string => (/\buint\b|[\da-f]u\b/i.test(node.input) ? canonical(node) : group(node));

/** In a literal of bytes, a character stands for its UTF-8. */
const escapeBytes = (literal: string): string =>
  literal.replace(/\P{ASCII}+/gu, (text) => Buffer.from(text).toString("hex").replace(/../g, "\\x$&"));

/** Not the library's `serialize`, which drops brackets that matter and rounds small numbers. */
export function rewrite(node: ASTNode): string {
  const { op, args } = node;
  switch (op) {
    case "value":
      return /^b/i.test(textOf(node)) ? escapeBytes(textOf(node)) : textOf(node);
    case "id":
      return args;
    case ".":
      return TIME_TYPES.get(textOf(node)) ?? `${group(args[0])}.${args[1]}`;
    case ".?":
      return optionalField(args);
    case "[]":
      return `${group(args[0])}[${canonical(args[1])}]`;
    case "[?]":
      return `${isText(args[1]) ? notList(args[0]) : group(args[0])}[?${canonical(args[1])}]`;
    case "call": {
      const [name, operands] = args;
      const [first] = operands;
      return name === "has" && first?.op === "."
        ? `${optionalField(first.args)}.hasValue()`
        : call(name, list(operands));
    }
    case "rcall":
      return `${group(args[1])}.${call(args[0], list(args[2]))}`;
    case "list":
      return `[${list(args)}]`;
    case "map":
      return call("mapOf", `[${list(args.map(([name]) => name))}]`, `[${list(args.map(([, value]) => value))}]`);
    case "?:":
      return `${group(args[0])} ? ${group(args[1])} : ${group(args[2])}`;
    case "!_":
      return `!${group(args)}`;
    case "-_":
      return call("inRange", `-${group(args)}`);
    case "/":
      return call("inRange", args.map(group).join(" / "));
    case "in":
      return `${canonical(args[0])} in ${comparable(args[1])}`;
    case "==":
    case "!=":
      return args.map(comparable).join(` ${op} `);
    case "<":
    case "<=":
    case ">":
    case ">=":
      return args.map(args.some(isNumber) ? group : (side) => call("ordered", rewrite(side))).join(` ${op} `);
    default:
      // A long chain of one operator stays flat, within the parser's limit on depth.
      return `${args[0].op === op ? rewrite(args[0]) : group(args[0])} ${op} ${group(args[1])}`;
  }
}
