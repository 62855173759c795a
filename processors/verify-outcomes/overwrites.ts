import type { Json } from "../../src/base/json/json.ts";
import type { Call } from "../../src/calls/model/call.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";

/** Whether the call may have changed or removed something that an earlier call wrote. */
export const mayOverwrite = ({ writeKind, sideEffect }: LayerVerdict): boolean =>
  sideEffect !== "none" && (writeKind === "update" || writeKind === "delete");

/** The strings and numbers in a call's arguments, among which is whatever it acts on. */
export function valuesNamedBy(call: Call): string[] {
  const values: string[] = [];
  const visit = (value: Json | undefined): void => {
    if (typeof value === "object" && value !== null) Object.values(value).forEach(visit);
    else if (value != null && typeof value !== "boolean") values.push(String(value));
  };
  visit(call.arguments);
  return values;
}
