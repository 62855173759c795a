import type { Environment } from "../../base/util/environment.ts";
import { UserError } from "../../base/util/errors.ts";
import { under, type ComponentKind, type ConfigView, type Problem } from "../../sdk/components/definition.ts";
import { ToolContracts, toolsSection } from "../../sdk/tools/contracts.ts";
import { readComponents, type Sections } from "./components.ts";
import { ConfigFile, readConfigFile } from "./config-file.ts";
import { SECTIONS, type Components, type Config, type Registry, type Section } from "./config.ts";
import { addDefaultPipelines, addVault, exportersFor } from "./defaults.ts";
import { checkOrder } from "./order.ts";
import { checkScrubbing } from "./scrubbing.ts";
import { serviceSettings } from "./service.ts";
import { checkListed, checkWiring, readPipelines, usageIn, type IsInUse } from "./wiring.ts";

export interface LoadOptions {
  readonly registry: Registry;
  readonly env: Environment;
  /** More destinations for the default pipelines. */
  readonly exportUrls?: readonly string[];
  /** Adds the vault to the default pipelines. */
  readonly keepContent?: boolean;
}

/** With no file, the default config. Throws a `ConfigError` that lists every problem. */
export async function loadConfig(file: string | undefined, options: LoadOptions): Promise<Config> {
  if (file === undefined) return parseConfig("", "default config", options);
  const text = readConfigFile(file);
  // A file that a deployment left empty must not quietly run the defaults, which export nothing.
  if (text.trim() === "") throw new UserError(`${file}: the file is empty. Leave --config out to run the defaults.`);
  return parseConfig(text, file, options);
}

export async function parseConfig(text: string, name: string, options: LoadOptions): Promise<Config> {
  const { registry, env, exportUrls = [], keepContent } = options;
  const file = new ConfigFile(name, text, env);
  const { reader, resolvePath } = file;
  const { problems } = reader;

  const root = file.readRoot(file.substitution.apply(file.source.value));
  const sections = Object.fromEntries(SECTIONS.map((key) => [key, file.readMap(root[key], key)])) as Sections;
  const { pipelines: pipelinesValue, ...serviceValue } = file.readMap(root.service, "service");
  const service = reader.read(serviceSettings, serviceValue, ["service"], ["pipelines"]);
  const tools = new ToolContracts(reader.read(toolsSection, root.tools, ["tools"]));
  registry.checkGateSection(root.gate, reader, resolvePath);

  const exported = exportersFor(exportUrls);
  let writtenPipelines = file.readMap(pipelinesValue, "service", "pipelines");
  if (Object.keys(writtenPipelines).length > 0) {
    const flag = exportUrls.length > 0 ? "--export" : keepContent && "--keep-content";
    if (flag) throw new UserError(`${flag} adds to the default pipelines, and ${name} has its own`);
  } else if (Object.keys({ ...sections.exporters, ...sections.connectors }).some((id) => id !== "log_calls")) {
    const fix = "Add service.pipelines.traces, with its receivers, processors and exporters.";
    problems.push({ path: ["service", "pipelines"], problem: "no pipeline uses the exporters", fix });
  } else {
    const defaults = addDefaultPipelines(sections, registry, exported);
    if (keepContent) addVault(sections, defaults);
    writtenPipelines = defaults;
    if (service) service.extensions = [...new Set([...service.extensions, "dashboard"])];
  }

  const { components, delivery, lacking } = await readComponents(sections, registry, reader, resolvePath);
  const pipelines = readPipelines(writtenPipelines, reader);
  const graph = { ...components, pipelines };
  const extensions = service?.extensions ?? Object.keys(sections.extensions);
  const isInUse = usageIn(pipelines, extensions);
  const { hidingSecrets, unscrubbed } = checkScrubbing(graph);
  // Someone who takes out a component that we lack must not be left with a pipeline that scrubs nothing.
  const lacksOne = SECTIONS.some((section) =>
    Object.keys(sections[section]).some((id) => isInUse(section, id) && !components[section].has(id)),
  );
  problems.push(
    ...lacking.filter(({ path }) => isInUse(...(path as [Section, string]))),
    ...(lacksOne ? unscrubbed : []),
    ...hidingSecrets,
    ...checkListed(extensions, ["service", "extensions"], sections, ["extensions"]),
    ...checkWiring(graph, sections),
    ...checkOrder(graph),
  );
  const unused = removeUnused(components, isInUse);
  problems.push(...runOwnChecks(components, { tools, resolvePath }));

  // The `gate` section may refer to variables and files that only a gate has.
  file.throwIfInvalid("gate");

  const writers = new Set([
    ...registry.processors,
    ...registry.connectors,
    ...Array.from(components.processors.values(), ({ definition }) => definition),
  ]);
  const knownAttributes = [...registry.otherAttributes, ...[...writers].flatMap(({ writes = [] }) => writes)];
  const idle = lacking.map((one) => ({ ...one, problem: `${one.problem}, which is not in use` }));
  return {
    ...graph,
    delivery,
    exportIds: Object.keys(exported),
    service: service!,
    tools,
    knownAttributes,
    text,
    warnings: [...unused, ...idle, ...unscrubbed].map((problem) => file.describe(problem)),
    resolvePath,
  };
}

/** Takes out the components that nothing lists, with a warning for each: an unlisted `redact` protects nothing. */
function removeUnused(components: Components, isInUse: IsInUse): Problem[] {
  return SECTIONS.flatMap((section) => {
    const unused = [...components[section].keys()].filter((id) => !isInUse(section, id));
    for (const id of unused) components[section].delete(id);
    const fix = `List it under service.${section === "extensions" ? "extensions" : "pipelines"}, or remove it.`;
    return unused.map((id) => ({ path: [section, id], problem: "defined but not used", fix }));
  });
}

/** Runs the `check` of each component whose settings were read. */
function runOwnChecks(components: Components, rest: Omit<ConfigView, "inUse">): Problem[] {
  const valid = SECTIONS.flatMap((section) =>
    [...components[section].values()]
      .filter(({ settings }) => settings !== undefined)
      .map((one) => ({ section, ...one })),
  );
  const inUse = valid.map(({ section, id, definition, settings }) => ({
    kind: section.slice(0, -1) as ComponentKind,
    id,
    type: definition.type,
    config: settings,
  }));
  return valid.flatMap(({ section, id, definition, settings }) =>
    under([section, id], definition.check?.(settings, { inUse, ...rest }) ?? []),
  );
}
