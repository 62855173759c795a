import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@jest/globals";
import { RetryingSender } from "../../../src/platform/net/retrying-sender.ts";
import { eventually } from "../../support/eventually.ts";

const AN_HOUR = 3_600_000;
const NO_DEADLINE = new AbortController().signal;

function senderOf(jobs, answer, { waitMs = 10, ...options } = {}) {
  const [tries, errors] = [[], []];
  const sender = new RetryingSender({
    next: () => jobs.shift(),
    send: async (job, attempt) => (tries.push(job), answer(job, attempt, sender)),
    backoff: { initialMs: waitMs, multiplier: 2, maxMs: AN_HOUR, jitter: 0 },
    logger: { error: (_message, fields) => errors.push(fields) },
    ...options,
  });
  sender.wake();
  return { sender, tries, errors };
}

test("jobs go in order, each until it is over, and a throw is a failure", async () => {
  const { tries, errors } = senderOf(["a", "b"], (job, { failures }) => {
    if (job === "a" && failures === 1) throw new RangeError("private");
    return job === "b" || failures === 2;
  });
  await eventually(() => tries.includes("b"));

  expect([tries, errors]).toEqual([["a", "a", "a", "b"], [{ error: "RangeError" }]]);
});

test("with several at once, a failing job holds up no other, and closing gives it one more try", async () => {
  const { sender, tries } = senderOf(["a", "b", "c"], (job) => job !== "a", { concurrency: 2, waitMs: AN_HOUR });
  await eventually(() => tries.includes("c"));
  await sender.close(NO_DEADLINE);

  expect(tries).toEqual(["a", "b", "c", "a"]);
});

test("a pause outlasts the back-off, and closing", async () => {
  const { sender, tries } = senderOf(["a"], (_job, _attempt, self) => (self.pause(AN_HOUR), false));
  await sleep(50);
  await sender.close(NO_DEADLINE);

  expect(tries).toEqual(["a"]);
});

test("where jobs would be lost, closing retries them until its deadline", async () => {
  const deadline = new AbortController();
  const answer = (_job, { failures }) => (failures === 3 && deadline.abort(), false);
  const { sender, tries } = senderOf(["a"], answer, { retriesWhileClosing: true });
  await sender.close(deadline.signal);

  expect(tries).toHaveLength(4);
});
