import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "@jest/globals";
import fc from "fast-check";
import { marker } from "../../../src/base/text/secret-marker.ts";
import { traceIdOf } from "../../support/builders.ts";
import { tempDir } from "../../support/files.ts";
import { recentCall, TIMED_OUT, verified } from "../../support/outcomes.ts";

const digest = (text, encoding = "hex") => createHash("sha256").update(text).digest(encoding);
const MINUTE = 60_000;
let folder, root;

beforeEach(() => {
  folder = tempDir();
  root = join(folder, "root");
  mkdirSync(join(root, "sub"), { recursive: true });
  mkdirSync(join(folder, "root-other"));
  writeFileSync(join(folder, "root-other", "a.txt"), "hello");
  writeFileSync(join(root, "sub", "a.txt"), "hello");
  symlinkSync("sub", join(root, "inner"));
  symlinkSync("../root-other", join(root, "out"));
  symlinkSync("../nowhere", join(root, "dangling"));
});

const tools = (file = { sha256: "{result.sha256}" }, rest = {}) => ({
  save: { writes: "create", verify: { file: { root, path: "{arguments.path}", ...file }, ...rest } },
  remove: { writes: "delete" },
});
const save = (path, fields = {}) =>
  recentCall("save", { args: { path }, result: { sha256: digest("hello") }, ...fields });
const one = async (contracts, span, options) => (await verified(contracts, [span], options))[0];

test("a file with the promised digest verifies the call, with method, confidence and time", async () => {
  const startMs = Date.now() + 500;
  expect(await one(tools(), save("sub/a.txt"), { startMs })).toMatchObject({
    state: "verified",
    sideEffect: "committed",
    outcomeMethod: "file",
    outcomeConfidence: "high",
    outcomeCheckedAt: new Date(startMs).toISOString(),
  });
});

test.each([
  ["./sub//a.txt", "verified", "confirmed"],
  ["inner/a.txt", "verified", "confirmed"],
  ["ROOT/sub/a.txt", "verified", "confirmed"],
  ["sub/b.txt", "failed", "not_found"],
  ["sub/a.txt/b", "failed", "not_found"],
  ["../root-other/a.txt", "uncertain", "refused"],
  ["ROOT-other/a.txt", "uncertain", "refused"],
  ["out/a.txt", "uncertain", "refused"],
  ["out/missing.txt", "uncertain", "refused"],
  ["dangling", "uncertain", "refused"],
  ["sub", "uncertain", "refused"],
  ["sub/a.txt\0", "uncertain", "refused"],
  ["", "unverified", "no_value"],
  [undefined, "unverified", "no_value"],
  [marker("password", "0123abcd"), "unverified", "no_value"],
])("the path %j is %s: %s", async (path, state, reason) => {
  expect(await one(tools(), save(path?.replace("ROOT", root)))).toMatchObject({ state, reason });
});

test("no path reaches the file outside the root", async () => {
  writeFileSync(join(root, "sub", "a.txt"), "other");
  const part = fc.constantFrom("..", ".", "", "sub", "inner", "out", "root-other", "root", folder, "..\\", "%2e%2e");
  const paths = fc.sample(fc.array(part, { maxLength: 4 }), { seed: 3, numRuns: 300 });
  const spans = paths.map((parts, i) => save([...parts, "a.txt"].join("/"), { traceId: traceIdOf(i + 1) }));
  const reasons = new Set((await verified(tools(), spans)).map(({ reason }) => reason));
  expect(reasons).toEqual(new Set(["refused", "not_found", "mismatch"]));
});

test("a named pipe is not opened", async () => {
  execFileSync("mkfifo", [join(root, "pipe")]);
  expect(await one(tools(), save("pipe"))).toMatchObject({ state: "uncertain", reason: "refused" });
});

test.each([
  [`sha256:${digest("hello").toUpperCase()}`, "confirmed"],
  [digest("hello", "base64"), "confirmed"],
  [digest("other"), "mismatch"],
  ["n/a", "inconclusive"],
])("the digest %s gives %s", async (sha256, reason) => {
  expect(await one(tools(), save("sub/a.txt", { result: { sha256 } }))).toMatchObject({ reason });
});

test.each([
  [{ content: "hello" }, "sub/a.txt", { state: "verified", outcomeConfidence: "high" }],
  [{ content: "{arguments.path}" }, "sub/a.txt", { state: "failed", failed: "outcome" }],
  [{}, "sub/a.txt", { state: "verified", outcomeConfidence: "low" }],
  [{ deleted: true }, "sub/a.txt", { state: "failed" }],
  [{ deleted: true }, "sub/b.txt", { state: "verified" }],
  [{ content: "hello", max_size: 4 }, "sub/a.txt", { state: "uncertain", reason: "too_large" }],
])("with %j, %s", async (file, path, expected) => {
  expect(await one(tools(file), save(path))).toMatchObject(expected);
});

test("a look that may be stale is uncertain", async () => {
  const stale = { state: "uncertain", reason: "stale" };
  const later = Date.now() + 5 * MINUTE;
  expect(await one(tools({}), save("sub/a.txt", { startMs: later }), { startMs: later + 1 })).toMatchObject(stale);
  expect(await one(tools(undefined, { max_age: "1m" }), save("gone.txt"), { startMs: later })).toMatchObject(stale);
  expect(await one(tools(undefined, { lag: "1m" }), save("not-yet.txt"))).toMatchObject(stale);
});

test("a file that changed after the call does not fail it", async () => {
  const earlier = save("sub/a.txt", { startMs: Date.now() - MINUTE, result: { sha256: digest("first") } });
  expect(await one(tools(), earlier)).toMatchObject({ state: "uncertain", reason: "overtaken" });
});

test("a file that the run itself removed does not fail the call that wrote it", async () => {
  const removal = recentCall("remove", { args: { path: "tmp.txt" }, startMs: Date.now() + 50 });
  const [verdict] = await verified(tools(), [save("tmp.txt"), removal]);
  expect(verdict).toMatchObject({ state: "uncertain", reason: "overtaken" });
});

test.each([
  ["sub/a.txt", { sideEffect: "committed", nextAction: "reconcile_before_retry" }],
  ["sub/b.txt", { sideEffect: "none", nextAction: "retry_bounded" }],
])("a lost connection is reconciled by %s, and still fails one layer", async (path, expected) => {
  const verdict = await one(tools({ content: "hello" }), save(path, TIMED_OUT));
  expect(verdict).toMatchObject({
    state: "failed",
    failed: "transport",
    layers: { outcome: "unobserved" },
    ...expected,
  });
});

test("what a retry wrote does not settle the attempt before it", async () => {
  const spans = [save("sub/a.txt", TIMED_OUT), save("sub/a.txt", { startMs: Date.now() + 50 })];
  expect(await verified(tools({ content: "hello" }), spans)).toMatchObject([
    { state: "uncertain" },
    { state: "verified" },
  ]);
});

test("a call that reported an error is not looked at", async () => {
  const verdict = await one(tools({}), save("sub/a.txt", { result: { isError: true, content: [] } }));
  expect(verdict).toMatchObject({ failed: "execution", reason: undefined });
});

test("the destination overrules a hint, and a look that settles nothing does not", async () => {
  const attributes = { "spanward.hint.outcome": "verified" };
  expect(await one(tools(), save("b.txt", { attributes }))).toMatchObject({ failed: "outcome", outcomeMethod: "file" });
  expect(await one(tools(), save("../b.txt", { attributes }))).toMatchObject({ state: "verified", reason: "refused" });
});
