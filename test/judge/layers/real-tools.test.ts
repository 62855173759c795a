import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "@jest/globals";
import { spansByTrace } from "../../../src/base/model/trace.ts";
import { decodeRequest } from "../../../src/base/otlp/codec.ts";
import { packageFile } from "../../../src/base/util/package.ts";
import { verdictsIn } from "../../support/judged.ts";
import { runPipeline } from "../../support/pipeline.ts";
import { JUDGING_CHAIN, summaryOf } from "../../support/runs.ts";

async function labelledCalls(source) {
  const read = (extension) => readFileSync(packageFile(`test/fixtures/real-tools/${source}.${extension}`));
  const { batch } = decodeRequest("traces", gunzipSync(read("pb.gz")), "proto");
  const { spans } = await runPipeline({ processors: JUDGING_CHAIN, batches: [batch] });
  const byTrace = spansByTrace(spans);
  return JSON.parse(read("json").toString()).traces.flatMap(({ traceId, scenario, contradiction, toolCalls }) =>
    toolCalls.map((label) => {
      const isIt = ({ spanId, tool, isEvent }) =>
        label.spanId ? !isEvent && spanId === label.spanId : tool === label.tool;
      const verdict = verdictsIn(byTrace.get(traceId)).find(isIt);
      const isHealthy = !contradiction && toolCalls.every((call) => call.layer === "none");
      const run = { scenario, isHealthy, verdict: summaryOf(byTrace.get(traceId)).verdict };
      const layer = verdict && (verdict.failed ?? "none");
      const isRight = (label.acceptableLayers ?? [label.layer]).includes(layer);
      return { where: `${scenario} ${label.tool}: ${layer} by ${verdict?.rule}`, label, layer, isRight, run };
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

  test("no healthy run is flagged, and a probe that the run goes past leaves it clear", async () => {
    const runs = (await calls).map(({ run }) => run);
    const probes = runs.filter(({ scenario }) =>
      ["tests_fail_then_pass", "probe_then_create", "http_429_retry"].includes(scenario),
    );

    expect(runs.filter(({ isHealthy, verdict }) => isHealthy && !["clear", "unobserved"].includes(verdict))).toEqual(
      [],
    );
    expect(probes.filter(({ verdict }) => verdict !== "clear")).toEqual([]);
  });

  test("no other call gets a wrong one", async () => {
    expect(await missed(({ layer }) => ![undefined, "none", "undetermined"].includes(layer))).toEqual([]);
  });
});
