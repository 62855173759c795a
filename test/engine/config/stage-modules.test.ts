import { expect, test } from "@jest/globals";
import { runCommand } from "../../support/command.ts";
import { relayConfig } from "../../support/configs.ts";
import { configFile, tempFile } from "../../support/files.ts";

test.each([
  ["export const other = 1;", "exports no processor"],
  ["this is not JavaScript", "SyntaxError"],
])("a stage module of %j is a config error", async (source, problem) => {
  const config = relayConfig({ nop: {} }, { processors: { mine: { module: tempFile("mine.mjs", source) } } });

  expect(await runCommand(["validate", "-c", configFile(config)])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(problem),
  });
});
