import { expect, test } from "@jest/globals";
import { logRecord, metric, span } from "../support/builders.ts";
import { exported, fakeKey, redacted, redactedAttributes } from "../support/redaction.ts";

const settings = { tier: "full", pseudonymize: ["email", "phone", "card", "ip"] };
const ADDRESS = "jane@example.com";
const byKind = (text) => text.replace(/\[(\w+):h_\w{16}\]/g, "<$1>");

test.each([
  [`Write to Jane at ${ADDRESS}, or call +1 415 555 0123.`, "Write to Jane at <email>, or call <phone>."],
  [
    `[{"role":"user","content":"Hi\\n${ADDRESS}","card":4111111111111111}]`,
    '[{"role":"user","content":"Hi\\n<email>","card":"<card>"}]',
  ],
  [`{"content":"Hi\\n${ADDRESS}\\n415-555-0123 and th`, '{"content":"Hi\\n<email>\\n<phone> and th'],
  [
    '{ "order": 4111111111111112, "iban": "DE89370400440532013000" }',
    '{ "order": 4111111111111112, "iban": "DE89370400440532013000" }',
  ],
  ["+33\u00a06\u00a012\u00a034\u00a056\u00a078 or 415\u2011555\u20130132", "<phone> or <phone>"],
  ["1\u202f200\u00a0€ on 4111\u202f1111\u202f1111\u202f1111", "1\u202f200\u00a0€ on <card>"],
  ["2019\u20132024, 1\u00a0250\u00a0000\u00a0km", "2019\u20132024, 1\u00a0250\u00a0000\u00a0km"],
  [`Jane\u2013${ADDRESS}`, "Jane\u2013<email>"],
  [`連絡先は${ADDRESS}です`, "連絡先は<email>です"],
  [`${"请".repeat(300)}${ADDRESS}`, `${"请".repeat(300)}<email>`],
  ["用户@例子.广告, петров.ivan@example.com", "<email>, <email>"],
  [
    '{"phone_numbers":["4155550123"],"tel":"4155550123","hotel":"4155550123"}',
    '{"phone_numbers":["<phone>"],"tel":"<phone>","hotel":"4155550123"}',
  ],
])("at tier full, %s stays readable without the listed identifiers", async (text, expected) => {
  expect(byKind((await redactedAttributes({ "input.value": text }, settings))["input.value"])).toBe(expected);
});

test("an address has one pseudonym in every place, secrets still go, and a second pass changes nothing", async () => {
  const attributes = { note: `to ${ADDRESS}`, [ADDRESS]: [{ who: ADDRESS.toUpperCase() }], key: fakeKey() };
  const sent = [
    span({
      name: `mail ${ADDRESS}`,
      statusMessage: ADDRESS,
      attributes,
      resourceAttributes: attributes,
      events: [{ name: ADDRESS, attributes }],
    }),
    logRecord({ body: { content: ADDRESS }, attributes }),
    metric({ points: [{ value: 1n, attributes }] }),
  ];

  for (const item of sent) {
    const out = await redacted(item, settings);
    const text = exported(out);
    expect(text).not.toMatch(/jane|sk-ant/i);
    expect(new Set(text.match(/\[email:\w+\]/g)).size).toBe(1);
    expect(exported(await redacted(out, settings)).match(/\[email:\w+\]/g)).toEqual(text.match(/\[email:\w+\]/g));
  }
});

test("a server's address and a version are no person's", async () => {
  const sent = { "server.address": "10.2.0.14", "app.version": "1.2.3.4", "client.address": "10.2.0.14" };

  expect(await redactedAttributes(sent, settings)).toEqual({
    ...sent,
    "client.address": expect.stringMatching(/^\[ip:/),
  });
});
