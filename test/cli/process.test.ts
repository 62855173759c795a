import { describe, expect, test } from "@jest/globals";
import { decodeRequest, encodeJson } from "../../src/base/otlp/codec.ts";
import { packageFile } from "../../src/base/util/package.ts";
import { toolSpan, traces } from "../support/builders.ts";
import { spanward } from "../support/cli.ts";
import { runCommand } from "../support/command.ts";
import { tempFile } from "../support/files.ts";

describe("spanward process", () => {
  const input = encodeJson(traces(toolSpan("lookup", { result: { note: "private words" } })));

  test("runs standard input through the default chain", async () => {
    const { code, stdout, stderr } = await spanward(["process"], { input });
    const [{ attributes }] = decodeRequest("traces", Buffer.from(stdout), "json").batch.items;

    expect([code, stderr, attributes.get("spanward.layer.execution")]).toEqual([0, "", "passed"]);
    expect(stdout).not.toContain("private");
  });

  test("gives the first exporter's view, or that of the one named", async () => {
    const args = ["process", "--config", packageFile("pipelines/three-tiers.yaml")];
    const outputs = [
      await spanward([...args, "-"], { input }),
      await runCommand([...args, "--exporter", "vault", tempFile("capture", input)]),
    ];

    expect(outputs.map(({ stdout }) => [stdout.split("\n").length, stdout.includes("private words")])).toEqual([
      [2, false],
      [2, true],
    ]);
  });

  test("names a file that is missing", async () => {
    expect(await runCommand(["process", "missing.json"])).toEqual({
      code: 1,
      stdout: "",
      stderr: "missing.json: cannot read it (ENOENT)\n",
    });
  });
});
