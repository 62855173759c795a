import { expect, test } from "@jest/globals";
import { z } from "zod";
import { span, traceIdOf, traces } from "../../support/builders.ts";
import { runPipeline } from "../../support/pipeline.ts";

const stage = (type, trace) => ({ type, description: "", config: z.strictObject({}), create: () => ({ trace }) });
const block = (ms) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

/** Each trace is large enough to be released apart from the others. */
async function orderSeenAfter(first) {
  const seen = [];
  const large = ["a", "b", "c", "d"].map((name, index) =>
    span({ name, traceId: traceIdOf(index + 1), attributes: { text: "x".repeat(300_000) } }),
  );
  await runPipeline({
    processors: [
      "group_by_trace",
      stage("first", ({ spans }) => first(spans[0].name)),
      stage("second", ({ spans }) => void seen.push(spans[0].name)),
    ],
    batches: traces(large),
  });
  return seen;
}

test("a trace that takes long to judge is not overtaken by those that began after it", async () => {
  expect(await orderSeenAfter((name) => block(name === "a" ? 60 : 0))).toEqual(["a", "b", "c", "d"]);
});

test("a trace that waits for an answer does not keep the others from starting", async () => {
  let answer;
  const asked = new Promise((resolve) => (answer = resolve));
  const seen = await orderSeenAfter((name) => (name === "a" ? asked : name === "d" ? answer() : undefined));

  expect(seen.slice(0, 2)).toEqual(["b", "c"]);
});
