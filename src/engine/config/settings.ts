// Checks one part of the config against its schema, reading YAML the way the Collector does.
import { z } from "zod";
import { isJsonObject } from "../../base/json/json.ts";
import { suggest } from "../../base/text/suggest.ts";
import { under, type Problem } from "../../sdk/components/definition.ts";
import { Numeral } from "../../sdk/settings/attribute-value.ts";
import type { Path } from "./config-error.ts";

type Issue = z.core.$ZodIssue;
type Container = Record<PropertyKey, unknown>;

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
    const root: Container = { value: value ?? {} };
    const repaired = new Set<string>();
    for (;;) {
      const result = schema.safeParse(root.value);
      if (result.success) return result.data;
      const { issues } = result.error;
      const repairs = issues.flatMap(withUnionMembers).filter((issue) => this.#repair(root, issue, at, repaired));
      if (repairs.length > 0) continue;
      for (const issue of issues) this.problems.push(...under(at, explain(issue, root.value, schema, alsoKnown)));
      return undefined;
    }
  }

  /**
   * Changes a value that the schema refused to what the Collector would read, and says whether it did. A bare `key:`
   * means the defaults, and a setting that wants text gets what was typed, not YAML's reading of it.
   */
  #repair(root: Container, issue: Issue, at: Path, repaired: Set<string>): boolean {
    const steps = ["value", ...issue.path];
    const container = valueAt(root, steps.slice(0, -1)) as Container | undefined;
    const key = steps.at(-1)!;
    const found = container?.[key];
    const id = JSON.stringify(steps);
    if (!container || found === undefined || repaired.has(id) || issue.code !== "invalid_type") return false;
    const text = this.#textOf([...at, ...(issue.path as Path)]);
    if (issue.expected === "numeral") container[key] = new Numeral(found as number, text);
    else if (issue.expected === "string" && text !== undefined) container[key] = text;
    else if (found !== null) return false;
    else if (issue.expected === "object" || issue.expected === "record") container[key] = {};
    else delete container[key];
    repaired.add(id);
    return true;
  }
}

export const valueAt = (root: unknown, path: readonly PropertyKey[]): unknown =>
  path.reduce((value, step) => (value as Container | null | undefined)?.[step], root);

const nested = (parent: Issue, issues: readonly Issue[]): Issue[] =>
  issues.map((issue) => ({ ...issue, path: [...parent.path, ...issue.path] }));

const withUnionMembers = (issue: Issue): Issue[] =>
  issue.code === "invalid_union" ? nested(issue, issue.errors.flat()).flatMap(withUnionMembers) : [issue];

/** Words one of zod's issues for the person who wrote the config. */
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
    // The alternative whose outer type matched is the one that the user meant.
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

export type Schema = z.core.JSONSchema.JSONSchema;

/** The alternatives of a union, or else the schema itself. */
export const membersOf = (schema: Schema): Schema[] => (schema.anyOf ?? schema.oneOf)?.flatMap(membersOf) ?? [schema];

/** The keys that the schema allows at this path. */
function keysAt(schema: z.ZodType, path: Path): string[] {
  let nodes = membersOf(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }));
  for (const step of path) {
    const children = nodes.map((node) => node.properties?.[step] ?? node.items ?? node.additionalProperties);
    nodes = children.flatMap((child) => (isJsonObject(child) ? membersOf(child) : []));
  }
  return [...new Set(nodes.flatMap((node) => Object.keys(node.properties ?? {})))];
}
