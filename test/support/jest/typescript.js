// Lets Node import TypeScript. Types become blanks, so a stack trace has the source's own lines and columns.
import { transformSync } from "@swc/wasm-typescript";

export async function load(url, context, nextLoad) {
  if (!url.endsWith(".ts")) return nextLoad(url, context);
  const { source } = await nextLoad(url, { ...context, format: "module" });
  return { format: "module", source: transformSync(String(source), { mode: "strip-only" }).code };
}
