import type { Json } from "../../base/json/json.ts";
import { walkJson } from "../../base/json/walk.ts";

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
  /** The path of the current value and of each of its parents, by depth. */
  const paths = [ROOT];
  walkJson(payload, ({ value, key, index, depth }) => {
    const parent = paths[depth - 1];
    if (parent !== undefined) {
      if (index === undefined && KEY_THAT_IS_DATA.test(key)) add(key, parent, "");
      const path = index !== undefined ? `${parent}[]` : parent === ROOT ? key : `${parent}.${key}`;
      paths[depth] = path.slice(0, MAX_PATH_LENGTH);
    }
    if (typeof value !== "object" && typeof value !== "boolean") add(String(value), paths[depth]!, key);
    return room > 0 ? undefined : "stop";
  });
  return leaves;
}
