import { isMap, isScalar, isSeq, parseDocument } from "yaml";
import { isJsonObject, MAX_JSON_DEPTH, parseJson, type Json } from "../../base/json/json.ts";

const FIELD_NAME = /^[a-z_][\w.-]*$/;
const JSON_LITERAL = /^(?:true|false|null|-?\d[\d.e+-]*)$/;

/** A YAML node as data. Undefined if it has a comment, an alias or a key twice, which printed data never has. */
function dataOf(node: unknown, depth: number): Json | undefined {
  if (node === null) return null;
  if (!(isScalar(node) || isSeq(node) || isMap(node))) return undefined;
  if (node.comment || node.commentBefore || depth >= MAX_JSON_DEPTH) return undefined;
  if (isScalar(node)) {
    const text = String(node.value);
    // Only JSON's spelling counts as a number, so that an account such as 0789 keeps its zero.
    const literal = node.type === "PLAIN" && JSON_LITERAL.test(text) ? parseJson(text) : undefined;
    return literal === undefined ? text : literal;
  }
  if (isSeq(node)) {
    const items = node.items.map((item) => dataOf(item, depth + 1));
    return items.includes(undefined) ? undefined : (items as Json[]);
  }
  const fields = new Map<string, Json>();
  for (const pair of node.items) {
    const [key, value] = [dataOf(pair.key, depth + 1), dataOf(pair.value, depth + 1)];
    if (key === undefined || typeof key === "object" || value === undefined || fields.has(`${key}`)) return undefined;
    fields.set(`${key}`, value);
  }
  return Object.fromEntries(fields);
}

const isRecord = (value: Json): boolean =>
  isJsonObject(value) && Object.keys(value).every((key) => FIELD_NAME.test(key));
const isWord = (value: Json): boolean => typeof value !== "object" && !/\s/.test(`${value}`);

/** Nearly any prose is valid YAML, so this takes only records with field names, and lists of those or of words. */
export function parseYaml(text: string): Json | undefined {
  const document = parseDocument(text, { schema: "failsafe", uniqueKeys: false, prettyErrors: false });
  const data = document.errors.length > 0 || document.comment ? undefined : dataOf(document.contents, 0);
  if (Array.isArray(data)) return data.every(isRecord) || data.every(isWord) ? data : undefined;
  if (!isJsonObject(data) || !isRecord(data)) return undefined;
  const values = Object.values(data);
  return values.length > 1 || typeof values[0] === "object" ? data : undefined;
}
