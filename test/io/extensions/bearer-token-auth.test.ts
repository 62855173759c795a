import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { bearerTokenAuth } from "../../../src/io/extensions/bearer-token-auth.ts";
import { startComponent } from "../../support/components.ts";
import { tempDir } from "../../support/files.ts";

test.each([
  ["Bearer one", true],
  ["bearer two", true],
  ["Bearer ONE", false],
  ["Bearer on", false],
  ["Bearer one two", false],
  ["Basic one", false],
  ["one", false],
  ["Bearer ", false],
  [undefined, false],
])("the header %j is let in: %s", async (header, allowed) => {
  const extension = await startComponent(bearerTokenAuth, { tokens: ["one", "two"] });

  expect(extension.authenticate(header)).toBe(allowed);
});

test("an empty scheme means the bare token, and still no empty header", async () => {
  const extension = await startComponent(bearerTokenAuth, { scheme: "", token: "one" });

  expect(extension.authorization()).toBe("one");
  expect(["one", "Bearer one", "", undefined].map(extension.authenticate)).toEqual([true, false, false, false]);
});

test("a token file is read as editors save it, and its edits take effect", async () => {
  const folder = tempDir({ tokens: "\uFEFFone\r\n\r\n# retired\r\n two \r\n" });
  let now = 0;
  const extension = await startComponent(bearerTokenAuth, { filename: "tokens" }, { folder, clock: () => now });
  const admitted = () => {
    now += 1000;
    return ["one", "two", "three", "", "# retired"].filter((token) => extension.authenticate(`Bearer ${token}`));
  };

  expect(admitted()).toEqual(["one", "two"]);
  writeFileSync(join(folder, "tokens"), "three");
  expect(admitted()).toEqual(["three"]);
  rmSync(join(folder, "tokens"));
  expect(admitted()).toEqual(["three"]);
  writeFileSync(join(folder, "tokens"), "\n");
  expect(admitted()).toEqual([]);
});
