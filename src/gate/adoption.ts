import { isIdentifier } from "../base/model/names.ts";
import { FRESHNESS_FIELDS } from "../calls/fields/vocabulary.ts";
import type { Call } from "../calls/model/call.ts";
import { findField } from "../judge/calibration/find-field.ts";
import { recordsOf } from "../judge/calibration/records.ts";
import { fieldsInArguments } from "../judge/calibration/scores.ts";
import type { Calibration } from "../sdk/attributes/calibration.ts";
import type { ToolContract } from "../sdk/tools/contracts.ts";

const list = (names: Iterable<string>): string => `[${[...names].filter(isIdentifier).join(", ")}]`;

/** The line for `tools` that would declare what an inferred block guessed. It holds names only. */
export function adoptionLine(call: Call, contract: ToolContract, calibration: Calibration): string | undefined {
  const { contradiction, conflictFields = [], completeness = 1, currency = 1 } = calibration;
  const keys: string[] = [];
  if (contradiction && !contract.entity) {
    const { records } = recordsOf(call, { entity: undefined, declared: new Set() });
    const conflicting = records.find(({ facts }) =>
      [...facts.values()].some(({ path }) => conflictFields.includes(path)),
    );
    const isWritten = (field: string): boolean =>
      [call.result, call.arguments].some((json) => findField(json ?? null, field).some((value) => value !== undefined));
    // A bare `id` is known here by its kind, as `order_id`.
    const ids = new Set(conflicting?.ids.map(({ key }) => (isWritten(key) ? key : "id")));
    if (ids.size > 0) keys.push(`entity: ${list(ids)}`);
  }
  if (completeness < 1 && !contract.fields) keys.push(`fields: ${list(fieldsInArguments(call))}`);
  if (currency < 1 && !contract.timestamp) {
    const field = [...FRESHNESS_FIELDS].find((name) => findField(call.result ?? null, name).some(Boolean));
    if (field) keys.push(`timestamp: ${field}`);
  }
  if (keys.length === 0 || !/^[\w.-]{1,128}$/.test(call.name)) return undefined;
  return `${call.name}: { ${keys.join(", ")} }`;
}
