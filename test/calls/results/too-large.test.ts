import { expect, test } from "@jest/globals";
import { registry } from "../../../src/cli/registry/registry.ts";
import { toolSpan, traces } from "../../support/builders.ts";
import { runPipeline } from "../../support/pipeline.ts";
import { exported } from "../../support/redaction.ts";

const processors = registry.defaultChain.filter(({ type }) => type !== "redact");
const rows = (row) => `[${`${row},`.repeat(5000)}{"password":"hunter2024"}]`;
const inEnvelope = (isError, ...texts) => ({ content: texts.map((text) => ({ type: "text", text })), isError });

test.each([
  ["too dense to parse", rows("{}"), "unobserved", "unscored"],
  ["the same as Python prints it", rows("[]").replaceAll('"', "'"), "unobserved", "unscored"],
  ["the same in an envelope", inEnvelope(false, rows("{}")), "unobserved", "unscored"],
  ["the same as one of two blocks", inEnvelope(false, "Found these:", rows("{}")), "unobserved", "unscored"],
  ["the same under an error flag", inEnvelope(true, rows("{}")), "failed", "unscored"],
  ["as many ordinary rows", rows('{"n":1}'), "passed", expect.any(String)],
])("a result that is %s", async (_name, result, execution, tier) => {
  const { spans } = await runPipeline({ processors, batches: [traces(toolSpan("list_orders", { args: {}, result }))] });

  const { attributes } = spans.find((span) => span.attributes.has("spanward.call.state"));
  expect([attributes.get("spanward.layer.execution"), attributes.get("spanward.calibration.tier")]).toEqual([
    execution,
    tier,
  ]);
  const verdict = spans.map((span) => span.attributes.get("spanward.run.verdict")).find(Boolean);
  expect(verdict === "clear").toBe(execution === "passed");
  expect(exported(spans)).not.toContain("hunter2024");
});
