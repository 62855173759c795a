import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);
// Resolved by name, because the compiled files sit one folder deeper than the sources.
const manifestPath = require.resolve("spanward/package.json");

export const VERSION = (require(manifestPath) as { version: string }).version;

/** Loads a library at its first use, where `import()` cannot be awaited, so that other commands do not pay for it. */
export const loadDependency = <Library>(name: string): Library => require(name) as Library;

/** The path of a file that ships in the package, such as a policy. */
export const packageFile = (...parts: string[]): string => join(dirname(manifestPath), ...parts);
