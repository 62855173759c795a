import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { packageFile } from "../../src/base/util/package.ts";
import { filesOf, PAGES } from "./pages.ts";
import { shipped } from "../support/files.ts";

const anchorsOf = (page) =>
  Array.from(
    shipped(page)
      .replaceAll(/^```.*?^```/gms, "")
      .matchAll(/^#+ (.*)/gm),
    ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
  );

const exists = (path, anchor) => existsSync(packageFile(path)) && (!anchor || anchorsOf(path).includes(anchor));

const linksOf = (page) =>
  Array.from(shipped(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g), ([, file, anchor]) => ({
    page,
    path: file ? join(dirname(page), file) : page,
    anchor,
  }));

const LINKS = [...PAGES, "test/interop/README.md", ...filesOf("test/fixtures", ".md")].flatMap(linksOf);

test("the pages link only to files and headings that exist", () => {
  expect(LINKS.filter(({ path, anchor }) => !exists(path, anchor))).toEqual([]);
});

test("another page links to every page of the manual", () => {
  const isLinked = (target) => LINKS.some(({ page, path }) => path === target && page !== target);

  expect(filesOf("docs", ".md").filter((page) => !isLinked(page))).toEqual([]);
});

test("messages, comments and commands name only pages, pipelines and examples that exist", () => {
  const folders = ["src", "processors", "pipelines", "examples", "deploy", "docs"];
  const files = folders.flatMap((folder) => filesOf(folder, ".ts", ".tsx", ".js", ".yaml", ".md", "Dockerfile"));
  const mentions = ["README.md", "config.example.yaml", ...files].flatMap((file) =>
    Array.from(
      shipped(file).matchAll(/(?<![\w/.]|\]\()((?:docs|pipelines|examples|deploy)\/[\w/.-]+\.\w+)(?:#([\w-]+))?/g),
      ([, path, anchor]) => ({ file, path, anchor }),
    ),
  );

  expect(mentions.some(({ file }) => file.startsWith("src/"))).toBe(true);
  expect(mentions.filter(({ path, anchor }) => !exists(path, anchor))).toEqual([]);
});
