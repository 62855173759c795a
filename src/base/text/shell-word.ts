/** Quotes a path so that a shell reads it as one word. A POSIX shell then expands nothing in it. */
export function shellWord(path: string): string {
  if (/^[\w./:-]+$/.test(path)) return path;
  return process.platform === "win32" ? `"${path}"` : `'${path.replaceAll("'", "'\\''")}'`;
}
