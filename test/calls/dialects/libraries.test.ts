import { beforeAll, describe, expect, test } from "@jest/globals";
import { encodeJson } from "../../../src/base/otlp/codec.ts";
import { corpusSource } from "../../support/corpus.ts";
import { runDefaults } from "../../support/pipeline.ts";
import { callsIn, runsIn } from "../../support/runs.ts";

describe.each([
  { name: "mlflow", invented: ["reroute_vessel protocol"] },
  { name: "crewai", invented: ["reroute_vessel protocol"] },
  // Spring AI records no messages, so a call that it never ran has no name. Version 1 sends running totals of tokens.
  { name: "spring-ai-1", invented: [], tokens: [210, 420] },
  { name: "spring-ai-2", invented: [] },
])("a capture of $name", ({ name, invented, tokens = [210, 210] }) => {
  const { manifest, batches } = corpusSource("libraries", name);
  let spans;
  beforeAll(async () => void ({ spans } = await runDefaults(batches())));

  test("shows each call once, with the layer at which it failed", () => {
    expect(runsIn(spans).map(callsIn)).toEqual([
      ["track_shipment"],
      ["track_shipment", "get_customs_entry"],
      ["quote_surcharge execution"],
      invented,
    ]);
  });

  test("has its results read, so that a contradiction is found", () => {
    const [, disputed] = runsIn(spans);
    expect(disputed.calls[1].verdict.get("spanward.calibration.contradiction")).toBe(true);
  });

  test("has each model call's tokens once, and leaves with no content", () => {
    const [first] = runsIn(spans);
    const counts = first.spans.flatMap(({ attributes }) => attributes.get("gen_ai.usage.input_tokens") ?? []);
    expect(counts.map(Number)).toEqual(tokens);
    expect(
      runsIn(spans)
        .map(({ summary }) => Number(summary.get("input_tokens")))
        .slice(0, 2),
    ).toEqual([420, 630]);
    const output = encodeJson({ signal: "traces", items: spans });
    expect(manifest.canaries.content.filter((canary) => output.includes(canary))).toEqual([]);
  });
});
