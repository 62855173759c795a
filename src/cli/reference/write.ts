// Run by `npm run docs`.
import { writeFileSync } from "node:fs";
import { packageFile } from "../../base/util/package.ts";
import { registry } from "../registry/registry.ts";
import { generatedFiles } from "./pages.ts";

for (const [path, content] of Object.entries(generatedFiles(registry))) writeFileSync(packageFile(path), content);
