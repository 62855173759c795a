import { expect, test } from "@jest/globals";
import { deliverySettings } from "../../../src/engine/config/delivery.ts";
import { Queue } from "../../../src/engine/delivery/queue.ts";
import { Sender } from "../../../src/engine/delivery/sender.ts";
import { Journal, Transaction } from "../../../src/platform/store/journal.ts";
import { MemoryStore } from "../../../src/platform/store/store.ts";
import { eventually } from "../../support/eventually.ts";

function startSender(gatherMs) {
  const journal = new Journal(new MemoryStore());
  const queue = new Queue(journal, "file", "traces");
  const requests = [];
  const sender = new Sender({
    queue,
    journal,
    gatherMs,
    exporter: { send: async ({ body }) => void requests.push(Buffer.from(body).toString()) },
    policy: { id: "same" },
    retry: deliverySettings.parse({}).retry_on_failure,
    consumers: 1,
    mergeBytes: 10_000,
    maxUnservedBytes: () => 0,
    logger: console,
    clock: Date.now,
  });
  sender.start();
  async function add(...texts) {
    for (const text of texts) {
      const transaction = new Transaction();
      queue.append(transaction, { body: Buffer.from(text), items: 1, policy: "same" });
      await journal.commit(transaction);
    }
  }
  return { add, requests, drain: () => sender.drain(new AbortController().signal) };
}

test("the first entry goes at once, and small ones gather until they fill a request or shutdown begins", async () => {
  const { add, requests, drain } = startSender(3_600_000);
  const large = "x".repeat(10_000);
  await add("a");
  await eventually(() => requests.length === 1);
  await add("b", "c", large);
  await eventually(() => requests.length === 3);
  await add("d", "e");
  await drain();

  expect(requests).toEqual(["a", "bc", large, "de"]);
});

test("what has gathered goes when the time is over, with no further entry", async () => {
  const { add, requests, drain } = startSender(20);
  await add("a", "b", "c");

  expect(await eventually(() => requests.join("") === "abc")).toBe(true);
  await drain();
});
