import { stringifyJson, valueToJson } from "../../base/json/json.ts";
import type { Attributes, Value } from "../../base/model/common.ts";
import { CONTENT_ATTRIBUTES, type ContentKind } from "../../sdk/attributes/redaction.ts";
import type { ContentDigests } from "./content-digests.ts";

const textOf = (value: Value): string => (typeof value === "string" ? value : stringifyJson(valueToJson(value), true));

/** Gathers the content of one span, event or log record, to leave a hash and a size of each kind in its place. */
export class ContentRecord {
  readonly #kinds: { readonly kind: ContentKind; values: Value[]; isStandard: boolean }[] = [];

  add(kind: ContentKind, value: Value, isStandard: boolean): void {
    if (value === null || value === "") return;
    const found = this.#kinds.find((other) => other.kind === kind);
    if (!found) {
      this.#kinds.push({ kind, values: [value], isStandard });
    } else if (!found.isStandard) {
      if (isStandard) found.values.length = 0;
      found.values.push(value);
      found.isStandard = isStandard;
    }
  }

  writeTo(attributes: Attributes, digests: ContentDigests): void {
    for (const { kind, values } of this.#kinds) {
      // An earlier pass saw the content itself, and this one only what was left of it.
      if (attributes.has(CONTENT_ATTRIBUTES[kind].hash)) continue;
      digests.write(attributes, kind, values.length === 1 ? textOf(values[0]!) : values.map(textOf).join("\n"));
    }
  }
}
