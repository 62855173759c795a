import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { countCalls } from "../../src/judge/verdicts/rates.ts";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { nanos, START_MS, toolSpan, traces } from "../support/builders.ts";
import { EIGHT_CALLS, eightCalls, REPORT, TICKET } from "../support/eight-calls.ts";
import { tempDir } from "../support/files.ts";
import { startApi } from "../support/http-api.ts";
import { verdictOf, verified, verifyingChain } from "../support/outcomes.ts";
import { runPipeline } from "../support/pipeline.ts";

async function judgeEight(tools, hints) {
  const batches = [traces(eightCalls({ hints }))];
  return judgedCalls((await runPipeline({ processors: verifyingChain(), tools, batches })).spans);
}

function expectEightVerdicts(calls) {
  const failedLayers = ({ verdict }) => Object.entries(verdictOf(verdict).layers).filter(([, it]) => it === "failed");
  expect(calls.map((call) => [call.tool, failedLayers(call).map(([layer]) => layer)])).toEqual(
    EIGHT_CALLS.map(({ tool, failed }) => [tool, failed ? [failed] : []]),
  );
  expect(countCalls(calls)).toEqual({ attempted: 8, withEnvelope: 3, verified: 1 });
}

test("of eight calls judged by hints, three get a result and one is verified", async () => {
  expectEightVerdicts(await judgeEight({}, true));
});

test("real file and HTTP verifiers give the same verdicts with no hints", async () => {
  const root = tempDir();
  const api = await startApi(({ url }, response) =>
    response.writeHead(url === `/tickets/${TICKET.id}` ? 200 : 404).end(JSON.stringify(TICKET)),
  );
  const tools = {
    export_report: { verify: { file: { root, path: "{arguments.path}", sha256: "{result.sha256}" } } },
    create_ticket: {
      verify: { http: { url: `${api.origin}/tickets/{result.id}`, expect: "body.title == arguments.title" } },
    },
  };
  const calls = await judgeEight(tools, false);
  expectEightVerdicts(calls);
  expect(calls.slice(6).map(({ verdict }) => verdictOf(verdict).outcomeMethod)).toEqual(["file", "http"]);

  mkdirSync(dirname(join(root, REPORT.path)));
  writeFileSync(join(root, REPORT.path), REPORT.text);
  expect(countCalls(await judgeEight(tools, false)).verified).toBe(2);
});

test("with neither, nothing is verified", async () => {
  expect(countCalls(await judgeEight({}, false))).toEqual({ attempted: 8, withEnvelope: 3, verified: 0 });
});

test.each([
  [{}, [{ label: "PASS" }], { state: "verified", outcomeMethod: "rubric", outcomeConfidence: "low" }],
  [{ by: "person" }, [{ label: "fail" }], { failed: "outcome", outcomeMethod: "person", outcomeConfidence: "high" }],
  [
    {},
    [{ label: "pass" }, { label: "fail" }],
    { failed: "outcome", outcomeCheckedAt: new Date(START_MS + 1).toISOString() },
  ],
  [{ min_score: 0.7 }, [{ score: 0.7 }], { state: "verified" }],
  [{ min_score: 0.7 }, [{ score: 0.6 }], { failed: "outcome" }],
  [{}, [{ score: 1 }], { state: "uncertain", reason: "inconclusive" }],
  [{}, [{ name: "tone", label: "fail" }], { state: "unverified" }],
])("an evaluation declared as %j, with %j", async (settings, results, expected) => {
  const events = results.map(({ name = "done", label, score }, i) => ({
    name: "gen_ai.evaluation.result",
    timeUnixNano: nanos(START_MS + i),
    attributes: {
      "gen_ai.evaluation.name": name,
      "gen_ai.evaluation.score.label": label,
      "gen_ai.evaluation.score.value": score,
    },
  }));
  const tools = { draft: { verify: { evaluation: { name: "done", ...settings } } } };
  expect(await verified(tools, [toolSpan("draft", { result: "ok", events })])).toMatchObject([expected]);
});

test.each([
  [{}, /exactly one of file, http/],
  [{ http: { url: "https://{arguments.host}/x" } }, /fixed host/],
  [{ http: { url: "https://api.example{arguments.path}" } }, /fixed host/],
  [{ http: { url: "https://user:pw@api.example/x" } }, /credentials under headers/],
  [{ http: { url: "file:///{arguments.id}" } }, /http:\/\/ or https/],
  [{ http: { url: "https://api.example/{id}" } }, /\{arguments\.id\}/],
  [{ http: { url: "https://api.example/x", expect: "bdy.ok" } }, /verify\.http\.expect.*bdy/],
  [{ file: { root: ".", path: { "arguments.path": null } } }, /put quotes around/],
  [{ file: { root: "no-such-folder", path: "x" } }, /root is not a folder/],
  [{ read_back: { tool: "get", key: {} } }, /at least one field/],
])("the verifier %j is a config error", async (verify, message) => {
  await expect(verified({ save: { verify } }, [])).rejects.toThrow(message);
});
