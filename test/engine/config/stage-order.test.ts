import { expect, test } from "@jest/globals";
import { registry } from "../../../src/cli/registry/registry.ts";
import { openPipeline } from "../../support/pipeline.ts";

const movedBehind = (stage, other) => {
  const chain = registry.defaultChain.map(({ type }) => type).filter((type) => type !== stage);
  return chain.toSpliced(chain.indexOf(other) + 1, 0, stage);
};

test.each([
  ["normalize_genai", "check_schemas"],
  ["normalize_genai", "classify_layers"],
  ["normalize_genai", "summarize_run"],
  ["check_schemas", "calibrate"],
  ["classify_layers", "calibrate"],
  ["classify_layers", "summarize_run"],
  ["verify_outcomes", "calibrate"],
  ["calibrate", "summarize_run"],
  ["track_flow", "redact"],
])("%s behind %s is refused, with the fix", async (stage, other) => {
  const processors = movedBehind(stage, other);

  await expect(openPipeline({ processors })).rejects.toThrow(`Move ${stage} ahead of ${other}.`);
});
