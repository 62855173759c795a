/** The paths that are kept, as a tree of keys. Lists are transparent: `rows[].id` and `rows.id` are the same path. */
export interface KeepTree {
  /** A path ends here, so all that lies beneath is kept. */
  isKept: boolean;
  readonly children: Map<string, KeepTree>;
}

export const ANY_KEY = "*";

/** The keys of a path such as `$.rows[*].id`, or undefined for syntax that is not supported. */
export function parsePath(path: string): string[] | undefined {
  const keys = path.replace(/\[\*?\]/g, "").replace(/^\$?\.(?!\.)|^\$$/, "");
  if (keys === "") return path.startsWith("$") || path.startsWith("[") ? [] : undefined;
  const parts = keys.split(".");
  return parts.every((part) => part === ANY_KEY || /^[^[\]*]+$/.test(part)) ? parts : undefined;
}

const newTree = (): KeepTree => ({ isKept: false, children: new Map() });

export function keepTree(paths: readonly string[]): KeepTree {
  const root = newTree();
  for (const keys of paths.map(parsePath)) {
    if (!keys) continue;
    let node = root;
    for (const key of keys) {
      const child = node.children.get(key) ?? newTree();
      node.children.set(key, child);
      node = child;
    }
    node.isKept = true;
  }
  return root;
}
