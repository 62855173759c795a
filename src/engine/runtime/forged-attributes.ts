import { attributeMapsOf, type Batch } from "../../base/model/batch.ts";
import type { Attributes } from "../../base/model/common.ts";
import type { AttributeSpec } from "../../sdk/attributes/attribute-spec.ts";
import { removeVerdicts } from "../../sdk/attributes/judged-calls.ts";

const VERDICT_KEYS = ["spanward.call.state", "spanward.calibration.tier"];

/**
 * `redact` keeps the names that our own stages write, so a sender must not be able to set those attributes. This removes
 * them on arrival, along with the sender's own verdicts if this collector judges calls.
 */
export function forgeryRemover(written: readonly AttributeSpec[]): (batch: Batch) => void {
  const names = written.filter(({ shape }) => shape === "name");
  const keys = new Set(names.map(({ key }) => key).filter((key) => key.startsWith("spanward.")));
  const onEvents = names.filter(({ event }) => event !== undefined);
  const judgesCalls = written.some(({ key }) => VERDICT_KEYS.includes(key));
  const clear = (attributes: Attributes): void => {
    for (const key of attributes.keys()) if (keys.has(key)) attributes.delete(key);
  };
  return ({ items }) => {
    if (names.length === 0) return;
    let previous: (typeof items)[number] | undefined;
    for (const item of items) {
      if (item.resource !== previous?.resource) clear(item.resource.attributes);
      if (item.scope !== previous?.scope) clear(item.scope.attributes);
      previous = item;
      if (judgesCalls && "events" in item) removeVerdicts(item);
      attributeMapsOf(item).forEach(clear);
      for (const { name, attributes } of "events" in item ? item.events : []) {
        if (name.startsWith("spanward."))
          for (const { key, event } of onEvents) if (event === name) attributes.delete(key);
      }
    }
  };
}
