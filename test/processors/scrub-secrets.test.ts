import { inspect } from "node:util";
import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { scrubSecrets } from "../../processors/scrub-secrets/index.ts";
import { newScope } from "../../src/base/model/common.ts";
import { newExemplar } from "../../src/base/model/metric.ts";
import { copyBatch } from "../../src/base/otlp/codec.ts";
import { attributes, logRecord, logs, metric, metrics, span, traces } from "../support/builders.ts";
import { corpusSources } from "../support/corpus.ts";
import { randomText } from "../support/fake-secrets.ts";
import { runPipeline } from "../support/pipeline.ts";

const { alnum, digits } = randomText(11);
const newKey = () => `sk-ant-api03-${alnum(40)}`;
const KEY = newKey();
const MARKER = /\[secret:(\w+):[\da-f]{8}\]/g;

const run = (batches, settings = {}) =>
  runPipeline({ processors: [[scrubSecrets, settings]], batches, notesChanges: true });
const dump = (value) =>
  inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity });

/** A copy with every string and key rewritten, and without the stage's own attributes. */
function mapText(value, rewrite) {
  if (typeof value === "string") return rewrite(value);
  if (typeof value !== "object" || value === null) return value;
  if (ArrayBuffer.isView(value)) return rewrite(Buffer.from(value).toString("latin1"));
  if (Array.isArray(value)) return value.map((item) => mapText(item, rewrite));
  const entries = (value instanceof Map ? [...value] : Object.entries(value))
    .filter(([key]) => !key.startsWith("spanward.secrets."))
    .map(([key, item]) => [rewrite(key), mapText(item, rewrite)]);
  return Object.fromEntries(entries);
}

/** One span's attributes after the stage, with each marker cut down to its rule. */
async function scrubbed(values, settings = {}) {
  const { spans } = await run([traces(span({ attributes: values }))], settings);
  return mapText(spans[0].attributes, (text) => text.replace(MARKER, "<$1>"));
}

/** One item of each signal, with `text()` in every field that holds text and `values()` in every attribute map. */
function everySignal(text, values) {
  const source = () => ({
    resource: {
      attributes: attributes(values()),
      droppedAttributesCount: 0,
      schemaUrl: text(),
      entityRefs: [{ schemaUrl: text(), type: text(), idKeys: [text()], descriptionKeys: [text()] }],
    },
    scope: { ...newScope(text(), text()), schemaUrl: text(), attributes: attributes(values()) },
  });
  const exemplars = [{ ...newExemplar(), value: 1n, attributes: attributes(values()) }];
  const { traceId, spanId } = span();
  return [
    traces(
      span({
        ...source(),
        name: text(),
        traceState: `vendor=${text()}`,
        statusCode: 2,
        statusMessage: `400 body: patient Jane Roe ${text()}`,
        attributes: values(),
        events: [{ name: text(), attributes: values() }],
        links: [{ traceId, spanId, traceState: `vendor=${text()}`, attributes: values() }],
      }),
    ),
    logs(
      logRecord({ ...source(), severityText: text(), eventName: text(), body: text(), attributes: values() }),
      logRecord({ body: values() }),
    ),
    metrics(
      metric({
        ...source(),
        name: text(),
        description: text(),
        unit: text(),
        metadata: attributes(values()),
        points: [{ value: 1n, attributes: values(), exemplars }],
      }),
    ),
  ];
}

const itemsOf = (result) => [...result.spans, ...result.logs, ...result.metrics];
const sent = (batches) =>
  ["traces", "logs", "metrics"].flatMap((signal) =>
    batches.filter((batch) => batch.signal === signal).flatMap((batch) => copyBatch(batch).items),
  );

test("a key goes from every place of every signal, and nothing else changes", async () => {
  const batches = everySignal(newKey, () => ({
    text: newKey(),
    [newKey()]: 1n,
    bytes: Buffer.from(`\xff\x01${newKey()}\xfe`, "latin1"),
  }));
  const result = await run(batches);

  expect(mapText(itemsOf(result), (text) => text.replace(MARKER, "KEY"))).toEqual(
    mapText(sent(batches), (text) => text.replace(/sk-ant-api03-\w{40}/g, "KEY")),
  );
  expect(dump([itemsOf(result), result.logLines, result.changes])).not.toContain("sk-ant");
});

test("a key under any names, at any depth, is gone, and a second pass changes nothing", async () => {
  const name = fc.oneof(fc.string(), fc.constantFrom("__proto__", "cursor", "id", "value", "name", "data", "token"));
  const { holder } = fc.letrec((tie) => ({
    holder: fc.oneof(
      { maxDepth: 5 },
      fc.tuple(fc.string(), fc.string()).map(([before, after]) => `${before} ${KEY} ${after}`),
      fc.tuple(fc.string(), tie("holder")),
      fc.tuple(name, tie("holder")).map((entry) => new Map([entry])),
      fc.constant(new Map([[KEY, true]])),
    ),
  }));
  await fc.assert(
    fc.asyncProperty(name, holder, async (key, value) => {
      const once = await run(
        everySignal(
          () => "text",
          () => new Map([[key, value]]),
        ),
      );
      const twice = await run([traces(once.spans), logs(once.logs), metrics(once.metrics)]);
      expect(dump(itemsOf(once))).not.toContain(KEY.slice(-20));
      expect(itemsOf(twice)).toEqual(itemsOf(once));
    }),
    { seed: 3, numRuns: 25 },
  );
});

test("arrays stay arrays, maps stay maps, and counts stay integers", async () => {
  const counts = { "gen_ai.usage.input_tokens": 25n, "gen_ai.request.max_tokens": 4096n, "gen_ai.token.type": "input" };

  expect(
    await scrubbed({
      ...counts,
      access_token: "abc123def456",
      list: ["ok", KEY],
      request: { headers: { authorization: "Bearer abc123def456" } },
      "http.request.header.x-api-key": ["abc123def456"],
      "process.command_args": ["deploy", "--password", "open sesame", "--yes"],
      env: [{ value: "swordfish", name: "DB_PASSWORD" }],
      "headers.0.name": "x-api-key",
      "headers.0.value": "swordfish",
      manifest: { kind: "Secret", data: { dsn: "c3dvcmRmaXNo" } },
      "db.password": 123456n,
    }),
  ).toEqual({
    ...counts,
    access_token: "<token>",
    list: ["ok", "<anthropic>"],
    request: { headers: { authorization: "Bearer <authorization>" } },
    "http.request.header.x-api-key": ["<api_key>"],
    "process.command_args": ["deploy", "--password", "<password>", "--yes"],
    env: [{ value: "<password>", name: "DB_PASSWORD" }],
    "headers.0.name": "x-api-key",
    "headers.0.value": "<api_key>",
    manifest: { kind: "Secret", data: { dsn: "<secret>" } },
    "db.password": "<password>",
  });
});

test("a column of passwords goes from rows that are sent as structured values, and other lists stay", async () => {
  const tables = (password) => ({
    sheet: [["Staff"], ["user", "password"], ["db01prod22", password], ["bob"]],
    result: { data: [[1n, password]], headers: ["id", "password"], tags: ["a", "db01prod22"] },
    described: { columns: [{ name: "password" }, { name: "host" }], rows: [[password, "db01prod22"]] },
    "db.columns": ["id", "host", "password"],
    "db.rows": [[1n, "db01prod22", password]],
    settings: {
      rows: [
        ["name", "value"],
        ["password", "none"],
        ["host01_db02", "5"],
      ],
    },
  });

  expect(await scrubbed(tables("hunter2024"))).toEqual(tables("<password>"));
});

test("keys and metric series that differed still differ", async () => {
  const spellings = [KEY, KEY.replaceAll("-", "%2D"), newKey()];
  const result = await run([
    traces(span({ attributes: Object.fromEntries(spellings.map((key, index) => [key, index])) })),
    metrics(metric({ points: spellings.map((user) => ({ value: 1n, attributes: { user } })) })),
  ]);

  expect([...result.spans[0].attributes.values()].slice(0, 3)).toEqual([0, 1, 2]);
  expect(new Set(result.metrics[0].points.map((point) => point.attributes.get("user"))).size).toBe(3);
});

test("scrubs are counted on the item and by rule, and reported with their place", async () => {
  const leaking = span({ statusMessage: KEY, attributes: { note: `${KEY} password=hunter22` } });
  const result = await run([traces(leaking, span())]);

  expect(result.spans[0].attributes.get("spanward.secrets.count")).toBe(3n);
  expect(result.spans[0].attributes.get("spanward.secrets.rules")).toEqual(["anthropic", "password"]);
  expect(result.spans[1].attributes.size).toBe(0);
  expect(await result.selfMetrics()).toMatch(/^spanward_secrets_scrubbed\w*\{rule="anthropic"\} 2$/m);
  expect(result.changes).toMatchObject([
    { place: "status message", key: "", action: "masked", reason: "secret (anthropic)" },
    { place: "attribute", key: "note", action: "masked", reason: "secret (anthropic, password)" },
  ]);
});

test.each([
  ["adds to an earlier one", { count: 2n, rules: ["jwt", "password"] }, 3n, ["anthropic", "jwt", "password"]],
  ["replaces text that poses as one", { count: "many", rules: ["Jane Roe", 1n] }, 1n, ["anthropic", "custom"]],
  ["replaces one that would overflow", { count: 2n ** 63n - 1n, rules: [] }, 1n, ["anthropic"]],
])("the count of secrets %s", async (_name, earlier, count, rules) => {
  const values = { "spanward.secrets.count": earlier.count, "spanward.secrets.rules": earlier.rules, note: KEY };
  const once = await run([traces(span({ attributes: values })), logs(logRecord({ attributes: values }))]);
  const twice = await run([traces(once.spans), logs(once.logs)]);

  expect(itemsOf(twice).map((item) => Object.fromEntries(item.attributes))).toMatchObject(
    Array(2).fill({ "spanward.secrets.count": count, "spanward.secrets.rules": rules }),
  );
});

describe("settings", () => {
  test("cards are replaced on request, as integers too", async () => {
    const values = {
      int: 4111111111111111n,
      text: "paid with 4111 1111 1111 1111.",
      json: '{"n":4111111111111111}',
      other: 4111111111111112n,
    };

    expect(await scrubbed(values)).toEqual(values);
    expect(await scrubbed(values, { cards: true })).toEqual({
      ...values,
      int: "<card>",
      text: "paid with <card>.",
      json: '{"n":"<card>"}',
    });
  });

  test("own rules reach nested text and integers, and leave markers alone", async () => {
    const pin = `77${digits(6)}`;
    const rules = [
      { name: "acme", pattern: "(?i)acme/(?P<secret>[a-z]{6})" },
      { name: "pin", pattern: "\\b[0-9a-f]{8}\\b" },
    ];

    expect(
      await scrubbed({ a: JSON.stringify({ url: "😀 ACME%2Fabcdef" }), b: BigInt(pin), c: KEY }, { rules }),
    ).toEqual({
      a: '{"url":"😀 ACME%2F<acme>"}',
      b: "<pin>",
      c: "<anthropic>",
    });
  });

  test("own key names count in attributes, JSON and text", async () => {
    const values = { "app.Door_Code": "opensesame", json: '{"door_code":"opensesame"}', text: "DOOR_CODE=opensesame" };

    expect(await scrubbed(values, { keys: ["*door_code"] })).toEqual({
      "app.Door_Code": "<secret>",
      json: '{"door_code":"<secret>"}',
      text: "DOOR_CODE=<secret>",
    });
  });

  test("exceptions keep what they name and no more", async () => {
    const kept = { game_token: "abc123def456", password: "demo-1234", cookie: "sid=abc123def456" };
    const settings = { allow_keys: ["game_*"], allow_values: ["demo-\\d+"], disable: ["cookie"] };

    expect(await scrubbed({ ...kept, game_note: KEY, pwd: "demo-1234x" }, settings)).toEqual({
      ...kept,
      game_note: "<anthropic>",
      pwd: "<password>",
    });
  });

  test.each([
    [{ rules: [{ name: "a", pattern: "swordfish(" }] }, /rules.*pattern.*not an RE2 pattern \(missing closing/],
    [{ rules: [{ name: "a", pattern: "(?=swordfish)" }] }, /no lookaround/],
    [{ rules: [{ name: "My Rule", pattern: "a" }] }, /lower-case/],
    [{ allow_values: ["(swordfish)*"] }, /matches empty text/],
    [{ disable: ["cookies"] }, /disable/],
  ])("mistake %# stops the config from loading, and is not quoted", async (settings, message) => {
    const error = await run([], settings).catch((thrown) => thrown);

    expect(error.message).toMatch(message);
    expect(error.message).not.toContain("swordfish");
  });
});

test.each(corpusSources())("$name loses its secrets and nothing else", async ({ manifest, batches }) => {
  const { secrets } = manifest.canaries;
  const result = await run(batches());
  const withoutSecrets = (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, "GONE"), text);

  const lines = (items, rewrite) =>
    items.map((item) =>
      JSON.stringify(mapText(item, rewrite), (_key, leaf) => (typeof leaf === "bigint" ? `${leaf}n` : leaf)),
    );

  expect(lines(itemsOf(result), (text) => text.replace(MARKER, "GONE"))).toEqual(
    lines(sent(batches()), withoutSecrets),
  );
});

test("a value that was clean under a key excuses no other, and no secret is excused the second time", async () => {
  const definitions = (text) => JSON.stringify([{ name: "search", description: text }]);
  const sent = ["plain", "plain", KEY, KEY, "plain"].map((text) => ({
    "gen_ai.tool.definitions": definitions(text),
    note: text,
  }));
  const named = [{ "env.value": "hunter22" }, { "env.name": "DB_PASSWORD", "env.value": "hunter22" }];
  const { spans } = await run([traces(...[...sent, ...named].map((values) => span({ attributes: values })))]);

  expect(spans.map((one) => one.attributes.get("spanward.secrets.count") ?? 0n)).toEqual([0n, 0n, 2n, 2n, 0n, 0n, 1n]);
});
