import { parseJson, type Json } from "../../base/json/json.ts";

/** How often JSON may sit inside a string of JSON. Writing it back doubles its backslashes each time. */
export const MAX_JSON_LAYERS = 4;

/** The object or array that a string holds, if it holds one. A pseudonym or a secret's marker starts like an array. */
export const embeddedJson = (text: string): Json | undefined =>
  /^\s*(?:\{|\[(?![a-z_]+:))/.test(text) ? parseJson(text) : undefined;
