import type { Attributes, Value } from "../../src/base/model/common.ts";
import { fieldAt } from "../../src/calls/dialects/embedded.ts";
import { layoutOf, perLayout, type Layout } from "../../src/calls/dialects/layout.ts";
import { KEY_TYPES, NORMALIZED_KEY, RENAMED_VALUES } from "../../src/calls/genai/conventions.ts";

const asNumber = (value: Value): number =>
  typeof value === "object" || typeof value === "boolean" ? NaN : Number(value);

/** The value as the conventions type that key, or undefined where it cannot be one. */
function asStandard(key: string, value: Value): Value | undefined {
  switch (KEY_TYPES.get(key)) {
    case "int":
    case "count":
      if (typeof value === "bigint") return value;
      return Number.isSafeInteger(asNumber(value)) ? BigInt(Number(value)) : undefined;
    case "double":
      return Number.isFinite(asNumber(value)) ? Number(value) : undefined;
    case "strings":
      return typeof value === "string" ? [value] : value;
    case "string":
      if (typeof value === "object") return undefined;
      return RENAMED_VALUES.get(key)?.get(String(value).toLowerCase()) ?? String(value);
    default:
      return value;
  }
}

/** Adds standard keys to one item. It overwrites nothing, and lists what it added. */
export class Additions {
  readonly #attributes: Attributes;
  #layout: Layout | undefined;

  constructor(attributes: Attributes) {
    this.#attributes = attributes;
  }

  /** Of the attributes as they are now. */
  get layout(): Layout {
    return (this.#layout ??= layoutOf(this.#attributes));
  }

  add(key: string, value: Value | undefined): void {
    if (value === undefined || value === null || value === "" || this.#attributes.has(key)) return;
    const standard = asStandard(key, value);
    if (standard === undefined) return;
    this.#attributes.set(key, standard);
    this.#layout = undefined;
    const added = this.#attributes.get(NORMALIZED_KEY);
    this.#attributes.set(NORMALIZED_KEY, Array.isArray(added) ? [...added, key] : [key]);
  }

  copy(aliases: Aliases): void {
    for (const { key, from, field } of aliases(this.layout)) {
      const value = this.#attributes.get(from);
      if (value === undefined || this.#attributes.has(key)) continue;
      this.add(key, field === undefined ? value : fieldAt(this.#attributes, from, field));
    }
  }
}

export interface Alias {
  readonly key: string;
  readonly from: string;
  readonly field?: string;
}

type Aliases = (layout: Layout) => readonly Alias[];

/** The aliases that can apply to each layout. One may copy from a key that another adds. */
export const byLayout = (aliases: readonly Alias[]): Aliases =>
  perLayout(({ mayHave }) => {
    const kept: Alias[] = [];
    for (const alias of aliases)
      if (mayHave(alias.from) || kept.some(({ key }) => key === alias.from)) kept.push(alias);
    return kept;
  });

export function aliasesOf(table: Readonly<Record<string, string | readonly string[] | undefined>>): Alias[] {
  return Object.entries(table).flatMap(([key, sources = []]) =>
    [sources].flat().map((source) => {
      const [from = "", field] = source.split("#");
      return { key, from, field };
    }),
  );
}
