import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { Ajv } from "ajv";
import { parse } from "yaml";
import { decodeRequest, encodeJson } from "../../src/base/otlp/codec.ts";
import { packageFile } from "../../src/base/util/package.ts";
import { generatedFiles } from "../../src/cli/reference/pages.ts";
import { registry } from "../../src/cli/registry/registry.ts";
import { span, traces } from "../support/builders.ts";
import { newAuthority } from "../support/certificates.ts";
import { spanward } from "../support/cli.ts";
import { shipped, tempDir } from "../support/files.ts";
import { loadTestConfig } from "../support/pipeline.ts";
import { blocksOf, filesOf, PAGES } from "./pages.ts";

const isValid = new Ajv({
  strict: false,
  validateFormats: false,
  inlineRefs: false,
  code: { optimize: false },
}).compile(JSON.parse(shipped("docs/reference/config.schema.json")));

/** A folder with an example as its config, and the files that it names. */
function projectFor(example) {
  const folder = tempDir();
  const write = (path, content) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  };
  const { cert, key } = newAuthority().issue();
  for (const [path] of example.matchAll(/[\w./-]+\.pem/g)) write(path, path.includes("key") ? key : cert);
  for (const [path] of example.matchAll(/[\w./-]+\.cel/g)) write(path, "false");
  write("config.yaml", example);
  const variables = Array.from(example.matchAll(/\$\{env:(\w+)\}/g), ([, name]) => [name, `a-value-for-${name}`]);
  return { file: join(folder, "config.yaml"), env: Object.fromEntries(variables) };
}

test.each(Object.entries(generatedFiles(registry)))("%s is up to date (npm run docs)", (path, content) => {
  expect(shipped(path) === content).toBe(true);
});

test.each(["config.example.yaml", ...filesOf("pipelines", ".yaml")])(
  "%s loads and fits the JSON Schema",
  async (path) => {
    const options = { file: packageFile(path), env: { LANGFUSE_AUTH: "credentials" } };
    expect((await loadTestConfig(shipped(path), options)).warnings).toEqual([]);
    expect(isValid(parse(shipped(path))) || isValid.errors).toBe(true);
  },
);

test.each([
  "processors: { redact: { teir: full } }",
  "processors: { redact/x: { tier: none } }",
  "exporters: { jaeger: }",
  "tools: { t: { read_only: sometimes } }",
])("the JSON Schema refuses %s", (text) => expect(isValid(parse(text))).toBe(false));

const EXAMPLES = PAGES.flatMap((page) => blocksOf(page, "yaml").map((example, index) => [index + 1, page, example]));

test.each(EXAMPLES)("YAML example %i of %s loads and fits the JSON Schema", async (_number, _page, example) => {
  const written = parse(example);
  // An example that shows only exporters gets a pipeline, so that they are checked as in use.
  const ends = Object.keys(written.exporters ?? {});
  const service = { ...written.service, pipelines: { traces: { receivers: ["otlp"], exporters: ends } } };
  const whole = ends.length > 0 ? { receivers: { otlp: {} }, ...written, service } : example;

  await expect(loadTestConfig(whole, projectFor(example))).resolves.toBeDefined();
  expect(isValid(written) || isValid.errors).toBe(true);
});

test("no page has a pipeline of its own, which would drift from those in pipelines/", () => {
  expect(EXAMPLES.filter(([, , example]) => parse(example).service?.pipelines)).toEqual([]);
});

test("the rules on the page about CI are those of the example", () => {
  expect(blocksOf("docs/ci.md", "cel")).toEqual([shipped("examples/rules.cel")]);
});

test("the image installs every optional peer, where Node looks for it", () => {
  const dockerfile = shipped("docs/deploy/Dockerfile");
  const [, prefix, installed] = /^RUN npm install --prefix (\S+) (?:--\S+ )*(.*)/m.exec(dockerfile);
  const peers = Object.entries(JSON.parse(shipped("package.json")).peerDependencies);
  const lastStage = dockerfile.slice(dockerfile.lastIndexOf("FROM "));

  expect(installed.split(" ")).toEqual(peers.map(([name, range]) => `${name}@${/\d+\.\d+/.exec(range)}`));
  expect(lastStage).toContain(`COPY --from=build ${prefix}/node_modules ${prefix}/node_modules\n`);
  expect(lastStage).toContain(`ENV NODE_PATH=${prefix}/node_modules\n`);
});

test("the example of a stage of your own works", async () => {
  const file = packageFile("examples/add-cost.yaml");
  const input = encodeJson(traces(span({ attributes: { "gen_ai.usage.input_tokens": 250_000n } })));
  const { stdout } = await spanward(["process", "--config", file], { input });

  expect(decodeRequest("traces", Buffer.from(stdout), "json").batch.items[0].attributes.get("app.cost_usd")).toBe(0.5);
});
