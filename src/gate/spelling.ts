// Some servers ignore letter case, and rules do not. A model must not get round a rule by writing `Amount`.
import { isJsonObject } from "../base/json/json.ts";
import type { GatedCall } from "./gated-call.ts";
import type { Objection } from "./objection.ts";

export const foldCase = (name: string): string => name.toUpperCase().toLowerCase();

const respell = (what: string, name: string): Objection => ({
  reason: "letter_case",
  advice: `The ${what} is spelled ${JSON.stringify(name)}. Call it again with only that spelling.`,
});

/** Objects only where the server's own spelling is one that a contract or a rule is about. */
export function checkSpelling({ gate, call, listedAs }: GatedCall): Objection | undefined {
  const { tools, rules } = gate.config;
  if (listedAs !== undefined && rules.refuse.length + Object.keys(tools.for(listedAs)).length > 0) {
    return respell("tool", listedAs);
  }
  const properties = call.definition?.inputSchema?.properties;
  if (!isJsonObject(properties) || !isJsonObject(call.arguments)) return undefined;
  const unlisted = Object.keys(call.arguments).filter((name) => !Object.hasOwn(properties, name));
  if (unlisted.length === 0) return undefined;
  const folded = new Set(unlisted.map(foldCase));
  const meant = Object.keys(properties).find(
    (name) => folded.has(foldCase(name)) && rules.refuse.some(({ source }) => source.includes(name)),
  );
  return meant === undefined ? undefined : respell("argument", meant);
}
