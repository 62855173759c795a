import { LRUCache } from "lru-cache";
import { isIdentifier } from "../../base/model/names.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { newLearnedTool, type LearnedTool } from "./learned-tool.ts";
import { parseToolKey } from "./profile.ts";

const MAX_TOOLS = 10_000;
/** Fields, layouts' names and agreements of all the profiles in memory: about 25 MB at most. */
const MAX_ENTRIES = 60_000;

/** Where profiles outlive the process. Neither method throws. */
interface ProfileStorage {
  load(key: string): LearnedTool | undefined;
  save(tools: ReadonlyMap<string, LearnedTool>): void;
}

const entriesIn = ({ shape, agreements, moves }: LearnedTool): number =>
  4 +
  shape.fields.length +
  shape.layouts.reduce((sum, { names }) => sum + Math.ceil(names.length / 4), 0) +
  shape.gaps.reduce((sum, { missing }) => sum + Math.ceil(missing.length / 4), 0) +
  2 * (shape.options.length + agreements.length) +
  moves.length;

/** The learned part of every tool's profile. Past its limits, the tools that were used longest ago leave memory. */
export class LearnedTools {
  /** Whether a key of a payload may be kept in a profile. */
  readonly isName: (key: string) => boolean;
  /** A path that is fit to keep: any step that is no name is hashed. */
  readonly safePath: (path: string) => string;
  readonly hash: (text: string) => string;
  /** `hash`, cached. Only for names and tool definitions, never for content. */
  readonly hashName: (name: string) => string;
  /** Without it, nothing outlives the process. */
  storage: ProfileStorage | undefined;
  readonly #evicted = new Map<string, LearnedTool>();
  readonly #tools = new LRUCache<string, LearnedTool>({
    max: MAX_TOOLS,
    maxSize: MAX_ENTRIES,
    dispose: (tool, key, reason) => reason === "evict" && this.storage && this.#evicted.set(key, tool),
  });

  constructor(isFieldName: (key: string) => boolean, hash: (text: string) => string) {
    this.isName = memoizeByName((key) => isIdentifier(key) && !/[.[]/.test(key) && isFieldName(key));
    this.hash = hash;
    this.hashName = memoizeByName(hash);
    this.safePath = memoizeByName((path) =>
      path.replace(/[^.,#*[\]]+/g, (step) => (this.isName(step) ? step : `h_${hash(step)}`)),
    );
  }

  /** The tool's profile, to be changed in place and then given to `keep`. */
  get(key: string): LearnedTool {
    let tool = this.#tools.get(key);
    if (!tool) {
      tool = this.#evicted.get(key) ?? this.storage?.load(key) ?? newLearnedTool(...parseToolKey(key));
      this.keep(key, tool);
    }
    return tool;
  }

  keep(key: string, tool: LearnedTool): void {
    const size = entriesIn(tool);
    if (this.#tools.info(key)?.size === size) return;
    // The cache only weighs an entry that is new to it.
    this.#tools.delete(key);
    this.#tools.set(key, tool, { size });
    if (this.#evicted.size >= 64) this.#saveEvicted();
  }

  /** Those in memory, which without storage are all. */
  all(): LearnedTool[] {
    return [...this.#tools.values()];
  }

  /** Stores what was learned, and drops it from memory, so that what other processes have learned is read next time. */
  save(): void {
    if (!this.storage) return;
    for (const [key, tool] of this.#tools) this.#evicted.set(key, tool);
    this.#tools.clear();
    this.#saveEvicted();
  }

  #saveEvicted(): void {
    if (this.#evicted.size > 0) this.storage?.save(this.#evicted);
    this.#evicted.clear();
  }
}

/**
 * A view of each tool, sorted by name. Where a collector and a gate both know a tool, it is of the one that saw more.
 * Only the views are kept, since all the stored profiles may not fit in memory.
 */
export function viewsOf<View>(tools: Iterable<LearnedTool>, viewOf: (tool: LearnedTool) => View | undefined): View[] {
  const best = new Map<string, { runs: number; view: View | undefined }>();
  for (const tool of tools) {
    const [key, { runs }] = [`${tool.name}\0${tool.server}`, tool.shape];
    if (runs > (best.get(key)?.runs ?? -1)) best.set(key, { runs, view: viewOf(tool) });
  }
  return [...best.keys()].sort().flatMap((key) => best.get(key)!.view ?? []);
}
