import { createHmac } from "node:crypto";
import { expect, test } from "@jest/globals";
import { redact } from "../../processors/redact/index.ts";
import { MasterKey } from "../../src/base/keys/key.ts";
import { ToolContracts } from "../../src/sdk/tools/contracts.ts";
import { logRecord, span } from "../support/builders.ts";

const key = new MasterKey("a key that is only for this test");
const stageAfter = (upstream) =>
  redact.create(redact.config.parse({}), {
    id: "redact",
    key,
    tools: new ToolContracts(),
    counter: () => () => {},
    typesInUse: new Set(),
    upstream: new Set(upstream),
    knownAttributes: redact.writes,
    writtenAttributes: redact.writes,
  });

const digestOf = (text) => [
  createHmac("sha256", key.derive("hash")).update(text).digest("hex").slice(0, 16),
  BigInt(Buffer.byteLength(text)),
];
const recorded = ({ attributes }, kind) =>
  ["hash", "bytes"].map((part) => attributes.get(`spanward.content.${kind}.${part}`));

// At one offset or the other, a cut falls inside a character.
test.each([
  ["", ["scrub_secrets"]],
  ["a", ["scrub_secrets"]],
  ["a", []],
])("very large content is hashed like any other, while other work goes on (%#)", async (lead, upstream) => {
  const stage = stageAfter(upstream);
  const text = lead + "😀".repeat(600_000);
  const large = span({ attributes: { "gen_ai.tool.call.result": text, "gen_ai.tool.call.arguments": "{}" } });
  const log = logRecord({ body: text });
  const small = span({ attributes: { "gen_ai.tool.call.result": "ok" } });
  const order = [];

  const waits = [stage.span(large), stage.log(log)].map((wait) => wait.then(() => order.push("large")));
  expect(stage.span(small)).toBeUndefined();
  setImmediate(() => order.push("other"));
  await Promise.all(waits);

  expect(order).toEqual(["other", "large", "large"]);
  expect([recorded(large, "result"), recorded(log, "body")]).toEqual([digestOf(text), digestOf(text)]);
  expect([recorded(large, "arguments"), recorded(small, "result")]).toEqual([digestOf("{}"), digestOf("ok")]);
});
