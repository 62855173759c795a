import { LRUCache } from "lru-cache";

const MAX_TOOLS = 10_000;
const MAX_VERSIONS = 8;

/** A schema as one call saw it. */
interface SchemaUse {
  readonly hash: string;
  /** Names the call, the same way when it is sent again. */
  readonly call: string;
  readonly atMs: number;
}

/** The recent versions of each tool's schema, each with the first call that saw it, oldest first. */
export class SchemaHistory {
  readonly #versions = new LRUCache<string, (SchemaUse & { isChange: boolean })[]>({ max: MAX_TOOLS });

  /** Whether this call is the first to show a change. */
  changed(tool: string, use: SchemaUse): boolean {
    const versions = this.#versions.get(tool) ?? [];
    const own = versions.find(({ call, hash }) => call === use.call && hash === use.hash);
    if (own) return own.isChange;
    const latest = versions.at(-1);
    if (latest?.hash === use.hash) return false;
    // Traces are not released in order: a call from before the last change may still come, with the old schema.
    const isLate = latest !== undefined && use.atMs < latest.atMs;
    if (isLate && versions.some(({ hash }) => hash === use.hash)) return false;
    const isChange = latest !== undefined;
    const inOrder = versions.toSpliced(isLate ? -1 : versions.length, 0, { ...use, isChange });
    this.#versions.set(tool, inOrder.slice(-MAX_VERSIONS));
    return isChange;
  }
}
