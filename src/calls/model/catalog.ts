import type { Definitions, ToolDefinition } from "../dialects/definitions.ts";
import { namesWithin } from "../dialects/tool-span.ts";

/** A server's own list says more than what a framework passes on to the model, so it wins. */
type Origin = "offered" | "listed";

export type RememberedDefinitions = [origin: Origin, name: string, definition: ToolDefinition][];

interface Version {
  readonly sinceMs: number;
  readonly definition: ToolDefinition;
}

const NO_DEFINITIONS: Definitions = new Map();

/** The tool definitions seen in a trace. They may change during a run, so each is looked up at a time. */
export class Catalog {
  #offered: Map<string, Version[]> | undefined;
  #listed: Map<string, Version[]> | undefined;
  #latest: Definitions | undefined;
  /** Most traces show one list of tools, which then needs no index. */
  #only: { definitions: Definitions; sinceMs: number } | undefined;

  constructor(remembered: RememberedDefinitions) {
    for (const [origin, name, definition] of remembered) this.#from(origin).set(name, [{ sinceMs: 0, definition }]);
  }

  #from(origin: Origin): Map<string, Version[]> {
    return origin === "offered" ? (this.#offered ??= new Map()) : (this.#listed ??= new Map());
  }

  /** Must be called in time order. */
  add(origin: Origin, definitions: Definitions, sinceMs: number): void {
    if (definitions === this.#latest || definitions.size === 0) return;
    const isFirst = !this.#latest && !this.#offered && !this.#listed;
    this.#latest = definitions;
    if (this.#only) this.#index("offered", this.#only.definitions, this.#only.sinceMs);
    this.#only = isFirst && origin === "offered" ? { definitions, sinceMs } : undefined;
    if (!this.#only) this.#index(origin, definitions, sinceMs);
  }

  #index(origin: Origin, definitions: Definitions, sinceMs: number): void {
    const known = this.#from(origin);
    definitions.forEach((definition, name) => {
      const versions = known.get(name);
      if (!versions) known.set(name, [{ sinceMs, definition }]);
      else if (Object.keys(definition).length > 0) versions.push({ sinceMs, definition });
    });
  }

  at(name: string, timeMs: number): ToolDefinition | undefined {
    if (this.#only) return this.#only.definitions.get(name);
    const offered = versionAt(this.#offered?.get(name), timeMs);
    const listedName = this.#listed && namesWithin(name).find((within) => this.#listed?.has(within));
    const listed = listedName ? versionAt(this.#listed?.get(listedName), timeMs) : undefined;
    return offered && listed ? Object.assign({}, offered, listed) : (listed ?? offered);
  }

  /** The latest definition of every tool. */
  all(): Definitions {
    if (!this.#offered && !this.#listed) return this.#only?.definitions ?? NO_DEFINITIONS;
    const all = new Map<string, ToolDefinition>();
    for (const known of [this.#offered, this.#listed]) {
      known?.forEach((_versions, name) => all.set(name, this.at(name, Infinity) ?? {}));
    }
    return all;
  }

  toRemembered(): RememberedDefinitions {
    if (this.#only) return Array.from(this.#only.definitions, ([name, definition]) => ["offered", name, definition]);
    return (["listed", "offered"] as const).flatMap((origin) =>
      Array.from(
        (origin === "offered" ? this.#offered : this.#listed) ?? [],
        ([name, versions]): RememberedDefinitions[number] => {
          return [origin, name, versionAt(versions, Infinity) ?? {}];
        },
      ),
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
