import { readdirSync } from "node:fs";
import { packageFile } from "../../src/base/util/package.ts";
import { shipped } from "../support/files.ts";

/** The files at any depth of a folder whose names end so, as paths in the package. */
export const filesOf = (folder, ...endings) =>
  readdirSync(packageFile(folder), { recursive: true, encoding: "utf8" })
    .filter((name) => endings.some((ending) => name.endsWith(ending)))
    .map((name) => `${folder}/${name}`);

export const PAGES = ["README.md", "CHANGELOG.md", ...filesOf("docs", ".md")];

export const blocksOf = (page, language) =>
  Array.from(shipped(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms")), ([, text]) => text);
