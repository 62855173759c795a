import type { Basis } from "../../sdk/attributes/calibration.ts";
import type { Hints } from "../../sdk/attributes/calls.ts";
import { entitiesOf, type ToolContract } from "../../sdk/tools/contracts.ts";
import type { ToolDefinition } from "../dialects/definitions.ts";
import { fieldKey, idKindOf } from "../fields/field-names.ts";
import { learnedWrites, type LearnedTool } from "./learned-tool.ts";
import { writesByName } from "./verbs.ts";

/** An answer, and what it rests on. Only a `declared` one may block a result or rule out a side effect. */
export interface Known<Value> {
  readonly value: Value;
  readonly basis: Basis;
}

/** What one call shows of its tool. A `Call` fits this type. */
export interface ToolUse {
  readonly name: string;
  readonly hints: Hints;
  readonly definition: ToolDefinition | undefined;
}

/** What is known of one tool of one server. */
export interface ToolProfile {
  /** Whether a call changes anything. Undefined where nothing says, not even the name. */
  readonly writes: Known<boolean> | undefined;
  /** Whether a field of the arguments or the result names a record, by the contract's `entity` or by its name. */
  readonly isId: (field: string) => boolean;
}

const MAX_NAME_LENGTH = 200;

/** The key of a tool's profile. Two servers' tools of the same name have different keys. */
export const toolKey = (server: string | undefined, name: string): string =>
  `${(server ?? "").slice(0, MAX_NAME_LENGTH).replaceAll("\n", " ")}\n${name.slice(0, MAX_NAME_LENGTH)}`;

export function parseToolKey(key: string): [server: string, name: string] {
  const end = key.indexOf("\n");
  return [key.slice(0, end), key.slice(end + 1)];
}

const known = <Value>(value: Value | undefined, basis: Basis): Known<Value> | undefined =>
  value === undefined ? undefined : { value, basis };

export function profileOf(tool: ToolUse, contract: ToolContract, learned?: LearnedTool): ToolProfile {
  return {
    writes: known(declaredWrites(tool, contract), "declared") ?? guessedWrites(tool.name, learned),
    isId: (field) =>
      idKindOf(field) === "record" ||
      entitiesOf(contract).some((ids) => ids.some((id) => fieldKey(id) === fieldKey(field))),
  };
}

/**
 * Whether the tool writes, by its traffic or its name. Traffic never overrules a name that suggests a write, since a
 * write may change something that nobody reads again.
 */
export function guessedWrites(name: string, learned: LearnedTool | undefined): Known<boolean> | undefined {
  const [byName, byTraffic] = [writesByName(name), learned && learnedWrites(learned)];
  return known(byName && !byTraffic ? undefined : byTraffic, "learned") ?? known(byName, "inferred");
}

/** Whether the tool writes, by its contract, the call's hints or the server's annotations, in that order. */
export function declaredWrites({ hints, definition }: ToolUse, contract: ToolContract): boolean | undefined {
  if (contract.read_only !== undefined) return !contract.read_only;
  if (contract.writes !== undefined || contract.irreversible || contract.outbound) return true;
  const { sideEffect, idempotencyKey } = hints;
  if (sideEffect === "committed" || sideEffect === "partial" || idempotencyKey !== undefined) return true;
  const { readOnlyHint, destructiveHint } = definition?.annotations ?? {};
  if (typeof readOnlyHint === "boolean") return !readOnlyHint;
  return destructiveHint === true ? true : undefined;
}
