import { z } from "zod";
import type { Value } from "../../base/model/common.ts";
import { isInt64, parseInteger } from "../../base/text/numbers.ts";

/** A number with the text that it was typed as. The config's reader gives one to a schema that expects a `numeral`. */
export class Numeral {
  readonly value: bigint | number;

  /** `1` is an int, `1.0` is a double, and a long int keeps every digit. */
  constructor(number: number, text = String(number)) {
    const integer = parseInteger(text) ?? (/^0[xo]/.test(text) ? BigInt(text) : undefined);
    this.value = integer !== undefined && isInt64(integer) ? integer : number;
  }
}

function toValue(written: unknown, path: PropertyKey[], context: z.RefinementCtx): Value {
  if (written instanceof Numeral) return written.value;
  if (typeof written === "number") context.addIssue({ code: "invalid_type", expected: "numeral", path });
  if (typeof written !== "object" || written === null) return written as Value;
  if (Array.isArray(written)) return written.map((item, index) => toValue(item, [...path, index], context));
  return new Map(Object.entries(written).map(([key, item]) => [key, toValue(item, [...path, key], context)]));
}

/** Any YAML as the value of an attribute. A bare key gives none. */
export const attributeValue = z
  .unknown()
  .transform((written, context) => toValue(written, [], context) ?? undefined)
  .optional();
