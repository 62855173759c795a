// The config as JSON Schema, for editors. It comes from the same definitions that the loader uses.
import { z } from "zod";
import { isJsonObject } from "../../base/json/json.ts";
import { SECTIONS, type DefinitionOf, type Registry, type Section } from "../../engine/config/config.ts";
import { deliverySettings } from "../../engine/config/delivery.ts";
import { pipelineSection, serviceSettings } from "../../engine/config/service.ts";
import type { Schema } from "../../engine/config/settings.ts";
import { gateSettings } from "../../gate/settings.ts";
import { toolsSection } from "../../sdk/tools/contracts.ts";

/** The top-level sections that the Collector does not have. */
export const OWN_SECTIONS = { tools: toolsSection, gate: gateSettings };

export const schemaOf = (type: z.ZodType): Schema => {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(type, {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
  });
  return schema;
};

export const isSchema = (value: unknown): value is Schema => isJsonObject(value);

const REFERENCE = { $ref: "#/definitions/reference" };

/** Allows what the loader allows: a bare key, a `${…}` for any value, and a number or boolean where text is wanted. */
function lenient(schema: Schema): Schema {
  const { description, default: fallback, ...rest } = schema;
  const inner: Schema = { ...rest };
  if (rest.properties) inner.properties = mapValues(rest.properties as Record<string, Schema>, lenient);
  if (isSchema(rest.additionalProperties)) inner.additionalProperties = lenient(rest.additionalProperties);
  if (isSchema(rest.items)) inner.items = lenient(rest.items);
  for (const union of ["anyOf", "oneOf"] as const) {
    if (!rest[union]) continue;
    delete inner[union];
    inner.anyOf = rest[union].map(lenient);
  }
  const isText = rest.type === "string" && !rest.enum;
  const others: Schema[] = isText ? [{ type: "number" }, { type: "boolean" }] : [];
  return { description, default: fallback, anyOf: [inner, ...others, { type: "null" }, REFERENCE] };
}

const mapValues = <T>(object: Record<string, T>, change: (value: T) => T): Record<string, T> =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

function sectionSchema(section: Section, definitions: readonly DefinitionOf[Section][]): Schema {
  const byType = definitions.map(({ type, aliases = [], description, config }) => {
    const own = schemaOf(config);
    const shared = section === "exporters" ? Object.keys(deliverySettings.shape) : [];
    const settings = lenient({ ...own, description });
    const [object] = settings.anyOf as [Schema];
    for (const key of shared) (object.properties ??= {})[key] = { $ref: `#/definitions/${key}` };
    return { type, pattern: `^(${[type, ...aliases].join("|")})(/.+)?$`, settings };
  });
  const pointerTo = (type: string): Schema => ({ $ref: `#/properties/${section}/properties/${type}` });
  const ownStage: Schema = { type: "object", required: ["module"], description: "A stage of your own." };
  return {
    type: ["object", "null"] as never,
    // Editors complete names from `properties`, and check `type/name` ids by pattern.
    properties: Object.fromEntries(byType.map(({ type, settings }) => [type, settings])),
    patternProperties: Object.fromEntries(byType.map(({ type, pattern }) => [pattern, pointerTo(type)])),
    additionalProperties: section === "processors" ? ownStage : false,
  };
}

export function configSchema(registry: Registry): Schema {
  const pipelines = z.record(z.string().regex(/^(traces|logs|metrics)(\/.+)?$/), pipelineSection).optional();
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "spanward config",
    type: "object",
    properties: {
      ...Object.fromEntries(SECTIONS.map((section) => [section, sectionSchema(section, registry[section])])),
      service: lenient(schemaOf(serviceSettings.extend({ pipelines }))),
      ...Object.fromEntries(Object.entries(OWN_SECTIONS).map(([name, type]) => [name, lenient(schemaOf(type))])),
    },
    additionalProperties: false,
    definitions: {
      reference: { type: "string", pattern: "\\$\\{.+\\}" },
      ...mapValues(schemaOf(deliverySettings).properties as Record<string, Schema>, lenient),
    },
  };
}
