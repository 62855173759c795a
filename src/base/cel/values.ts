import { jsonToValue, type Json } from "../json/json.ts";
import type { Value } from "../model/common.ts";

/**
 * JSON as a CEL value. Whole numbers become ints, so that they can index a list, and objects become maps, so that a
 * key such as `constructor` is data. `Attributes` and their values are CEL values as they are.
 */
export const jsonToCel = (json: Json | undefined): Value => jsonToValue(json ?? null);
