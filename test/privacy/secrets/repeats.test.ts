import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { jsonToValue, valueToJson } from "../../../src/base/json/json.ts";
import { MasterKey } from "../../../src/base/keys/key.ts";
import { CleanTextCache } from "../../../src/privacy/secrets/clean-text-cache.ts";
import { Scrubber } from "../../../src/privacy/secrets/scrubber.ts";
import { scrubbingStage } from "../../../src/privacy/secrets/stage.ts";
import { span } from "../../support/builders.ts";
import { randomText } from "../../support/fake-secrets.ts";

const { hash } = new MasterKey("one");
const scrubber = new Scrubber({ hash });
const { alnum, b64 } = randomText(5);
const [KEY, RANDOM] = [`sk-ant-api03-${alnum(40)}`, alnum(32)];
const filler = (length) => "and so on ".repeat(length / 10);
const said = (content) => ({ role: "user", content });

/** How instrumentations record a conversation. */
const RECORDINGS = {
  "one JSON string": (messages) => ({ "gen_ai.input.messages": JSON.stringify(messages) }),
  "a request": (messages) => ({ "input.value": JSON.stringify({ turn: messages.length ** 3, messages }, null, 1) }),
  "structured values": (messages) => ({ "gen_ai.input.messages": jsonToValue(messages) }),
  "flattened attributes": (messages) =>
    Object.fromEntries(messages.map((one, index) => [`llm.input_messages.${index}.message`, JSON.stringify(one)])),
};

function scrubbed(stage, attributes, traceId) {
  const sent = span({ traceId, attributes });
  stage.span(sent);
  return JSON.stringify(valueToJson(sent.attributes));
}

test("a span comes out as from a full search, whatever came before it in its trace", async () => {
  // Many are clean by themselves, and a secret only after or before another.
  const message = fc.oneof(
    fc.constantFrom(300, 1100).map((length) => said(filler(length))),
    fc.constantFrom(
      said(`${filler(1100)}${KEY}`),
      said(`${filler(1100)}password:`),
      said("hunter2024"),
      said(KEY.slice(0, 20)),
      said(KEY.slice(20)),
      { note: filler(1100), log: "-----BEGIN PRIVATE KEY-----" },
      { note: filler(1100), log: b64(64) },
      { note: filler(1100), log: "-----END PRIVATE KEY-----" },
      { note: filler(1100), data: { dsn: "c3dvcmRmaXNo" } },
      { kind: "Secret" },
      { note: filler(1100), value: "hunter2024", other: RANDOM },
      [said(filler(1100)), said(filler(1100))],
      ["password", "user"],
      [said(filler(1100)), said(filler(300)), "hunter2024"],
      "--password",
      "hunter2024",
    ),
  );
  const recording = fc.constantFrom(
    ...Object.values(RECORDINGS),
    (messages) => ({ password: JSON.stringify(messages) }),
    (messages) => ({ note: JSON.stringify({ name: "api_key", value: messages }) }),
    (messages) => ({ note: JSON.stringify({ name: "sentence", value: messages }) }),
    (messages) => ({ note: JSON.stringify(messages).slice(0, -30) }),
    (messages) => ({ note: `${JSON.stringify(messages).slice(0, -1)} is the password: hunter2024` }),
  );
  // A turn adds messages, and now and then replaces an earlier one.
  const turn = fc.record({
    added: fc.array(message, { maxLength: 2 }),
    edit: fc.option(fc.tuple(fc.nat(), message), { freq: 2 }),
    recordings: fc.array(recording, { minLength: 1, maxLength: 3 }),
    isNewRequest: fc.boolean(),
  });
  const { traceId } = span();
  await fc.assert(
    fc.asyncProperty(fc.array(turn, { minLength: 2, maxLength: 6 }), async (turns) => {
      const stage = scrubbingStage(scrubber);
      const messages = [];
      for (const { added, edit, recordings, isNewRequest } of turns) {
        if (edit) messages.splice(edit[0] % (messages.length + 1), 1, edit[1]);
        messages.push(...added);
        for (const record of recordings) {
          const alone = scrubbed(scrubbingStage(scrubber), record(messages), traceId);
          expect(scrubbed(stage, record(messages), traceId)).toBe(alone);
        }
        if (isNewRequest) await Promise.resolve();
      }
    }),
    { seed: 3, numRuns: 100 },
  );
});

test("a text is scrubbed alike whatever key it had before, and whatever text of its length came before", () => {
  const value = fc.constantFrom(
    KEY,
    RANDOM,
    alnum(32),
    "hunter22",
    JSON.stringify(["api_key", RANDOM]),
    alnum(200),
    "",
  );
  const key = fc.constantFrom("note", "password", "page_cursor", "item.id", "llm.tools.0.tool.json_schema", "a.0.key");
  const { traceId } = span();
  fc.assert(
    fc.property(fc.array(fc.dictionary(key, value)), (sent) => {
      const stage = scrubbingStage(scrubber);
      for (const attributes of sent) {
        expect(scrubbed(stage, attributes, traceId)).toBe(scrubbed(scrubbingStage(scrubber), attributes, traceId));
      }
    }),
    { seed: 3, numRuns: 50 },
  );
});

test("the lists of one text cannot call for a long digest each", () => {
  const text = `[${filler(2000)}}]`;
  const passages = new CleanTextCache().passagesIn(text);
  passages.add(1, text.length - 1, 0);

  const lengths = Array.from({ length: 100 }, () => passages.lengthAt(1, 0));

  expect([lengths[0], lengths.at(-1)]).toEqual([text.length - 2, 0]);
});

const logged = (log) => ({ note: filler(1100), log });
const [data, material] = [{ note: filler(1100), data: { dsn: "c3dvcmRmaXNo" } }, b64(64)];
const row = [said(filler(300)), said(filler(1100))];
const command = [said(filler(300)), "--password", said(filler(1100))];

test.each([
  ["a later kind", "c3dvcmRmaXNo", [data, said("ok")], [data, said("ok"), { kind: "Secret" }]],
  [
    "an earlier line",
    material,
    [logged("-----BEGIN CERTIFICATE-----"), logged(material)],
    [logged("-----BEGIN PRIVATE KEY-----"), logged(material)],
  ],
  [
    "a header",
    "hunter2024",
    [
      ["a", "b", "c"],
      [...row, "ok"],
    ],
    [
      ["a", "b", "password"],
      [...row, "hunter2024"],
    ],
  ],
  [
    "a described column",
    "hunter2024",
    [{ columns: [{ name: "password", note: filler(1100) }, { name: "user" }], rows: [] }],
    [{ columns: [{ name: "password", note: filler(1100) }, { name: "user" }], rows: [["hunter2024", "ann"]] }],
  ],
  ["an earlier flag", "hunter2024", [...command, said("ok")], [...command, "hunter2024"]],
])("text that was clean excuses nothing that %s makes a secret", (_name, secret, before, after) => {
  const stage = scrubbingStage(scrubber);
  const record = RECORDINGS["one JSON string"];
  const { traceId } = span();

  expect(scrubbed(stage, record(before), traceId)).not.toContain("[secret:");
  expect(scrubbed(stage, record(after), traceId)).not.toContain(secret);
});

describe.each(Object.entries(RECORDINGS))("a conversation as %s", (_name, record) => {
  test("is searched once in a trace, over many requests, and again in another trace", async () => {
    const searched = [];
    const rules = [{ name: "spy", find: (text) => searched.push(...(text.match(/^turn \d+/) ?? [])) }];
    const stage = scrubbingStage(new Scrubber({ hash, rules }));
    const turns = Array.from({ length: 8 }, (_, index) => `turn ${index}`);
    const messages = turns.map((turn) => said(`${turn} ${filler(1100)}`));
    const { traceId } = span();

    for (let count = 2; count <= turns.length; count++) {
      scrubbed(stage, record(messages.slice(0, count)), traceId);
      await Promise.resolve();
    }
    expect(searched).toEqual(turns);

    scrubbed(stage, record(messages), "ab".repeat(16));
    expect(searched).toEqual([...turns, ...turns]);
  });
});
