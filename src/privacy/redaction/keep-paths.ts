const ANY_KEY = "*";

/** The keys of a path such as `$.rows[*].id`, or undefined for syntax that is not supported. Lists add no key. */
export function parsePath(path: string): string[] | undefined {
  const keys = path.replace(/\[\*?\]/g, "").replace(/^\$?\.(?!\.)|^\$$/, "");
  if (keys === "") return path.startsWith("$") || path.startsWith("[") ? [] : undefined;
  const parts = keys.split(".");
  return parts.every((part) => part === ANY_KEY || /^[^[\]*]+$/.test(part)) ? parts : undefined;
}

/** What is left of the paths that lead into a field. A path with no keys left keeps all that lies beneath. */
export const pathsInto = (field: string, paths: readonly string[][]): string[][] =>
  paths.filter(([key = ANY_KEY]) => key === field || key === ANY_KEY).map((keys) => keys.slice(1));
