import { expect, test } from "@jest/globals";
import { TraceMemory } from "../../../src/base/model/trace-memory.ts";
import { RESULT_MEMORY } from "../../../src/judge/calibration/memory.ts";
import { calibration } from "../../support/calibration.ts";

// Written by the first release: get_order said that O-1 and O-2 are paid, and cancel_order was called for O-2.
const STORED = {
  calls: [
    {
      id: "old0",
      spanId: "old-0",
      tool: "Z9h3zF-1",
      startMs: -9,
      endMs: -8,
      records: ["6wbrtAU22VqlrM0OACq20N-BZmoBfUu-anAT_W55j6Ly8kYCY1VMUzRIq"],
      comparison: {},
    },
    {
      id: "old1",
      spanId: "old-1",
      tool: "Z9h3zF-1",
      startMs: -7,
      endMs: -6,
      records: ["6wbrtAU22vRda6SiBHE55j6Ly8kYCY1VMUzRIq"],
      comparison: {},
    },
    {
      id: "old2",
      spanId: "old-2",
      tool: "PA--ntPg",
      startMs: -5,
      endMs: -4,
      records: [],
      wrote: { named: ["vRda6SiBHE"], idKeys: ["wbrtAU22"] },
      comparison: {},
    },
  ],
  overflowed: false,
};

function judgeAfterUpgrade(name, order_id, order_status) {
  const run = calibration();
  run.memory = new TraceMemory({ results: structuredClone(STORED) }).open(RESULT_MEMORY);
  return run.calibrate({ name, result: { order_id, order_status } });
}

test("a result is compared with those from before the upgrade", () => {
  expect(judgeAfterUpgrade("track_order", "O-1", "paid").contradiction).toBe(false);
  expect(judgeAfterUpgrade("track_order", "O-1", "void")).toMatchObject({
    contradiction: true,
    conflictSpanId: "old-0",
    conflictFields: ["order_status"],
  });
});

test("a poll is still a poll, and a write still explains a change", () => {
  expect(judgeAfterUpgrade("get_order", "O-1", "void").tier).toBe("proceed");
  expect(judgeAfterUpgrade("track_order", "O-2", "void").tier).toBe("proceed");
});

test("a memory that cannot be read is lost", () => {
  const memory = new TraceMemory({ results: { calls: "damaged" } });

  expect(memory.open(RESULT_MEMORY).calls).toEqual([]);
  expect(memory.lost).toBe(true);
});
