import { dirname, resolve } from "node:path";
import { isJsonObject } from "../../base/json/json.ts";
import { isNotUtf8, readText } from "../../base/text/read-text.ts";
import { suggest } from "../../base/text/suggest.ts";
import type { Environment } from "../../base/util/environment.ts";
import { errorCode, UserError } from "../../base/util/errors.ts";
import type { Problem } from "../../sdk/components/definition.ts";
import { anyMap } from "../../sdk/settings/values.ts";
import { ConfigError, describeProblem } from "./config-error.ts";
import { SECTIONS } from "./config.ts";
import { serviceSettings } from "./service.ts";
import { SettingsReader } from "./settings.ts";
import { Substitution } from "./substitute.ts";
import { YamlSource } from "./yaml-source.ts";

const TOP_LEVEL_KEYS = [...SECTIONS, "service", "tools", "gate"];

export function readConfigFile(file: string): string {
  try {
    return readText(file);
  } catch (error) {
    if (isNotUtf8(error)) throw new UserError(`${file}: the file is not UTF-8. Save it as UTF-8.`);
    throw new UserError(`${file}: cannot read the config file (${errorCode(error)})`);
  }
}

/** A config file while the collector or the gate reads it. It collects problems, so that all are reported together. */
export class ConfigFile {
  readonly reader: SettingsReader;
  readonly substitution: Substitution;
  readonly source: YamlSource;
  readonly #name: string;

  constructor(name: string, text: string, env: Environment) {
    this.#name = name;
    this.source = new YamlSource(name, text);
    this.substitution = new Substitution(env);
    this.reader = new SettingsReader((path) => this.substitution.textOf(path) ?? this.source.textOf(path));
  }

  readonly resolvePath = (path: string): string => resolve(dirname(this.#name), path);

  readMap(value: unknown, ...path: string[]): Record<string, unknown> {
    return this.reader.read(anyMap, value, path) ?? {};
  }

  /** Reads the top level of the file, and checks its keys. */
  readRoot(value: unknown): Record<string, unknown> {
    const root = this.readMap(value);
    this.reader.problems.push(...checkTopLevelKeys(root));
    return root;
  }

  /** Throws a `ConfigError` if there is any problem. References may be left unresolved in `optionalSection`. */
  throwIfInvalid(optionalSection?: string): void {
    const unresolved = this.substitution.problems;
    // A reference that failed leaves an empty value, and the schema's complaint about that would only mislead.
    const emptied = new Set(unresolved.map(({ path }) => path.join()));
    const problems = [
      ...unresolved.filter(({ path }) => optionalSection === undefined || path[0] !== optionalSection),
      ...this.reader.problems.filter(({ path }) => !emptied.has(path.join())),
    ].map((problem) => ({ ...problem, line: this.source.lineOf(problem.path) }));
    if (problems.length > 0) throw new ConfigError(this.#name, problems);
  }

  /** A problem as one line, with its place in the file. */
  describe(problem: Problem): string {
    return describeProblem(this.#name, { ...problem, line: this.source.lineOf(problem.path) });
  }
}

function checkTopLevelKeys(root: Record<string, unknown>): Problem[] {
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
