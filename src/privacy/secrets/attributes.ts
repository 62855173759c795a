import type { Attributes, Value } from "../../base/model/common.ts";
import { ANY_SECRET, isTelling, type Sense } from "./names.ts";
import { Repeats } from "./repeats.ts";
import type { Pass, Scrubber } from "./scrubber.ts";
import { isLabel, LABEL_KEYS, ListReader, senseOfMember, senseOfValue, type Key } from "./structure.ts";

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
  map(attributes: Attributes, parent?: Sense, afterEach?: (key: string) => void): void {
    let renamed: Map<string, string> | undefined;
    for (const [name, value] of attributes) {
      const key = this.#scrubber.keyOf(name);
      if (key.role === "data" && value instanceof Map && attributes.get("kind") === "Secret") {
        for (const [entry, data] of value) value.set(entry, this.value(data, ANY_SECRET));
      }
      const safeName = key.isClean ? name : this.#scrubber.value(name, undefined, this.#pass);
      const sense = this.#senseOf(key, attributes, parent);
      let scrubbed =
        typeof value === "string" && !isTelling(sense) ? this.#unnamed(value, key, sense) : this.value(value, sense);
      if (safeName !== name) {
        (renamed ??= new Map()).set(name, safeName);
        scrubbed = this.value(scrubbed, this.#senseOf(this.#scrubber.keyOf(safeName), attributes, parent));
      }
      if (scrubbed !== value) attributes.set(name, scrubbed);
      afterEach?.(safeName);
    }
    if (renamed) rename(attributes, renamed);
  }

  value(value: Value, sense?: Sense): Value {
    if (typeof value === "string") return this.#scrubber.value(value, sense, this.#pass);
    if (typeof value === "bigint") return this.#scrubber.integer(value, sense, this.#pass);
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Map) this.map(value, sense);
    else if (Array.isArray(value)) this.#list(value, sense);
    else return this.#bytes(value, sense);
    return value;
  }

  /** For text whose key says nothing against it. */
  #unnamed(text: string, key: Key, sense: Sense | undefined): string {
    if (this.#scrubber.isQuiet(text)) return text;
    return key.role === "definitions" && !sense ? this.repeats.definitions(text) : this.repeats.search(text, sense);
  }

  #list(items: Value[], sense: Sense | undefined): void {
    const list = items.length > 1 ? new ListReader() : undefined;
    for (let index = 0; index < items.length; index++) {
      const item = items[index]!;
      items[index] =
        typeof item === "string" ? this.#scrubber.value(item, sense, this.#pass, list) : this.value(item, sense);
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
      const sense = typeof label === "string" ? this.#scrubber.keyOf(label).sense : undefined;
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
