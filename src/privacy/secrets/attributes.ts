import type { Attributes, Value } from "../../base/model/common.ts";
import { cellsInLists } from "./columns.ts";
import { isTelling, type Sense } from "./names.ts";
import { Repeats } from "./repeats.ts";
import type { Pass, Scrubber } from "./scrubber.ts";
import {
  isLabel,
  LABEL_KEYS,
  ListReader,
  SECRET_DATA,
  senseOfMember,
  senseOfValue,
  type Key,
  type Recurrence,
} from "./structure.ts";

const isList = (value: Value): value is Value[] => Array.isArray(value);

/** Scrubs attribute values in place, keys included, at any depth. */
export class AttributeScrubber {
  readonly #scrubber: Scrubber;
  readonly #pass: Pass;
  readonly repeats: Repeats;

  constructor(scrubber: Scrubber, pass: Pass) {
    this.#scrubber = scrubber;
    this.#pass = pass;
    this.repeats = new Repeats(scrubber, pass);
  }

  /** `afterEach` is given each key of this map, scrubbed, once its value is done. */
  map(attributes: Attributes, parent?: Sense, recurrence?: Recurrence, afterEach?: (key: string) => void): void {
    let renamed: Map<string, string> | undefined;
    let tableKey: string | undefined;
    for (const [name, value] of attributes) {
      const key = this.#scrubber.finder.keyOf(name);
      const isSecretData = key.role === "data" && value instanceof Map && attributes.get("kind") === "Secret";
      const safeName = key.isClean ? name : this.#scrubber.value(name, undefined, this.#pass);
      const sense = isSecretData ? SECRET_DATA : this.#senseOf(key, attributes, parent);
      let scrubbed = this.value(value, sense, key.recurrence ?? recurrence);
      if (safeName !== name) {
        (renamed ??= new Map()).set(name, safeName);
        scrubbed = this.value(scrubbed, this.#senseOf(this.#scrubber.finder.keyOf(safeName), attributes, parent));
      }
      if (scrubbed !== value) attributes.set(name, scrubbed);
      if (Array.isArray(value) && value.some(isList)) tableKey = safeName;
      afterEach?.(safeName);
    }
    if (tableKey !== undefined) {
      this.#table([...attributes.values()].filter(isList), []);
      afterEach?.(tableKey);
    }
    if (renamed) rename(attributes, renamed);
  }

  value(value: Value, sense?: Sense, recurrence?: Recurrence): Value {
    if (typeof value === "string") return this.text(value, sense, recurrence);
    if (typeof value === "bigint") return this.#scrubber.integer(value, sense, this.#pass);
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Map) this.map(value, sense, recurrence ?? "message");
    else if (Array.isArray(value)) this.#list(value, sense, recurrence);
    else return this.#bytes(value, sense);
    return value;
  }

  text(text: string, sense?: Sense, recurrence?: Recurrence): string {
    return this.#scrubber.finder.isClean(text, sense) ? text : this.repeats.search(text, sense, recurrence);
  }

  #list(items: Value[], sense: Sense | undefined, recurrence: Recurrence): void {
    const list = items.length > 1 ? new ListReader() : undefined;
    for (let index = 0; index < items.length; index++) {
      const item = items[index]!;
      items[index] =
        list && typeof item === "string"
          ? this.#scrubber.value(item, sense, this.#pass, list)
          : this.value(item, sense, recurrence);
    }
    if (items.some(isList)) this.#table([], items.filter(isList));
  }

  #table(members: Value[][], items: Value[][]): void {
    for (const { row, column, text, sense } of cellsInLists(members, items, this.#scrubber.finder.senseOfItem)) {
      row[column] = this.text(text, sense);
    }
  }

  /** Latin-1 maps each byte to one character and back, so the bytes around a secret stay as they were. */
  #bytes(bytes: Uint8Array, sense: Sense | undefined): Uint8Array {
    const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("latin1");
    const scrubbed = this.#scrubber.value(text, sense, this.#pass);
    return scrubbed === text ? bytes : Buffer.from(scrubbed, "latin1");
  }

  #senseOf(key: Key, siblings: Attributes, parent: Sense | undefined): Sense | undefined {
    const { name, role } = key;
    if (role !== "value" && role !== "flattened value") return senseOfMember(key, parent);
    const prefix = role === "value" ? "" : name.slice(0, -"value".length);
    const senses = LABEL_KEYS.flatMap((labelKey) => {
      const label = siblings.get(prefix + labelKey);
      const sense = typeof label === "string" ? this.#scrubber.finder.keyOf(label).sense : undefined;
      return isLabel(labelKey, sense) ? [sense] : [];
    });
    const sense = senses.find(isTelling) ?? senses[0];
    return sense ? senseOfValue(name, sense) : senseOfMember(key, parent);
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
