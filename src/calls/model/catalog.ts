import { parseJson, stringifyJson, type Json } from "../../base/json/json.ts";
import type { Definitions, ToolDefinition } from "../dialects/definitions.ts";
import { namesWithin } from "../dialects/tool-span.ts";

/** `listed` by a server's `tools/list`, or `offered` to the model. A server's list says more, so it wins. */
type DefinitionSource = "offered" | "listed";

type StoredDefinition = [source: DefinitionSource, name: string, definition: ToolDefinition];

const MAX_STORED_LENGTH = 128 * 1024;

interface Version {
  readonly sinceMs: number;
  readonly definition: ToolDefinition;
}

/** The tool definitions seen in a trace. They may change during a run, so each is looked up at a time. */
export class Catalog {
  readonly #versions = { listed: new Map<string, Version[]>(), offered: new Map<string, Version[]>() };
  #latest: Definitions | undefined;

  /** `stored` is what `toText` gave for an earlier part of the trace. */
  constructor(stored: string | undefined) {
    for (const [source, name, definition] of stored ? (parseJson(stored) as StoredDefinition[]) : [])
      this.#versions[source].set(name, [{ sinceMs: 0, definition }]);
  }

  /** Adds a list of definitions. Lists must be added in time order. */
  add(source: DefinitionSource, definitions: Definitions, sinceMs: number): void {
    // Each turn of a run offers the same list.
    if (definitions === this.#latest) return;
    this.#latest = definitions;
    for (const [name, definition] of definitions) {
      const versions = this.#versions[source].get(name);
      if (!versions) this.#versions[source].set(name, [{ sinceMs, definition }]);
      else if (Object.keys(definition).length > 0) versions.push({ sinceMs, definition });
    }
  }

  at(name: string, timeMs: number): ToolDefinition | undefined {
    const offered = versionAt(this.#versions.offered.get(name), timeMs);
    const listedName = namesWithin(name).find((within) => this.#versions.listed.has(within));
    const listed = listedName ? versionAt(this.#versions.listed.get(listedName), timeMs) : undefined;
    return offered && listed ? { ...offered, ...listed } : (listed ?? offered);
  }

  /** The latest definition of every tool. */
  all(): Definitions {
    const names = [...this.#versions.offered.keys(), ...this.#versions.listed.keys()];
    return new Map(names.map((name) => [name, this.at(name, Infinity) ?? {}]));
  }

  /** The latest definitions as JSON, as many as fit. */
  toText(): string {
    const texts = Object.entries(this.#versions).flatMap(([source, byName]) =>
      Array.from(byName, ([name, versions]) => stringifyJson([source, name, versions.at(-1)!.definition] as Json)),
    );
    let length = 0;
    return `[${texts.filter((text) => (length += text.length) <= MAX_STORED_LENGTH).join(",")}]`;
  }
}

/** The last version that was in force at the time, or else the first. */
function versionAt(versions: readonly Version[] | undefined, timeMs: number): ToolDefinition | undefined {
  if (!versions) return undefined;
  let low = 0;
  let high = versions.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if ((versions[middle]?.sinceMs ?? Infinity) <= timeMs) low = middle;
    else high = middle - 1;
  }
  return versions[low]?.definition;
}
