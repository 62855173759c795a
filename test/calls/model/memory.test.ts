import { expect, test } from "@jest/globals";
import { RUN_MEMORY } from "../../../processors/summarize-run/memory.ts";
import { TraceMemory } from "../../../src/base/model/trace-memory.ts";
import { CALL_MEMORY } from "../../../src/calls/model/memory.ts";
import { judgeRun } from "../../../src/judge/runs/run.ts";

test("the rows in which version 1 stored a trace's calls are read as records", () => {
  const status = { cause: "http_status", code: "503" };
  const spans = [
    ["a", "r", 1, 2, "agent", ["failure", status], ["client", 0, "pay", null, "crm:80"], "failed,x"],
    ["b", "a", 1, 2, null, null, null, null, { isEntry: true }],
  ];
  const exchanges = [["c1#0", "c1", "pay", 0, null, "a", false]];

  expect(new TraceMemory({ calls: { spans, exchanges, hasSeenRoot: true } }).open(CALL_MEMORY)).toEqual({
    spans: [
      {
        id: "a",
        parentId: "r",
        startMs: 1,
        endMs: 2,
        service: "agent",
        evidence: [{ cause: "failure" }, status],
        tool: { role: "client", hasResult: false, name: "pay", address: "crm:80" },
        judgement: { callId: "a", spanId: "a", firstSpanId: "a", basis: "failed,x" },
      },
      { id: "b", parentId: "a", startMs: 1, endMs: 2, isEntry: true },
    ],
    exchanges: [{ key: "c1#0", id: "c1", name: "pay", proposedMs: 0, joinedTo: "a", isOffered: false }],
    hasSeenRoot: true,
  });
});

test("a run that had failed under version 1 still has", () => {
  const failure = { arguments: "suspect", mayHaveWritten: false };
  const steps = [
    ["a", "pay", 1, 2, "failed", "unscored", "h1", null, null, failure],
    ["b", "get", 3, 4, "returned", "proceed"],
  ];
  const run = new TraceMemory({ run: { steps, protocol: {}, schemas: [], published: { revision: 1 } } }).open(
    RUN_MEMORY,
  );

  expect(judgeRun(run, {})).toMatchObject({ verdict: "failed", counts: { calls: 2 }, cause: { spanId: "a" } });
  expect(run.published).toEqual({ revision: 1 });
});
