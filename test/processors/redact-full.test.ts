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
