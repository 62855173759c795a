import { dirname, resolve } from "node:path";
import { z } from "zod";
import { isJsonObject } from "../../base/json/json.ts";
import { isNotUtf8, readText } from "../../base/text/read-text.ts";
import { suggest } from "../../base/text/suggest.ts";
import type { Environment } from "../../base/util/environment.ts";
import { errorCode, UserError } from "../../base/util/errors.ts";
import type { ConfigView, Kind, Problem } from "../../sdk/components/definition.ts";
import { ToolContracts, toolsSection } from "../../sdk/tools/contracts.ts";
import { readComponents, type Sections } from "./components.ts";
import { ConfigError, describeProblem, type LocatedProblem } from "./config-error.ts";
import { SECTIONS, type Components, type Config, type Registry, type Section } from "./config.ts";
import { addDefaultPipelines, addVault, exportersFor } from "./defaults.ts";
import { checkOrder } from "./order.ts";
import { checkScrubbing } from "./scrubbing.ts";
import { serviceSettings } from "./service.ts";
import { SettingsReader } from "./settings.ts";
import { Substitution } from "./substitute.ts";
import { checkListed, checkWiring, readPipelines, usageIn, type Usage } from "./wiring.ts";
import { YamlSource } from "./yaml-source.ts";

const TOP_LEVEL_KEYS = [...SECTIONS, "service", "tools", "gate"];
const anyMap = z.record(z.string(), z.unknown());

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

export function readConfigFile(file: string): string {
  try {
    return readText(file);
  } catch (error) {
    if (isNotUtf8(error)) throw new UserError(`${file}: the file is not UTF-8. Save it as UTF-8.`);
    throw new UserError(`${file}: cannot read the config file (${errorCode(error)})`);
  }
}

export async function parseConfig(text: string, file: string, options: LoadOptions): Promise<Config> {
  const { registry, env, exportUrls = [], keepContent } = options;
  const resolvePath = (path: string): string => resolve(dirname(file), path);
  const source = new YamlSource(file, text);
  const substitution = new Substitution(env);
  const reader = new SettingsReader((path) => substitution.textOf(path) ?? source.textOf(path));
  const { problems } = reader;
  const readMap = (value: unknown, ...path: string[]): Record<string, unknown> =>
    reader.read(anyMap, value, path) ?? {};

  const root = readMap(substitution.apply(source.value));
  problems.push(...checkTopLevelKeys(root));
  const sections = Object.fromEntries(SECTIONS.map((name) => [name, readMap(root[name], name)])) as Sections;
  const { pipelines: pipelinesValue, ...serviceValue } = readMap(root.service, "service");
  const service = reader.read(serviceSettings, serviceValue, ["service"], ["pipelines"]);
  const tools = new ToolContracts(reader.read(toolsSection, root.tools, ["tools"]));
  registry.checkGateSection(root.gate, reader, resolvePath);

  const exported = exportersFor(exportUrls);
  let writtenPipelines = readMap(pipelinesValue, "service", "pipelines");
  if (Object.keys(writtenPipelines).length > 0) {
    const flag = exportUrls.length > 0 ? "--export" : keepContent && "--keep-content";
    if (flag) throw new UserError(`${flag} adds to the default pipelines, and ${file} has its own`);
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
  const extensions = service?.extensions ?? Object.keys(sections.extensions);
  const isInUse = usageIn(pipelines, extensions);
  const { hidingSecrets, unscrubbed } = checkScrubbing(pipelines, components);
  // Someone who takes out a component that we lack must not be left with a pipeline that scrubs nothing.
  const lacksOne = SECTIONS.some((name) =>
    Object.keys(sections[name]).some((id) => isInUse(name, id) && !components[name].has(id)),
  );
  problems.push(
    ...lacking.filter(({ path }) => isInUse(...(path as [Section, string]))),
    ...(lacksOne ? unscrubbed : []),
    ...hidingSecrets,
    ...checkListed(extensions, ["service", "extensions"], sections, ["extensions"]),
    ...checkWiring(pipelines, sections, components),
    ...checkOrder(pipelines, components),
  );
  const unused = removeUnused(components, isInUse);
  problems.push(...runOwnChecks(components, { tools, resolvePath }));

  // The `gate` section may refer to what only a gate has.
  const unresolved = substitution.problems.filter(({ path }) => path[0] !== "gate");
  const all = [...unresolved, ...withoutEchoes(problems, substitution)];
  const locate = (problem: Problem): LocatedProblem => ({ ...problem, line: source.lineOf(problem.path) });
  if (all.length > 0 || !service) throw new ConfigError(file, all.map(locate));

  const writers = new Set([
    ...registry.processors,
    ...registry.connectors,
    ...Array.from(components.processors.values(), ({ definition }) => definition),
  ]);
  const knownAttributes = [...registry.otherAttributes, ...[...writers].flatMap(({ writes = [] }) => writes)];
  const idle = lacking.map((one) => ({ ...one, problem: `${one.problem}, which is not in use` }));
  const warnings = [...unused, ...idle, ...unscrubbed].map((problem) => describeProblem(file, locate(problem)));
  const exportIds = Object.keys(exported);
  return {
    ...components,
    pipelines,
    delivery,
    exportIds,
    service,
    tools,
    knownAttributes,
    text,
    warnings,
    resolvePath,
  };
}

/** A reference that failed leaves an empty value, and the schema's complaint about that would only mislead. */
export function withoutEchoes(problems: readonly Problem[], substitution: Substitution): Problem[] {
  const failed = new Set(substitution.problems.map(({ path }) => path.join()));
  return problems.filter(({ path }) => !failed.has(path.join()));
}

export function checkTopLevelKeys(root: Record<string, unknown>): Problem[] {
  const wrapper = ["apiVersion", "config"].find((key) => key in root);
  if (wrapper) {
    const problem = "this looks like a Kubernetes manifest or a Helm chart's values";
    return [
      { path: [wrapper], problem, fix: "Give only the config inside it, with receivers and service at the top." },
    ];
  }
  return Object.keys(root)
    .filter((key) => !TOP_LEVEL_KEYS.includes(key))
    .map((key) => {
      const belongsToService = key in serviceSettings.shape || (key === "pipelines" && isJsonObject(root[key]));
      const fix = belongsToService ? "Move it under service." : suggest(key, TOP_LEVEL_KEYS);
      return { path: [key], problem: "unsupported key", fix };
    });
}

/** Returns a warning for each: a `redact` that is defined but never listed protects nothing. */
function removeUnused(components: Components, isInUse: Usage): Problem[] {
  return SECTIONS.flatMap((section) => {
    const unused = [...components[section].keys()].filter((id) => !isInUse(section, id));
    for (const id of unused) components[section].delete(id);
    const fix = `List it under service.${section === "extensions" ? "extensions" : "pipelines"}, or remove it.`;
    return unused.map((id) => ({ path: [section, id], problem: "defined but not used", fix }));
  });
}

function runOwnChecks(components: Components, rest: Omit<ConfigView, "inUse">): Problem[] {
  const valid = SECTIONS.flatMap((section) =>
    [...components[section].values()]
      .filter(({ settings }) => settings !== undefined)
      .map((one) => ({ section, ...one })),
  );
  const inUse = valid.map(({ section, id, definition, settings }) => ({
    kind: section.slice(0, -1) as Kind,
    id,
    type: definition.type,
    config: settings,
  }));
  return valid.flatMap(({ section, id, definition, settings }) =>
    (definition.check?.(settings, { inUse, ...rest }) ?? []).map((problem) => ({
      ...problem,
      path: [section, id, ...problem.path],
    })),
  );
}
