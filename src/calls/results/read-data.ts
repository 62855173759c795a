import {
  endOfJsonString,
  isTooLargeToParse,
  MAX_JSON_DEPTH,
  parseIfJson,
  parseJson,
  type Json,
} from "../../base/json/json.ts";
import { MAX_PYTHON_LENGTH, parsePython } from "../../base/json/python.ts";
import { parseYaml } from "./yaml.ts";

/** Longer text stays text. The parser is far slower than the one for JSON. */
const MAX_YAML_LENGTH = 128 * 1024;

const OPENS_PYTHON = /^(?:[[{(]|[A-Za-z_][\w.]{0,128}(?:=|(?<!Error|Exception)\(\w+=))/;
const OPENS_YAML = /^(?:---\r?\n)?(?:(?:- )?[a-z_][\w.-]{0,128}:\s|- \S+\r?\n- )/;

function isTooDeep(text: string): boolean {
  let depth = 0;
  for (let at = 0; at < text.length && depth <= MAX_JSON_DEPTH; at++) {
    const character = text.charAt(at);
    if (character === '"') at = endOfJsonString(text, at) - 1;
    else if ("[{(".includes(character)) depth++;
    else if ("]})".includes(character)) depth--;
  }
  return depth > MAX_JSON_DEPTH;
}

/** Text that holds more data, or deeper, than is ever parsed. An error could stand anywhere in it. */
export function isTooLargeToRead(value: Json | undefined): boolean {
  if (typeof value !== "string" || value.length <= MAX_JSON_DEPTH) return false;
  const text = value.trim();
  if (OPENS_YAML.test(text)) return text.length > MAX_YAML_LENGTH && text.includes("\n");
  if (!OPENS_PYTHON.test(text)) return false;
  if (isTooLargeToParse(text)) return true;
  // A log may open with a bracket too, but seldom ends in one.
  if (!/[\]})']/.test(text.slice(-1))) return false;
  return text.length > MAX_PYTHON_LENGTH ? parseJson(text) === undefined : isTooDeep(text);
}

function parse(text: string): Json | undefined {
  const json = parseIfJson(text);
  if (json !== undefined) return json;
  if (OPENS_PYTHON.test(text)) return parsePython(text);
  return text.length <= MAX_YAML_LENGTH && text.includes("\n") && OPENS_YAML.test(text) ? parseYaml(text) : undefined;
}

/** Reads text that is JSON, Python's printed form or YAML as the data that it holds. All else stays as it is. */
export const readData = (value: Json): Json => (typeof value === "string" ? (parse(value.trim()) ?? value) : value);
