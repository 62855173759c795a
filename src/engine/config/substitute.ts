import { parse } from "yaml";
import type { Json } from "../../base/json/json.ts";
import { mapJson, pathOf } from "../../base/json/walk.ts";
import { isNotUtf8, readText } from "../../base/text/read-text.ts";
import type { Environment } from "../../base/util/environment.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Problem } from "../../sdk/components/definition.ts";
import type { Path } from "./config-error.ts";

const REFERENCE = /\$\$|\$\{([^}]*)\}/g;
const WHOLE_REFERENCE = /^\$\{[^}]*\}$/;
const VARIABLE = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s;

/** Expands `${env:X}`, `${env:X:-default}`, `${file:path}` and `$$` in every string of a parsed config. */
export class Substitution {
  readonly problems: Problem[] = [];
  readonly #env: Environment;
  readonly #texts = new Map<string, string>();

  constructor(env: Environment) {
    this.#env = env;
  }

  /** `at` is where the value stands in the config. */
  apply(value: unknown, at: Path = []): unknown {
    return mapJson<unknown>(value as Json, (leaf, node) =>
      typeof leaf === "string" ? this.#expand(leaf, [...at, ...pathOf(node)]) : leaf,
    );
  }

  #expand(value: string, path: Path): unknown {
    const text = value.replace(REFERENCE, (_match, reference?: string) =>
      reference === undefined ? "$" : this.#resolve(reference, path),
    );
    if (!WHOLE_REFERENCE.test(value)) return text;
    this.#texts.set(JSON.stringify(path), text);
    return typed(text);
  }

  /** What a whole-value reference gave before it was typed as YAML. */
  textOf(path: Path): string | undefined {
    return this.#texts.get(JSON.stringify(path));
  }

  #resolve(reference: string, path: Path): string {
    const fail = (problem: string, fix: string): string => {
      this.problems.push({ path, problem, fix });
      return "";
    };
    if (reference.startsWith("file:")) {
      const file = reference.slice("file:".length);
      try {
        // Editors end a file with a line break, which is no part of a token.
        return readText(file).trimEnd();
      } catch (error) {
        if (isNotUtf8(error)) return fail(`${file} is not UTF-8`, "Save it as UTF-8.");
        return fail(`cannot read ${file} (${errorCode(error)})`, "The path is relative to the working directory.");
      }
    }
    const [, name, fallback] = VARIABLE.exec(reference) ?? [];
    if (name === undefined) {
      return fail("this ${…} is not a known reference", "Use ${env:NAME} or ${file:path}, or $$ for a literal $.");
    }
    return (
      this.#env[name] ??
      fallback ??
      fail(`the environment variable ${name} is not set`, `Set it, or give a default: \${env:${name}:-value}.`)
    );
  }
}

/** Reads a reference as YAML. What is text, or no valid YAML, stays as it is: a password may have ` #` in it. */
function typed(text: string): unknown {
  try {
    const value: unknown = parse(text, { logLevel: "error" });
    return typeof value === "string" ? text : value;
  } catch {
    return text;
  }
}
