// The linter holds the direction of the layers. This holds the folders inside a layer free of circles.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { packageFile } from "../src/base/util/package.ts";

/** The other folders that each folder imports from, types included. */
function folderImports() {
  const imports = new Map();
  const files = ["src", "processors"].flatMap((top) =>
    readdirSync(packageFile(top), { recursive: true }).map((name) => join(top, name)),
  );
  for (const file of files.filter((name) => /\.tsx?$/.test(name))) {
    const folder = dirname(file);
    const paths = readFileSync(packageFile(file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g);
    const targets = Array.from(paths, ([, path]) => dirname(join(folder, path))).filter((one) => one !== folder);
    imports.set(folder, new Set([...(imports.get(folder) ?? []), ...targets]));
  }
  return imports;
}

function circlesIn(imports) {
  const circles = [];
  const done = new Set();
  const visit = (folder, path) => {
    if (path.includes(folder)) circles.push([...path.slice(path.indexOf(folder)), folder].join(" > "));
    else if (!done.has(folder)) {
      for (const next of imports.get(folder) ?? []) visit(next, [...path, folder]);
      done.add(folder);
    }
  };
  for (const folder of imports.keys()) visit(folder, []);
  return circles;
}

test("no folders import each other in a circle", () => {
  const imports = folderImports();

  expect(imports.get(join("src", "sdk", "components"))).toContain(join("src", "base", "model"));
  expect(circlesIn(imports)).toEqual([]);
});

test("a circle is found, and two ways to one folder are none", () => {
  expect(circlesIn(new Map(Object.entries({ a: ["b"], b: ["c"], c: ["a"] })))).toEqual(["a > b > c > a"]);
  expect(circlesIn(new Map(Object.entries({ a: ["b", "c"], b: ["c"] })))).toEqual([]);
});

test("no stage imports another", () => {
  const isStage = (folder) => folder.startsWith("processors");
  const pairs = [...folderImports()].flatMap(([folder, targets]) => [...targets].map((target) => [folder, target]));

  expect(pairs.filter((pair) => pair.every(isStage))).toEqual([]);
});
