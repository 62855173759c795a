import type { Ajv } from "ajv";
import { z } from "zod";
import { compilePattern } from "../../base/json-schema/patterns.ts";
import { References, subschemasOf } from "../../base/json-schema/references.ts";
import { draftOf } from "../../base/json-schema/validate.ts";
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { loadDependency } from "../../base/util/package.ts";

type Path = (string | number)[];
interface Fault {
  readonly path: Path;
  readonly message: string;
}

const DRAFTS = {
  "draft-07": { module: "ajv", id: "http://json-schema.org/draft-07/schema" },
  "2020-12": { module: "ajv/dist/2020.js", id: "https://json-schema.org/draft/2020-12/schema" },
};
type Draft = keyof typeof DRAFTS;

const checkers: Partial<Record<Draft, Ajv>> = {};

/** Ajv is loaded on first use, to keep start-up short. */
const checkerFor = (draft: Draft): Ajv =>
  (checkers[draft] ??= new (loadDependency<typeof Ajv>(DRAFTS[draft].module))({ code: { optimize: false } }));

function metaSchemaFaults(schema: JsonObject, draft: Draft): Fault[] {
  const checker = checkerFor(draft);
  if (checker.validate(DRAFTS[draft].id, schema)) return [];
  return (checker.errors ?? []).slice(0, 1).map(({ instancePath, message }) => ({
    path: instancePath.split("/").slice(1),
    message: `not a valid JSON Schema (${draft}): ${message}`,
  }));
}

const OTHER_KEYWORDS = /^(?:x-.*|\$anchor|additionalItems|discriminator|example)$/;

/** Finds the parts of a schema that its meta-schema allows, but that would silently check nothing. */
function* deadRules(node: JsonObject, path: Path, references: References, draft: Draft): Generator<Fault> {
  for (const key of Object.keys(node)) {
    if (checkerFor(draft).RULES.keywords[key] === true || OTHER_KEYWORDS.test(key)) continue;
    yield { path: [...path, key], message: `not a ${draft} keyword; correct it, or start your own with x-` };
  }
  if (typeof node.$ref === "string" && references.resolve(node.$ref, node) === undefined) {
    yield { path: [...path, "$ref"], message: "must point to one place inside this schema, as nothing is fetched" };
  }
  if (node.$dynamicRef !== undefined) yield { path: [...path, "$dynamicRef"], message: "not supported; use $ref" };
  const patterns: Json[] = isJsonObject(node.patternProperties) ? Object.keys(node.patternProperties) : [];
  if ([node.pattern, ...patterns].some((pattern) => typeof pattern === "string" && !compilePattern(pattern))) {
    yield { path, message: "a pattern here is malformed, too large, or uses look-around, back-references or flags" };
  }
  for (const [steps, child] of subschemasOf(node)) yield* deadRules(child, [...path, ...steps], references, draft);
}

function faultsOf(schema: JsonObject): Fault[] {
  const named = draftOf(schema);
  if (named === undefined) return [{ path: ["$schema"], message: "expected JSON Schema draft-07 or 2020-12" }];
  const draft = named === "either" ? "2020-12" : named;
  const faults = metaSchemaFaults(schema, draft);
  const isDraft07 = named === "either" && faults.length > 0 && metaSchemaFaults(schema, "draft-07").length === 0;
  return faults.length > 0 && !isDraft07 ? faults : [...deadRules(schema, [], new References(schema), draft)];
}

/** A JSON Schema written in the config. Unlike one from a span, it must be checkable in full. */
export const jsonSchema = z
  .record(z.string(), z.unknown())
  .transform((written, context) => {
    const schema = written as JsonObject;
    for (const fault of faultsOf(schema)) context.addIssue({ code: "custom", ...fault });
    return schema;
  })
  .meta({ title: "JSON Schema" });
