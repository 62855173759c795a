import { readFileSync } from "node:fs";

/** A UTF-8 file's text, without the byte order mark that some editors put first. */
export const readText = (path: string): string => new TextDecoder().decode(readFileSync(path));
