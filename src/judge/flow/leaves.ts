import type { Json } from "../../base/json/json.ts";

export interface Leaf {
  readonly text: string;
  /** Such as `rows[].id`, or `$` for a payload that is one string or number. */
  readonly path: string;
  /** The key that it stands under. */
  readonly key: string;
}

/** How much of one payload is read: more than most models can take in, and little enough not to stall the pipeline. */
export const MAX_PAYLOAD_LENGTH = 2 ** 20;

const ROOT = "$";
const MAX_PATH_LENGTH = 200;
const KEY_THAT_IS_DATA = /[\d@]/;

/** Every string and number of a payload, and every key that may itself be a record's id. */
export function leavesOf(payload: Json | undefined): Leaf[] {
  const leaves: Leaf[] = [];
  let room = MAX_PAYLOAD_LENGTH;
  const add = (text: string, path: string, key: string): void => {
    if (room > 0) leaves.push({ text: text.length > room ? text.slice(0, room) : text, path, key });
    room -= text.length + 1;
  };
  const visit = (value: Json | undefined, path: string, key: string): void => {
    if (room <= 0 || value === undefined || value === null || typeof value === "boolean") return;
    if (typeof value !== "object") {
      add(String(value), path, key);
    } else if (Array.isArray(value)) {
      const itemPath = `${path}[]`;
      for (const item of value) visit(item, itemPath, key);
    } else {
      for (const name of Object.keys(value)) {
        if (KEY_THAT_IS_DATA.test(name)) add(name, path, "");
        const inner = path === ROOT ? name : `${path}.${name}`;
        visit(value[name], inner.length > MAX_PATH_LENGTH ? inner.slice(0, MAX_PATH_LENGTH) : inner, name);
      }
    }
  };
  visit(payload, ROOT, "");
  return leaves;
}
