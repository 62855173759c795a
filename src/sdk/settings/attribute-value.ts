import { z } from "zod";
import { isJsonObject, type Json } from "../../base/json/json.ts";
import { mapJson, pathOf } from "../../base/json/walk.ts";
import type { Value } from "../../base/model/common.ts";
import { isInt64, parseInteger } from "../../base/text/numbers.ts";

/** A number with the text that it was typed as. The config's reader gives one to a schema that expects a `numeral`. */
export class Numeral {
  readonly #number: number;
  readonly #text: string;

  constructor(number: number, text = String(number)) {
    this.#number = number;
    this.#text = text;
  }

  /** `1` is an int, `1.0` is a double, and a long int keeps every digit. */
  get value(): bigint | number {
    const integer = parseInteger(this.#text) ?? (/^0[xo]/.test(this.#text) ? BigInt(this.#text) : undefined);
    return integer !== undefined && isInt64(integer) ? integer : this.#number;
  }
}

const toValue = (written: unknown, context: z.RefinementCtx): Value =>
  mapJson<Value>(written as Json, (value, node) => {
    if (node.value instanceof Numeral) return node.value.value;
    if (typeof value === "number") context.addIssue({ code: "invalid_type", expected: "numeral", path: pathOf(node) });
    return isJsonObject(value) ? new Map(Object.entries(value as Record<string, Value>)) : (value as Value);
  });

/** Any YAML as the value of an attribute. A bare key gives none. */
export const attributeValue = z
  .unknown()
  .transform((written, context) => toValue(written, context) ?? undefined)
  .optional();
