// Signs are made and copied here, so that all have the same fields: code that meets many shapes of object is slow.
import type { Cause } from "../dialects/cause.ts";
import type { Sign } from "./call.ts";

export const NO_SIGNS: readonly Sign[] = [];
const MAX_SIGNS = 24;

type NewSign = { -readonly [Field in keyof Sign]: Sign[Field] };

export const signOf = (cause: Cause, code?: string, spanId?: string): NewSign => ({
  cause,
  code,
  scope: undefined,
  inText: undefined,
  suspected: undefined,
  downstream: undefined,
  spanId,
});

export function wordedSign(cause: Cause, code?: string, spanId?: string): NewSign {
  const sign = signOf(cause, code, spanId);
  sign.inText = true;
  return sign;
}

export function seenOn(
  { cause, code, scope, inText, suspected, downstream }: Sign,
  spanId: string | undefined,
): NewSign {
  return { cause, code, scope, inText, suspected, downstream, spanId };
}

/** A copy with one field changed. */
export function altered<Field extends keyof Sign>(sign: Sign, field: Field, value: Sign[Field]): Sign {
  const copy = seenOn(sign, sign.spanId);
  copy[field] = value;
  return copy;
}

export const asSuspected = (sign: Sign): Sign => altered(sign, "suspected", true);
export const asDownstream = (sign: Sign): Sign => altered(sign, "downstream", true);

/** One sign of each kind, so that a span with many exceptions is no bigger than any other. */
export function distinctSigns(signs: readonly Sign[]): Sign[] {
  const distinct: Sign[] = [];
  for (const sign of signs) {
    const { cause, code, scope, inText } = sign;
    const index = distinct.findIndex(
      (other) => other.cause === cause && other.code === code && other.scope === scope && other.inText === inText,
    );
    if (index !== -1) distinct[index] = sign;
    else if (distinct.length < MAX_SIGNS) distinct.push(sign);
  }
  return distinct;
}
