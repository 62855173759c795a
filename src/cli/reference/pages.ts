// The reference pages, made from the component definitions.
import type { z } from "zod";
import { SECTIONS, type DefinitionOf, type Registry, type Section } from "../../engine/config/config.ts";
import { deliverySettings } from "../../engine/config/delivery.ts";
import { pipelineSection, serviceSettings } from "../../engine/config/service.ts";
import { membersOf, type Schema } from "../../engine/config/settings.ts";
import type { AttributeSpec } from "../../sdk/attributes/attribute-spec.ts";
import { TRUNCATION_ATTRIBUTES, RUNTIME_ATTRIBUTES } from "../../sdk/attributes/runtime.ts";
import { configSchema, isSchema, OWN_SECTIONS, schemaOf } from "./json-schema.ts";

const NOTICE = "Generated from the definitions by `npm run docs`. Do not edit it.";
const MIN_ROWS_LISTED_ONCE = 8;

const code = (text: unknown): string => `\`${typeof text === "string" && text !== "" ? text : JSON.stringify(text)}\``;
const codes = (items: readonly unknown[]): string => items.map(code).join(", ");

function table(head: readonly string[], rows: readonly string[][]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

function typeName(schema: Schema): string {
  if (schema.title) return schema.title;
  if (schema.anyOf ?? schema.oneOf) return [...new Set(membersOf(schema).map(typeName))].join(" or ");
  if (schema.enum ?? schema.const) return codes(schema.enum ?? [schema.const]);
  if (schema.type === "array") return isSchema(schema.items) ? `list of ${typeName(schema.items)}` : "list";
  return schema.type === "object" ? "map" : String(schema.type ?? "any");
}

/** Gives the place at which the page has already listed the settings of a key, if it has. */
type ListedAt = (schema: Schema, key: string) => string | undefined;

function settingRows(schema: Schema, prefix: string, listedAt?: ListedAt): string[][] {
  return membersOf(schema).flatMap(({ properties = {}, required = [], additionalProperties, items }) => [
    ...Object.entries(properties as Record<string, Schema>).flatMap(([name, setting]) => {
      if (setting.not) return [];
      const key = prefix === "" ? name : `${prefix}.${name}`;
      const isEmpty = isSchema(setting.default) && Object.keys(setting.default).length === 0;
      const fallback = required.includes(name)
        ? "required"
        : setting.default === undefined || isEmpty
          ? ""
          : code(setting.default);
      const place = listedAt?.(setting, key);
      const below = place ? [] : settingRows(setting, key, listedAt);
      const meaning = [setting.description, place && `Its keys are those of ${place}.`].filter(Boolean).join(" ");
      const own = [code(key), typeName(setting), fallback, meaning];
      return below.length > 0 && !setting.description ? below : [own, ...below];
    }),
    ...(isSchema(additionalProperties) ? settingRows(additionalProperties, `${prefix}.<name>`) : []),
    ...(isSchema(items) ? settingRows(items, `${prefix}[]`) : []),
  ]);
}

/** Keeps in `places` where each long group of settings, such as `tls`, first stood, so that it is listed once. */
function firstPlace(places: Map<string, string>, owner: string): ListedAt {
  return (schema, key) => {
    const rows = settingRows(schema, "");
    if (rows.length < MIN_ROWS_LISTED_ONCE) return undefined;
    const group = JSON.stringify(rows);
    const place = places.get(group);
    if (!place) places.set(group, key === "" ? owner : `${code(key)} in ${owner}`);
    return place;
  };
}

function settings(type: z.ZodType, prefix = "", listedAt?: ListedAt): string {
  const schema = schemaOf(type);
  const place = listedAt?.(schema, prefix);
  if (place) return `Its keys are those of ${place}.`;
  const rows = [...new Map(settingRows(schema, prefix, listedAt).map((row) => [row[0], row])).values()];
  return rows.length === 0 ? "It has no settings." : table(["Key", "Type", "Default", "Meaning"], rows);
}

function component(definition: DefinitionOf[Section], listedAt: ListedAt): string[] {
  const { type, description, aliases, signals, config } = definition;
  const { needs, after, before } = definition as Partial<DefinitionOf["processors"]>;
  const lists = {
    "Also spelled": aliases,
    Takes: signals,
    "Needs before it": needs && Object.keys(needs),
    "Comes after": after && Object.keys(after),
    "Comes before": before && Object.keys(before),
  };
  const facts = Object.entries(lists).flatMap(([label, items]) => (items ? [`${label}: ${codes(items)}.`] : []));
  return [`### ${code(type)}`, [description, ...facts].join(" "), settings(config, "", listedAt)];
}

function componentsPage(registry: Registry): string[] {
  const title = (section: string): string => `## ${section[0]!.toUpperCase()}${section.slice(1)}`;
  const places = new Map<string, string>();
  return [
    "# Components and settings",
    NOTICE,
    ...SECTIONS.flatMap((section) => [
      title(section),
      ...(section === "exporters" ? ["Every exporter also takes these keys.", settings(deliverySettings)] : []),
      ...registry[section].flatMap((definition) =>
        component(definition, firstPlace(places, `the ${code(definition.type)} ${section.slice(0, -1)}`)),
      ),
    ]),
    title("service"),
    settings(serviceSettings, "service"),
    settings(pipelineSection, "service.pipelines.<id>"),
    ...Object.entries(OWN_SECTIONS).flatMap(([name, type]) => [
      title(name),
      settings(type, name, firstPlace(places, code(name))),
    ]),
  ];
}

function attributeTable(specs: readonly AttributeSpec[]): string {
  const rows = specs.map(({ key, shape, list, event, description }) => [
    event ? `${code(key)} on the event ${code(event)}` : code(key),
    (list ? "list of " : "") + (typeof shape === "string" ? shape.replace("_", " ") : codes(shape)),
    description,
  ]);
  return table(["Attribute", "Value", "Meaning"], rows);
}

function attributesPage({ processors, connectors, otherAttributes }: Registry): string[] {
  return [
    "# Attributes",
    NOTICE,
    "A `name` is short, identifier-shaped text, a `hash` is 16 or 64 hex digits, and a `time` is ISO 8601.",
    ...[...processors, ...connectors].flatMap(({ type, writes = [] }) =>
      writes.length > 0 ? [`## Written by ${code(type)}`, attributeTable(writes)] : [],
    ),
    "## Written by the runtime",
    attributeTable([...RUNTIME_ATTRIBUTES, ...TRUNCATION_ATTRIBUTES]),
    "## Sent to us, by an application or the gate",
    attributeTable(otherAttributes),
  ];
}

/** Each generated file's content, by its path in the package. */
export const generatedFiles = (registry: Registry): Record<string, string> => ({
  "docs/reference/components.md": `${componentsPage(registry).join("\n\n")}\n`,
  "docs/reference/attributes.md": `${attributesPage(registry).join("\n\n")}\n`,
  "docs/reference/config.schema.json": `${JSON.stringify(configSchema(registry))}\n`,
});
