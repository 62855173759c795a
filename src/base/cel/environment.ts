import { Environment } from "@marcbachmann/cel-js";
import { SPEC_FUNCTIONS } from "./spec/rewrite.ts";
import { Duration, TIME_OPERATORS, Timestamp } from "./spec/time.ts";

/** A CEL type by name (`string`, `map<string, dyn>`, `dyn`), an object's fields, or `[fields]` for a list of objects. */
export type CelType = string | CelFields | readonly [CelFields];
export interface CelFields {
  readonly [name: string]: CelType;
}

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
  const environment = new Environment({
    homogeneousAggregateLiterals: false,
    enableOptionalTypes: true,
  }).registerOperator(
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

const [TIMESTAMP, DURATION] = ["google.protobuf.Timestamp", "google.protobuf.Duration"];

/** Standard functions that the library lacks. */
const UNDECLARED = [
  "matches(string, string): bool",
  "int(uint): int",
  `int(${TIMESTAMP}): int`,
  `string(${TIMESTAMP}): string`,
  `string(${DURATION}): string`,
  `timestamp(${TIMESTAMP}): ${TIMESTAMP}`,
  `duration(${DURATION}): ${DURATION}`,
];

function checkingEnvironment(variables: CelFields): Environment {
  const environment = baseEnvironment();
  for (const signature of UNDECLARED) environment.registerFunction(signature, () => undefined);
  for (const [name, type] of Object.entries(variables)) {
    environment.registerVariable(name, declareType(environment, `spanward.${name}`, type));
  }
  return environment;
}

function specEnvironment(): Environment {
  // Rewriting adds brackets and calls to a rule that was within the usual depth.
  const environment = baseEnvironment().clone({ limits: { maxDepth: 1000 } });
  environment.registerType("Timestamp", Timestamp).registerType("Duration", Duration);
  for (const [signature, run] of Object.entries(SPEC_FUNCTIONS)) environment.registerFunction(signature, run);
  for (const [signature, run] of Object.entries(TIME_OPERATORS)) environment.registerOperator(signature, run);
  return environment;
}

let spec: Environment | undefined;

function runningEnvironment(variables: CelFields): Environment {
  const environment = (spec ??= specEnvironment()).clone();
  for (const [name, type] of Object.entries(variables)) {
    environment.registerVariable(name, typeof type === "string" ? type : "dyn");
  }
  return environment;
}

/** `checking` reads a rule as written, and knows every field, to catch typos. `running` takes it rewritten, on plain objects. */
type Environments = Record<"checking" | "running", Environment>;

const environments = new WeakMap<CelFields, Environments>();

export function environmentsFor(variables: CelFields): Environments {
  if (!environments.has(variables)) {
    environments.set(variables, { checking: checkingEnvironment(variables), running: runningEnvironment(variables) });
  }
  return environments.get(variables)!;
}
