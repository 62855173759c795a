import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeRequest } from "../../src/base/otlp/codec.ts";
import { packageFile } from "../../src/base/util/package.ts";

function readSources(set) {
  const root = packageFile("test/fixtures", set);
  const folders = readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return folders.map(({ name }) => {
    const manifest = JSON.parse(readFileSync(join(root, name, "manifest.json"), "utf8"));
    const requests = manifest.requests.map(({ file }) => {
      const [, signal, extension] = file.split(".");
      const path = join(root, name, file);
      return { path, signal, encoding: extension === "pb" ? "proto" : "json", body: readFileSync(path) };
    });
    const batches = () => requests.map(({ signal, body, encoding }) => decodeRequest(signal, body, encoding).batch);
    return { name, manifest, requests, batches };
  });
}

const sourcesBySet = {};

/** Every captured source: its manifest, its requests as sent, and `batches()` for a fresh decoded copy of them. */
export const corpusSources = (set = "corpus") => (sourcesBySet[set] ??= readSources(set));

export const corpusSource = (set, name) => corpusSources(set).find((source) => source.name === name);
