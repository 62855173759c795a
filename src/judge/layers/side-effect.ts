import { isJsonObject, type Json } from "../../base/json/json.ts";
import type { Call } from "../../calls/model/call.ts";
import { idsIn } from "../../calls/model/identifiers.ts";
import { declaredWrites, profileOf } from "../../calls/profile/profile.ts";
import { verbOf } from "../../calls/profile/verbs.ts";
import type { LayerVerdict } from "../../sdk/attributes/layers.ts";
import { entitiesOf, type ToolContract } from "../../sdk/tools/contracts.ts";

export type SideEffectVerdict = Pick<LayerVerdict, "sideEffect" | "writeKind" | "changeBasis">;

export type Intent = "look" | "write";

const PROGRAM_ARGUMENT = /^(?:commands?|cmd|code|script|sql|query|statement|tool(?:_?name)?)$/i;

/**
 * What a call was meant to do, as declared or guessed. A tool that runs any command or query counts as a `look`: an
 * agent mostly probes with it, and one such failure does not show that a change was lost.
 */
export function intentOf(call: Call, contract: ToolContract): Intent | undefined {
  if (contract.irreversible || contract.outbound || (contract.writes && contract.writes !== "execute")) return "write";
  const runsProgram =
    contract.writes === "execute" ||
    /^(?:run|exec|execute|eval|evaluate|call|invoke)$/.test(verbOf(call.name) ?? "") ||
    (isJsonObject(call.arguments) && Object.keys(call.arguments).some((key) => PROGRAM_ARGUMENT.test(key)));
  const writes = profileOf(call, contract).writes?.value;
  return runsProgram || writes === false ? "look" : writes && "write";
}

/** `progress` is how far the tool got: it never started, it finished, or it stopped at some point between. */
export function sideEffectOf(
  call: Call,
  contract: ToolContract,
  progress: "none" | "some" | "all" | "unknown",
): SideEffectVerdict {
  const writes = declaredWrites(call, contract);
  // A contract's `read_only` outweighs a write that was seen, such as to an audit log. A server's annotation does not.
  const seen = contract.read_only ? [] : call.writes;
  const landed = seen.find(({ certain }) => certain) ?? (writes ? seen[0] : undefined);
  const writeKind = contract.writes ?? landed?.kind ?? (contract.outbound ? "send" : undefined);

  const hinted = call.hints.sideEffect;
  if (hinted === "none") return { sideEffect: hinted, changeBasis: "hint" };
  if (hinted !== undefined) return { sideEffect: hinted, writeKind, changeBasis: "hint" };
  if (landed) return { sideEffect: progress === "all" ? "committed" : "partial", writeKind, changeBasis: "spans" };
  if (writes === false) return { sideEffect: "none", changeBasis: "declared" };
  if (progress === "none" && seen.length === 0) return { sideEffect: "none", changeBasis: "spans" };
  if (writes && progress === "all") return { sideEffect: "committed", writeKind, changeBasis: "declared" };
  return { sideEffect: "unknown", writeKind };
}

function fieldsOf(value: Json | undefined, names: readonly string[]): string[] | undefined {
  if (!isJsonObject(value)) return undefined;
  const fields = names.map((name) => (Object.hasOwn(value, name) ? value[name] : null));
  return fields.every((field) => typeof field !== "object") ? fields.map(String) : undefined;
}

/** The id of the record that a call wrote: by the contract's `entity`, or else the first id that it names. */
export function writtenEntity(call: Call, contract: ToolContract, verdict: LayerVerdict): string | undefined {
  if (verdict.sideEffect === "none" || (verdict.sideEffect === "unknown" && !verdict.writeKind)) return undefined;
  const result = call.ending === "returned" ? call.result : undefined;
  // A new record's id is in the result. An existing one's is in the arguments.
  const [first, second] = verdict.writeKind === "create" ? [result, call.arguments] : [call.arguments, result];
  const [entity] = entitiesOf(contract);
  if (entity) return (fieldsOf(first, entity) ?? fieldsOf(second, entity))?.join(" ");
  return idsIn(first)[0] ?? idsIn(second)[0];
}
