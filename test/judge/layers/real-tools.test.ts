import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "@jest/globals";
import { normalizeGenai } from "../../../processors/normalize-genai/index.ts";
import { spansByTrace } from "../../../src/base/model/trace.ts";
import { decodeRequest } from "../../../src/base/otlp/codec.ts";
import { packageFile } from "../../../src/base/util/package.ts";
import { CLASSIFYING, verdictsIn } from "../../support/judged.ts";
import { runPipeline } from "../../support/pipeline.ts";

async function labelledCalls(source) {
  const read = (extension) => readFileSync(packageFile(`test/fixtures/real-tools/${source}.${extension}`));
  const { batch } = decodeRequest("traces", gunzipSync(read("pb.gz")), "proto");
  const { spans } = await runPipeline({ processors: [normalizeGenai, ...CLASSIFYING], batches: [batch] });
  const byTrace = spansByTrace(spans);
  return JSON.parse(read("json").toString()).traces.flatMap(({ traceId, scenario, toolCalls }) =>
    toolCalls.map((label) => {
      const isIt = ({ spanId, tool, isEvent }) =>
        label.spanId ? !isEvent && spanId === label.spanId : tool === label.tool;
      const verdict = verdictsIn(byTrace.get(traceId)).find(isIt);
      const layer = verdict && (verdict.failed ?? "none");
      const isRight = (label.acceptableLayers ?? [label.layer]).includes(layer);
      return { where: `${scenario} ${label.tool}: ${layer} by ${verdict?.rule}`, label, layer, isRight };
    }),
  );
}

describe.each(["strands-py", "smolagents", "mlflow"])("published tools under %s", (source) => {
  const calls = labelledCalls(source);
  const missed = async (holds) =>
    (await calls).filter((call) => !call.isRight && holds(call)).map(({ where }) => where);

  test("every call with evidence gets its layer", async () => {
    expect((await calls).length).toBeGreaterThan(60);
    expect(await missed(({ label }) => label.evidence !== "none")).toEqual([]);
  });

  test("no other call gets a wrong one", async () => {
    expect(await missed(({ layer }) => ![undefined, "none", "undetermined"].includes(layer))).toEqual([]);
  });
});
