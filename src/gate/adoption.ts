import { isIdentifier } from "../base/model/names.ts";
import { FRESHNESS_FIELDS } from "../calls/fields/vocabulary.ts";
import type { Call } from "../calls/model/call.ts";
import { findField } from "../judge/calibration/find-field.ts";
import { recordsOf } from "../judge/calibration/records.ts";
import { fieldsInArguments } from "../judge/calibration/scores.ts";
import type { Calibration } from "../sdk/attributes/calibration.ts";
import type { ToolContract, ToolContracts } from "../sdk/tools/contracts.ts";

const list = (names: readonly string[]): string => `[${names.filter(isIdentifier).join(", ")}]`;

const lineFor = (tool: string, keys: readonly string[]): string[] =>
  keys.length > 0 && /^[\w.-]{1,128}$/.test(tool) ? [`${tool}: { ${keys.join(", ")} }`] : [];

/** The lines for `tools` that would declare what an inferred block guessed. They hold names only. */
export function adoptionLines(call: Call, tools: ToolContracts, calibration: Calibration): string[] {
  const { conflictTool } = calibration;
  const entity = conflictTool === undefined ? [] : entityOf(call, calibration);
  // A conflict is declared only where both tools have an entity.
  const entityFor = (tool: string): string[] => (tools.for(tool).entity ? [] : entity);
  const own = lineFor(call.name, [...entityFor(call.name), ...scoreKeys(call, tools.for(call.name), calibration)]);
  return conflictTool === undefined ? own : [...own, ...lineFor(conflictTool, entityFor(conflictTool))];
}

function entityOf(call: Call, { conflictFields = [] }: Calibration): string[] {
  const { records } = recordsOf(call, { entities: [], fields: new Set() });
  const conflicting = records.find(({ facts }) =>
    [...facts.values()].some((fact) => fact && conflictFields.includes(fact.path)),
  );
  return conflicting ? [`entity: ${list(conflicting.identity.ids.map(({ field }) => field))}`] : [];
}

function scoreKeys(call: Call, contract: ToolContract, { completeness = 1, currency = 1 }: Calibration): string[] {
  const keys: string[] = [];
  if (completeness < 1 && !contract.fields) keys.push(`fields: ${list(fieldsInArguments(call))}`);
  if (currency < 1 && !contract.timestamp) {
    const field = [...FRESHNESS_FIELDS].find((name) => findField(call.result ?? null, name).some(Boolean));
    if (field) keys.push(`timestamp: ${field}`);
  }
  return keys;
}
