import { walkJson } from "../../src/base/json/walk.ts";
import type { Call } from "../../src/calls/model/call.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";

/** Whether the call may have changed or removed something that an earlier call wrote. */
export const mayOverwrite = ({ writeKind, sideEffect }: LayerVerdict): boolean =>
  sideEffect !== "none" && (writeKind === "update" || writeKind === "delete");

/** The strings and numbers in a call's arguments, among which is whatever it acts on. */
export function valuesNamedBy(call: Call): string[] {
  const values: string[] = [];
  walkJson(call.arguments, ({ value }) => {
    if (typeof value !== "object" && typeof value !== "boolean") values.push(String(value));
  });
  return values;
}
