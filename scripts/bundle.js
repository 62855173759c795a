// Runs after tsc, and replaces the package's two entry points with bundles, which start far sooner than hundreds of
// modules do. The rest of tsc's output stays for the types, the worker thread and the helper programs.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

/** What nearly every command loads. The others stay in node_modules, where users can update the network libraries. */
const BUNDLED = ["@marcbachmann/cel-js", "commander", "lru-cache", "protobufjs", "yaml", "zod"];

/** Half of zod is its messages in other languages, which its `z` object keeps from being shaken out. */
const englishOnly = {
  name: "english-only",
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export { default as en } from "./en.js";' })),
};

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const shared = { bundle: true, format: "esm", logLevel: "warning" };

const { metafile } = await build({
  ...shared,
  entryPoints: ["src/cli/main.ts", "src/index.ts"],
  outbase: ".",
  outdir: "dist",
  platform: "node",
  target: "node20",
  // Each `import()` loads only its own chunks, and a user's stage that imports spanward shares the program's.
  splitting: true,
  chunkNames: "chunks/[name]-[hash]",
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  plugins: [englishOnly],
  // The CommonJS libraries require Node's own modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  // With `node --enable-source-maps`, a stack trace names the source files.
  sourcemap: true,
  sourcesContent: false,
  metafile: true,
});
for (const chunk of readdirSync("dist/chunks").map((name) => `dist/chunks/${name}`)) {
  if (!(chunk in metafile.outputs)) rmSync(chunk);
}

await build({ ...shared, entryPoints: ["src/dashboard/page/main.tsx"], outdir: "dist/dashboard", minify: true });
