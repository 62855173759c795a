import { z } from "zod";
import { globMatcher } from "../../base/text/glob.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { ERROR_REASONS, WRITE_KINDS } from "../attributes/layers.ts";
import { duration } from "../settings/values.ts";
import { failedWhen } from "./conditions.ts";
import { jsonSchema } from "./json-schema.ts";
import { verifySettings } from "./verify-settings.ts";

const names = z.array(z.string().min(1));

/** What the user knows about one tool. No key has a default, so that entries which match the same tool can merge. */
export const toolContract = z
  .strictObject({
    server: z.string().describe("The server that offers the tool, where the spans do not say."),
    read_only: z.boolean().describe("The tool changes nothing."),
    idempotent: z.boolean().describe("Repeating a call has no further effect."),
    irreversible: z.boolean().describe("The effect cannot be undone."),
    outbound: z.boolean().describe("The arguments leave your systems."),
    untrusted: z
      .boolean()
      .describe("Outsiders can write what it returns. Unset, its free text is treated as if they can."),
    destination: names.describe("The arguments that say where its effect goes. Unset, they are inferred."),
    confirm: z.boolean().describe("The gate asks a person before each call. By default, it does for `irreversible`."),
    scopes: names.describe("The OAuth scopes without which the gate refuses a call."),
    idempotency_key: z
      .string()
      .min(1)
      .describe("The argument by which the server knows a repeat. The gate requires it."),
    writes: z.enum(WRITE_KINDS).describe("The kind of change the tool makes."),
    entity: z
      .union([names, z.array(names.min(1))])
      .describe("The fields that say which record a result is about, or a list of them for each kind of record."),
    may_change: names.describe("Fields that move by themselves, and never conflict."),
    fields: names.describe("The fields that the next step needs."),
    timestamp: z.string().min(1).describe("The field that says how old the data is."),
    horizon: duration.describe("The age at which the data is worthless."),
    failed_when: failedWhen.describe("CEL on `result`. True fails the call and false passes it, whatever its shape."),
    expected_errors: z
      .array(z.enum(ERROR_REASONS))
      .describe("The reasons that are an ordinary answer of this tool. They do not mark the run."),
    input_schema: jsonSchema.describe("JSON Schema of the arguments."),
    output_schema: jsonSchema.describe("JSON Schema of the result."),
    verify: verifySettings.describe("How `verify_outcomes` checks that a call did what its result says."),
    keep: z
      .strictObject({
        arguments: names.optional().describe("JSON paths in the arguments that tier `structured` keeps."),
        result: names.optional().describe("JSON paths in the result that tier `structured` keeps."),
      })
      .describe("What tier `structured` keeps of this tool's payloads."),
  })
  .partial();

export type ToolContract = z.output<typeof toolContract>;

/** The id fields of each kind of record that the contract names. The first is the tool's main kind. */
export function entitiesOf({ entity = [] }: ToolContract): string[][] {
  if (entity.length === 0) return [];
  return Array.isArray(entity[0]) ? (entity as string[][]) : [entity as string[]];
}

export const toolsSection = z.record(z.string(), toolContract);

/** The `tools` section. Globs apply in the order written, and an entry with the exact name wins over all of them. */
export class ToolContracts {
  readonly entries: ReadonlyMap<string, ToolContract>;
  readonly #globs: [matches: (name: string) => boolean, contract: ToolContract][];

  constructor(section: Record<string, ToolContract> = {}) {
    this.entries = new Map(Object.entries(section));
    this.#globs = [...this.entries]
      .filter(([pattern]) => pattern.includes("*"))
      .map(([pattern, contract]) => [globMatcher(pattern), contract]);
  }

  /** The contract of the tool with this name. It is empty for a tool that the user did not describe. */
  readonly for = memoizeByName((name): ToolContract => {
    const globs = this.#globs.filter(([matches]) => matches(name)).map(([, contract]) => contract);
    return Object.assign({}, ...globs, this.entries.get(name));
  });
}
