import type { Definitions, ToolDefinition } from "../dialects/definitions.ts";
import { namesWithin } from "../dialects/tool-span.ts";

/** A server's own list says more than what a framework passes on to the model, so it wins. */
type Origin = "offered" | "listed";

export type RememberedDefinitions = [origin: Origin, name: string, definition: ToolDefinition][];

interface Version {
  readonly sinceMs: number;
  readonly definition: ToolDefinition;
}

/** The tool definitions seen in a trace. They may change during a run, so each is looked up at a time. */
export class Catalog {
  readonly #versions = { listed: new Map<string, Version[]>(), offered: new Map<string, Version[]>() };
  #latest: Definitions | undefined;

  constructor(remembered: RememberedDefinitions) {
    for (const [origin, name, definition] of remembered) this.#versions[origin].set(name, [{ sinceMs: 0, definition }]);
  }

  /** Must be called in time order. */
  add(origin: Origin, definitions: Definitions, sinceMs: number): void {
    // Each turn of a run offers the same list.
    if (definitions === this.#latest) return;
    this.#latest = definitions;
    for (const [name, definition] of definitions) {
      const versions = this.#versions[origin].get(name);
      if (!versions) this.#versions[origin].set(name, [{ sinceMs, definition }]);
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

  toRemembered(): RememberedDefinitions {
    return (["listed", "offered"] as const).flatMap((origin) =>
      Array.from(this.#versions[origin], ([name, versions]): RememberedDefinitions[number] => [
        origin,
        name,
        versionAt(versions, Infinity) ?? {},
      ]),
    );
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
