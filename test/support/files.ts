// Temporary files, which are removed when the whole run ends, and files to read.
import { cpSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { packageFile } from "../../src/base/util/package.ts";

/** A new folder that holds these files, given as `{ name: content }`. */
export function tempDir(files = {}) {
  const folder = mkdtempSync(join(process.env.SPANWARD_TEST_DIR ?? tmpdir(), "t-"));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

export const tempFile = (name, content) => join(tempDir({ [name]: content }), name);

/** The path of a config that is given as YAML or as an object. */
export const configFile = (config) => tempFile("config.yaml", typeof config === "string" ? config : stringify(config));

/** The text of one of the project's own files. */
export const shipped = (path) => readFileSync(packageFile(path), "utf8");

export const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

/** All the bytes in a folder, as text to search. */
export const contentOf = (folder) =>
  filesIn(folder)
    .map((file) => readFileSync(file, "latin1"))
    .join("\n");

export function copyOf(folder) {
  const copy = tempDir();
  cpSync(folder, copy, { recursive: true, filter: (path) => !path.endsWith(".sock") });
  return copy;
}
