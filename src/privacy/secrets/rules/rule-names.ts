import { FORMATS } from "./formats.ts";
import { NAME_RULES } from "./names.ts";
import { SYNTAXES } from "./syntaxes.ts";

/** Every rule that a built-in marker may name. */
export const BUILT_IN_RULES: readonly string[] = [
  ...new Set([
    ...[...FORMATS, ...SYNTAXES].map(({ rule }) => rule),
    ...NAME_RULES,
    "private_key",
    "aws_secret",
    "card",
  ]),
].sort();
