import type { Attributes, Value } from "../../base/model/common.ts";
import { RepeatedText } from "./repeated-text.ts";
import { cellsInLists, isList } from "./rules/columns.ts";
import { isSensitive, type NameKind } from "./rules/names.ts";
import type { ScrubOptions, Scrubber } from "./scrubber.ts";
import {
  isLabel,
  LABEL_KEYS,
  ListReader,
  SECRET_DATA,
  kindOfMember,
  kindOfValue,
  type KeyInfo,
  type Recurrence,
} from "./structure.ts";

/** Scrubs attribute values in place, keys included, at any depth. */
export class AttributeScrubber {
  readonly #scrubber: Scrubber;
  readonly #options: ScrubOptions;
  readonly repeats: RepeatedText;

  constructor(scrubber: Scrubber, options: ScrubOptions) {
    this.#scrubber = scrubber;
    this.#options = options;
    this.repeats = new RepeatedText(scrubber, options);
  }

  /** `afterEach` is given each key of this map, scrubbed, once its value is done. */
  map(attributes: Attributes, parent?: NameKind, recurrence?: Recurrence, afterEach?: (key: string) => void): void {
    let renamed: Map<string, string> | undefined;
    /** The key of a list of lists, which may be rows whose headings are under another key. */
    let tableKey: string | undefined;
    for (const [name, value] of attributes) {
      const key = this.#scrubber.finder.keyOf(name);
      const isSecretData = key.role === "data" && value instanceof Map && attributes.get("kind") === "Secret";
      const safeName = key.isClean ? name : this.#scrubber.value(name, undefined, this.#options);
      const kind = isSecretData ? SECRET_DATA : this.#kindOf(key, attributes, parent);
      let scrubbed = this.value(value, kind, key.recurrence ?? recurrence);
      if (safeName !== name) {
        (renamed ??= new Map()).set(name, safeName);
        scrubbed = this.value(scrubbed, this.#kindOf(this.#scrubber.finder.keyOf(safeName), attributes, parent));
      }
      if (scrubbed !== value) attributes.set(name, scrubbed);
      if (isList(value) && value.some(isList)) tableKey = safeName;
      afterEach?.(safeName);
    }
    if (tableKey !== undefined) {
      this.#table([...attributes.values()].filter(isList), []);
      afterEach?.(tableKey);
    }
    if (renamed) rename(attributes, renamed);
  }

  value(value: Value, kind?: NameKind, recurrence?: Recurrence): Value {
    if (typeof value === "string") return this.text(value, kind, recurrence);
    if (typeof value === "bigint") return this.#scrubber.integer(value, kind, this.#options);
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Map) this.map(value, kind, recurrence ?? "message");
    else if (isList(value)) this.#list(value, kind, recurrence);
    else return this.#bytes(value, kind);
    return value;
  }

  text(text: string, kind?: NameKind, recurrence?: Recurrence): string {
    return this.#scrubber.finder.isClean(text, kind) ? text : this.repeats.search(text, kind, recurrence);
  }

  #list(items: Value[], kind: NameKind | undefined, recurrence: Recurrence): void {
    const list = items.length > 1 ? new ListReader() : undefined;
    for (let index = 0; index < items.length; index++) {
      const item = items[index]!;
      items[index] =
        list && typeof item === "string"
          ? this.#scrubber.value(item, kind, this.#options, list)
          : this.value(item, kind, recurrence);
    }
    if (items.some(isList)) this.#table([], items.filter(isList));
  }

  #table(members: Value[][], items: Value[][]): void {
    for (const { row, column, text, kind } of cellsInLists(members, items, this.#scrubber.finder.kindOfItem)) {
      row[column] = this.text(text, kind);
    }
  }

  /** Latin-1 maps each byte to one character and back, so the bytes around a secret stay as they were. */
  #bytes(bytes: Uint8Array, kind: NameKind | undefined): Uint8Array {
    const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("latin1");
    const scrubbed = this.#scrubber.value(text, kind, this.#options);
    return scrubbed === text ? bytes : Buffer.from(scrubbed, "latin1");
  }

  #kindOf(key: KeyInfo, siblings: Attributes, parent: NameKind | undefined): NameKind | undefined {
    const { name, role } = key;
    if (role !== "value" && role !== "flattened value") return kindOfMember(key, parent);
    const prefix = role === "value" ? "" : name.slice(0, -"value".length);
    const kinds = LABEL_KEYS.flatMap((labelKey) => {
      const label = siblings.get(prefix + labelKey);
      const kind = typeof label === "string" ? this.#scrubber.finder.kindOf(label) : undefined;
      return isLabel(labelKey, kind) ? [kind] : [];
    });
    const kind = kinds.find(isSensitive) ?? kinds[0];
    return kind ? kindOfValue(name, kind) : kindOfMember(key, parent);
  }
}

/** Keeps the order. Two spellings of one secret give one marker, so the later key is numbered rather than lost. */
function rename(attributes: Attributes, renamed: ReadonlyMap<string, string>): void {
  const entries = [...attributes];
  const taken = new Set(attributes.keys());
  let copies = 1;
  attributes.clear();
  for (const [key, value] of entries) {
    const wanted = renamed.get(key);
    let name = wanted ?? key;
    while (wanted !== undefined && taken.has(name)) name = `${wanted} (${++copies})`;
    taken.add(name);
    attributes.set(name, value);
  }
}
