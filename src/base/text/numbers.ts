// Numbers written as text, read as strictly as Go reads them. `Number` and `BigInt` also take "", " 1" and "0x1F".

const INTEGER = /^[+-]?0*\d{1,20}$/;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const INFINITY = /^[+-]?inf(?:inity)?$/i;

export const isInt64 = (integer: bigint): boolean => BigInt.asIntN(64, integer) === integer;

/** Up to twenty decimal digits, which is enough for any 64-bit integer. The caller checks the range. */
export const parseInteger = (text: string): bigint | undefined => (INTEGER.test(text) ? BigInt(text) : undefined);

/** Undefined for a number that is too large for a double, too. */
export function parseDouble(text: string): number | undefined {
  if (INFINITY.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  if (text.toLowerCase() === "nan") return NaN;
  return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
