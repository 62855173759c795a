// Reads the five component sections.
import { pathToFileURL } from "node:url";
import { isJsonObject } from "../../base/json/json.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Problem } from "../../sdk/components/definition.ts";
import type { ProcessorDefinition } from "../../sdk/components/processor.ts";
import { adviceOn, fixForUnknown } from "./collector-components.ts";
import { SECTIONS, typeOf, type Component, type Components, type Registry, type Section } from "./config.ts";
import { deliverySettings, type DeliverySettings } from "./delivery.ts";
import type { SettingsReader } from "./settings.ts";

export const ID = /^[A-Za-z]\w{0,62}(?:\/[^\s\p{Cc}]{1,128})?$/u;
const DELIVERY_KEYS = Object.keys(deliverySettings.shape);

export type Sections = Record<Section, Record<string, unknown>>;

/**
 * A component whose settings have problems is still listed, with undefined settings, so that its wiring is checked.
 * `lacking` has those that only the Collector has, which are problems only where they are in use.
 */
export async function readComponents(
  sections: Sections,
  registry: Registry,
  reader: SettingsReader,
  resolvePath: (path: string) => string,
): Promise<{ components: Components; delivery: Map<string, DeliverySettings>; lacking: Problem[] }> {
  const components = Object.fromEntries(SECTIONS.map((section) => [section, new Map()])) as Components;
  const delivery = new Map<string, DeliverySettings>();
  const lacking: Problem[] = [];
  for (const section of SECTIONS) {
    for (const [id, written] of Object.entries(sections[section])) {
      const path = [section, id];
      const report = (problem: string, fix: string): void => void reader.problems.push({ path, problem, fix });
      if (!ID.test(id)) {
        report("this is not a component id", "Write type or type/name, without spaces.");
        continue;
      }
      const type = typeOf(id);
      let own = written;
      let definition = registry[section].find((known) => known.type === type || known.aliases?.includes(type));
      if (!definition && section === "processors" && isJsonObject(written) && typeof written.module === "string") {
        own = split(written, ["module"])[1];
        definition = await importProcessor(resolvePath(written.module), type, report);
      } else if (!definition) {
        const types = registry[section].map((known) => known.type);
        const [problem, advice] = [`unsupported ${section.slice(0, -1)} type`, adviceOn(section, type)];
        if (advice) lacking.push({ path, problem, fix: advice });
        else report(problem, fixForUnknown(section, type, types));
      }
      if (!definition) continue;
      if (section === "exporters") {
        const [shared, rest] = isJsonObject(written) ? split(written, DELIVERY_KEYS) : [{}, written];
        const settings = reader.read(deliverySettings, shared, path);
        if (settings) delivery.set(id, settings);
        own = rest;
      }
      const settings = reader.read(definition.config, own, path, section === "exporters" ? DELIVERY_KEYS : []);
      (components[section] as Map<string, Component<Section>>).set(id, { id, definition, settings });
    }
  }
  return { components, delivery, lacking };
}

function split(object: object, keys: readonly string[]): [picked: object, rest: object] {
  const entries = Object.entries(object);
  return [
    Object.fromEntries(entries.filter(([key]) => keys.includes(key))),
    Object.fromEntries(entries.filter(([key]) => !keys.includes(key))),
  ];
}

async function importProcessor(
  file: string,
  type: string,
  report: (problem: string, fix: string) => void,
): Promise<ProcessorDefinition | undefined> {
  let found: Partial<ProcessorDefinition> | undefined;
  try {
    found = ((await import(pathToFileURL(file).href)) as { default?: typeof found }).default;
  } catch (error) {
    report(`cannot load ${file} (${errorCode(error)})`, "Run it with node to see why.");
    return undefined;
  }
  if (typeof found?.create !== "function" || typeof found.config?.safeParse !== "function") {
    report(`${file} exports no processor`, "Write: export default defineProcessor({ … }).");
  } else if (found.type !== type) {
    report(`${file} defines the type "${String(found.type)}"`, "Use that as the id.");
  } else {
    return found as ProcessorDefinition;
  }
  return undefined;
}
