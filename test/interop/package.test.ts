// The package as users get it: installed outside the checkout, with only its own dependencies.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { describe, expect, jest, test } from "@jest/globals";
import { packageFile } from "../../src/base/util/package.ts";
import { corpusSources } from "../support/corpus.ts";
import { eventually } from "../support/eventually.ts";
import { tempDir } from "../support/files.ts";

jest.setTimeout(900_000);

const run = async (cwd, command, ...args) => (await promisify(execFile)(command, args, { cwd })).stdout;

const SOURCES = {
  "npm pack": async (folder) =>
    join(folder, (await run(packageFile(), "npm", "pack", "--silent", "--pack-destination", folder)).trim()),
  // This installs the last commit, and npm builds it.
  "a git URL": () => `git+${pathToFileURL(packageFile()).href}`,
};

const CONFIG = `
receivers: { otlp: { protocols: { http: { endpoint: "127.0.0.1:0" } } } }
processors: { group_by_trace: { settle: 0s } }
extensions: { dashboard: { endpoint: "127.0.0.1:0" } }
`;

const TYPED_STAGE = `
import { createGate, defineProcessor, z } from "spanward";

export const gate: Function = createGate;
export default defineProcessor({
  type: "mine",
  description: "",
  config: z.strictObject({ label: z.string() }),
  create: ({ label }) => ({
    span(span) {
      span.attributes.set("label", label.toUpperCase());
      // @ts-expect-error Only real types refuse this.
      span.name = 1;
    },
  }),
});
`;

async function install(source) {
  const project = tempDir();
  writeFileSync(join(project, "package.json"), '{ "type": "module", "private": true }');
  await run(project, "npm", "install", "--engine-strict", "--no-audit", "--no-fund", await SOURCES[source](project));
  return project;
}

// Both installs start at once, so the slow one from git goes on while the other is tested.
describe.each(Object.keys(SOURCES))("installed from %s", (source) => {
  const installed = install(source);
  installed.catch(() => {}); // Each test reports it.

  test("it installs on this Node, with every engine requirement met", async () => {
    expect(await run(await installed, "npx", "--no-install", "spanward", "--help")).toContain("explain");
  });

  test("it serves, judges by its own policies and has its pages", async () => {
    const project = await installed;
    writeFileSync(join(project, "config.yaml"), CONFIG);
    const args = ["--config", "config.yaml", "--state-dir", tempDir()];
    const child = spawn(join(project, "node_modules/.bin/spanward"), args, { cwd: project });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (output[name] += text));
    try {
      await eventually(() => /"ready".*\n/.test(output.stderr));
      const ready = JSON.parse(output.stderr.split("\n").find((line) => line.includes('"ready"')));
      const { body } = corpusSources().find(({ name }) => name === "vercel-ai5").requests[2];
      await fetch(`http://${ready["otlp.http"]}/v1/traces`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body,
      });
      await eventually(() => output.stdout.includes("review: claim_status"));

      const origin = `http://${ready["dashboard.http"]}`;
      const page = await (await fetch(origin)).text();
      const assets = Array.from(
        page.matchAll(/(?:src|href)="([^"#]+\.(?:js|css))"/g),
        ([, path]) => new URL(path, origin),
      );
      const statuses = await Promise.all(assets.map(async (url) => (await fetch(url)).status));
      expect(new Set(statuses)).toEqual(new Set([200]));
    } finally {
      if (child.kill()) await once(child, "close");
    }
  });

  test("its demo plays, with no development dependency", async () => {
    const output = await run(await installed, "npx", "--no-install", "spanward", "demo", "--exit");

    expect(output).toMatch(/every span OK +blocked/);
  });

  test("it exports its types", async () => {
    const project = await installed;
    writeFileSync(join(project, "stage.ts"), TYPED_STAGE);
    const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "stage.ts"];

    expect(await run(project, packageFile("node_modules/.bin/tsc"), ...flags)).toBe("");
  });
});
