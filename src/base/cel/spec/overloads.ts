import type { RegisteredFunctionHandler } from "@marcbachmann/cel-js";

/** Functions or operators, by the signature that the library registers them with. */
export type Overloads = Record<string, RegisteredFunctionHandler>;

/** Fails the rule. Only the code is reported, so that no data reaches a log. */
export function fail(code: string): never {
  throw Object.assign(new Error(code), { code });
}

export const same = <T>(value: T): T => value;
