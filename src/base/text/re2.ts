import type { RE2JS } from "re2js";
import { loadDependency } from "../util/package.ts";

/** The engine for users' patterns, which runs in linear time. Most configs have none, so it is loaded on first use. */
export const re2 = (): typeof RE2JS => loadDependency<typeof import("re2js")>("re2js").RE2JS;
