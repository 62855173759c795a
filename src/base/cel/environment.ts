import { Environment } from "@marcbachmann/cel-js";
import { LRUCache } from "lru-cache";
import type { RE2JS } from "re2js";
import { re2 } from "../text/re2.ts";

/** A CEL type by name (`string`, `map<string, dyn>`, `dyn`), an object's fields, or `[fields]` for a list of objects. */
export type CelType = string | CelFields | readonly [CelFields];
export interface CelFields {
  readonly [name: string]: CelType;
}

/** Stands in for `matches`, which backtracks and cannot be replaced. The same length keeps error positions right. */
export const LINEAR_MATCHES = "rematch";

const patterns = new LRUCache<string, RE2JS>({ max: 256, memoMethod: (pattern) => re2().compile(pattern) });

/** Throws when the pattern is not valid RE2. */
export const compilePattern = (pattern: string): RE2JS => patterns.memo(pattern);

const matches = (text: string, pattern: string): boolean => compilePattern(pattern).matcher(text).find();

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
};

function declareType(environment: Environment, name: string, type: CelType): string {
  if (typeof type === "string") return type;
  if (Array.isArray(type)) return `list<${declareType(environment, name, type[0] as CelFields)}>`;
  const fields = Object.entries(type).map(([field, of]) => [field, declareType(environment, `${name}.${field}`, of)]);
  environment.registerType(name, { fields: Object.fromEntries(fields) as Record<string, string> });
  return name;
}

/** Standard CEL in which ints and doubles mix. */
function baseEnvironment(): Environment {
  const environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerFunction(`string.${LINEAR_MATCHES}(string): bool`, matches)
    .registerFunction(`${LINEAR_MATCHES}(string, string): bool`, matches)
    .registerOperator(
      "double == int",
      (left: number, right: bigint) => Number.isInteger(left) && BigInt(left) === right,
    );
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint): number => apply(Number(left), Number(right));
    environment.registerOperator(`double ${operator} int: double`, mixed);
    environment.registerOperator(`int ${operator} double: double`, mixed);
  }
  return environment;
}

/** `checking` knows every field, to catch typos. `running` takes objects as they are, which the typed one cannot. */
type Environments = Record<"checking" | "running", Environment>;

const environments = new WeakMap<CelFields, Environments>();

export function environmentsFor(variables: CelFields): Environments {
  const known = environments.get(variables);
  if (known) return known;
  const [checking, running] = [baseEnvironment(), baseEnvironment()];
  for (const [name, type] of Object.entries(variables)) {
    checking.registerVariable(name, declareType(checking, `spanward.${name}`, type));
    running.registerVariable(name, typeof type === "string" ? type : "dyn");
  }
  environments.set(variables, { checking, running });
  return { checking, running };
}
