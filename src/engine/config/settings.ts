// Checks one part of the config against its schema, reading YAML the way the Collector does.
import { z } from "zod";
import { suggest } from "../../base/text/suggest.ts";
import type { Problem } from "../../sdk/components/definition.ts";
import { Numeral } from "../../sdk/settings/attribute-value.ts";
import type { Path } from "./config-error.ts";

type Issue = z.core.$ZodIssue;
type Holder = Record<PropertyKey, unknown>;

const TYPE_NAMES: Record<string, string> = {
  object: "a map of keys",
  record: "a map of keys",
  array: "a list, such as [a, b]",
  string: "text",
  boolean: "true or false",
  number: "a number",
  int: "a whole number",
};

export class SettingsReader {
  readonly problems: Problem[] = [];
  readonly #textOf: (path: Path) => string | undefined;

  /** `textOf` gives a value as it was written, before YAML typed it. */
  constructor(textOf: (path: Path) => string | undefined) {
    this.#textOf = textOf;
  }

  /** Undefined when there are problems. `alsoKnown` are keys that the caller took out, for spelling suggestions. */
  read<T>(schema: z.ZodType<T>, value: unknown, at: Path, alsoKnown: readonly string[] = []): T | undefined {
    const root: Holder = { value: value ?? {} };
    const repaired = new Set<string>();
    for (;;) {
      const result = schema.safeParse(root.value);
      if (result.success) return result.data;
      const { issues } = result.error;
      if (issues.flatMap(withUnionMembers).filter((issue) => this.#repair(root, issue, at, repaired)).length > 0)
        continue;
      for (const issue of issues) {
        for (const problem of explain(issue, root.value, schema, alsoKnown)) {
          this.problems.push({ ...problem, path: [...at, ...problem.path] });
        }
      }
      return undefined;
    }
  }

  /** A bare `key:` means defaults, and a setting that wants text gets what was typed, not YAML's reading of it. */
  #repair(root: Holder, issue: Issue, at: Path, repaired: Set<string>): boolean {
    const steps = ["value", ...issue.path];
    const holder = valueAt(root, steps.slice(0, -1)) as Holder | undefined;
    const key = steps.at(-1)!;
    const found = holder?.[key];
    const id = JSON.stringify(steps);
    if (!holder || found === undefined || repaired.has(id) || issue.code !== "invalid_type") return false;
    const text = this.#textOf([...at, ...(issue.path as Path)]);
    if (issue.expected === "numeral") holder[key] = new Numeral(found as number, text);
    else if (issue.expected === "string" && text !== undefined) holder[key] = text;
    else if (found !== null) return false;
    else if (issue.expected === "object" || issue.expected === "record") holder[key] = {};
    else delete holder[key];
    repaired.add(id);
    return true;
  }
}

export const valueAt = (root: unknown, path: readonly PropertyKey[]): unknown =>
  path.reduce((value, step) => (value as Holder | null | undefined)?.[step], root);

const nested = (parent: Issue, issues: readonly Issue[]): Issue[] =>
  issues.map((issue) => ({ ...issue, path: [...parent.path, ...issue.path] }));

const withUnionMembers = (issue: Issue): Issue[] =>
  issue.code === "invalid_union" ? nested(issue, issue.errors.flat()).flatMap(withUnionMembers) : [issue];

function explain(issue: Issue, root: unknown, schema: z.ZodType, alsoKnown: readonly string[]): Problem[] {
  const path = issue.path as Path;
  if (issue.code === "unrecognized_keys") {
    const known = [...keysAt(schema, path), ...(path.length === 0 ? alsoKnown : [])];
    return issue.keys.map((key) => ({ path: [...path, key], problem: "unsupported key", fix: suggest(key, known) }));
  }
  if (issue.code !== "custom" && valueAt(root, path) === undefined) {
    return [{ path, problem: "this setting is required", fix: "Add it." }];
  }
  if (issue.code === "invalid_union") {
    // The member that got past its own type is the one that was meant.
    const meant = issue.errors.find((issues) =>
      issues.every((inner) => inner.path.length > 0 || inner.code === "unrecognized_keys"),
    );
    if (meant) return nested(issue, meant).flatMap((inner) => explain(inner, root, schema, alsoKnown));
  }
  if (issue.code === "invalid_value") {
    return [{ path, problem: "unsupported value", fix: `Use one of: ${issue.values.map(String).join(", ")}.` }];
  }
  if (issue.code === "invalid_type" && issue.message.startsWith("Invalid input")) {
    return [{ path, problem: "wrong kind of value", fix: `Write ${TYPE_NAMES[issue.expected] ?? issue.expected}.` }];
  }
  const message = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? issue.message) : issue.message;
  const [, problem = message, fix = ""] = /^(.*?)\. (.*)$/s.exec(message) ?? [];
  return [{ path, problem, fix }];
}

function keysAt(schema: z.ZodType, path: Path): string[] {
  type Node = z.core.JSONSchema.JSONSchema;
  const members = (node: unknown): Node[] => {
    if (typeof node !== "object" || node === null) return [];
    const { anyOf, oneOf } = node as Node;
    return (anyOf ?? oneOf)?.flatMap(members) ?? [node as Node];
  };
  let nodes = members(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }));
  for (const step of path) {
    nodes = nodes.flatMap((node) => members(node.properties?.[step] ?? node.items ?? node.additionalProperties));
  }
  return [...new Set(nodes.flatMap((node) => Object.keys(node.properties ?? {})))];
}
