import { isJsonObject, type Json } from "../../base/json/json.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { fieldName, singular } from "../fields/field-names.ts";

/** The caller is meant to make up an id whose name has one of these words. */
const MADE_UP = new Set(["client", "line", "new"]);

const namesRecord = memoizeByName((written) => {
  const { role, words } = fieldName(singular(written));
  return role === "id" && !words.some((word) => MADE_UP.has(word));
});

/** The top-level fields that name a record, with their values as text. */
export function idsIn(value: Json | undefined): string[] {
  if (!isJsonObject(value)) return [];
  return Object.keys(value)
    .filter(namesRecord)
    .flatMap((key) => value[key]!)
    .filter((item) => typeof item !== "object" && typeof item !== "boolean")
    .map(String);
}
