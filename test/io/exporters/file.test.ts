import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { decodeRequest } from "../../../src/base/otlp/codec.ts";
import { fileExporter } from "../../../src/io/exporters/file/index.ts";
import { span, START_MS, traces } from "../../support/builders.ts";
import { exportRequest, startComponent } from "../../support/components.ts";
import { tempDir } from "../../support/files.ts";

const named = (name) => exportRequest(traces(span({ name })));
const nameIn = (body, encoding) => decodeRequest("traces", Buffer.from(body), encoding).batch.items[0].name;
const linesOf = (path) => readFileSync(path, "utf8").split("\n").slice(0, -1);
const namesInJson = (path) => linesOf(path).map((line) => nameIn(line, "json"));

function namesInProto(path) {
  const names: string[] = [];
  for (let rest = readFileSync(path); rest.length > 0; rest = rest.subarray(4 + rest.readUInt32BE())) {
    names.push(nameIn(rest.subarray(4, 4 + rest.readUInt32BE()), "proto"));
  }
  return names;
}

async function run(folder, settings, ...names) {
  const exporter = await startComponent(fileExporter, { path: "out.otlp", ...settings }, { folder });
  for (const name of names) await exporter.send(named(name));
  return join(folder, settings.path ?? "out.otlp");
}

test.each([
  { format: "json", read: namesInJson },
  { format: "proto", read: namesInProto },
])("$format output is private, and survives a restart", async ({ format, read }) => {
  const folder = tempDir();
  await run(folder, { format, path: "new/out" }, "a", "b\nb");

  const path = await run(folder, { format, path: "new/out" }, "c");

  expect(read(path)).toEqual(["a", "b\nb", "c"]);
  expect([statSync(path).mode & 0o777, statSync(join(folder, "new")).mode & 0o777]).toEqual([0o600, 0o700]);
});

test("append: false starts afresh", async () => {
  const folder = tempDir();
  await run(folder, {}, "old");

  expect(namesInJson(await run(folder, { append: false }, "a", "b"))).toEqual(["a", "b"]);
});

test("a line left unfinished by a crash does not spoil the next", async () => {
  const folder = tempDir();
  appendFileSync(await run(folder, {}, "a"), '{"resourceSp');

  const [first, , last] = linesOf(await run(folder, {}, "b"));

  expect([nameIn(first, "json"), nameIn(last, "json")]).toEqual(["a", "b"]);
});

test.each([[[0, 0]], [[0, 0, 1, 0, 10, 5]]])("a protobuf file that ends in %j is kept aside", async (tail) => {
  const folder = tempDir();
  const path = await run(folder, { format: "proto" }, "a");
  appendFileSync(path, Buffer.from(tail));
  const damaged = readFileSync(path);

  await run(folder, { format: "proto" }, "b");

  expect(namesInProto(path)).toEqual(["b"]);
  expect(
    readFileSync(
      join(
        folder,
        readdirSync(folder).find((file) => file !== "out.otlp"),
      ),
    ),
  ).toEqual(damaged);
});

test("rotation keeps the newest backups, and touches no other file", async () => {
  const folder = tempDir({ "out-notes.otlp": "mine" });
  let now = START_MS;
  const rotation = { max_megabytes: 0.0001, max_backups: 2, max_days: 1 };
  const exporter = await startComponent(fileExporter, { path: "out.otlp", rotation }, { folder, clock: () => now });
  const contents = () => readdirSync(folder).flatMap((file) => namesInJson(join(folder, file)));

  for (const name of ["a", "b", "c", "d", "e", "f"]) await exporter.send(named(name));
  expect(contents()).toEqual(["d", "e", "f"]);

  now += 2 * 864e5;
  await exporter.send(named("g"));
  expect(contents()).toEqual(["f", "g"]);
  expect(readdirSync(folder)).toEqual(["out-2026-03-03T12-00-00.000.otlp", "out-notes.otlp", "out.otlp"]);
});

test("a write that fails is retried, and a deleted file is made again", async () => {
  const folder = tempDir();
  const path = join(folder, "out");
  const exporter = await startComponent(fileExporter, { path });

  rmSync(path);
  mkdirSync(path);
  await expect(exporter.send(named("a"))).rejects.toMatchObject({ kind: "retry" });

  rmSync(path, { recursive: true });
  await exporter.send(named("a"));
  expect(namesInJson(path)).toEqual(["a"]);
});

test("a path that cannot be written stops the start", async () => {
  await expect(run(tempDir(), { path: "missing/out", create_directory: false })).rejects.toMatchObject({
    name: "UserError",
    message: expect.stringMatching(/cannot write to .*missing.out \(ENOENT\)/),
  });
});
