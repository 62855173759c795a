import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { calibrate } from "../../processors/calibrate/index.ts";
import { classifyLayers } from "../../processors/classify-layers/index.ts";
import { redact } from "../../processors/redact/index.ts";
import { StatusCode } from "../../src/base/model/span.ts";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { span, START_MS, toolSpan, traces } from "../support/builders.ts";
import { tempDir } from "../support/files.ts";
import { openPipeline, runPipeline } from "../support/pipeline.ts";

const PREFIX = "spanward.calibration.";
const calibrationOf = (attributes) =>
  Object.fromEntries(
    [...attributes].flatMap(([key, value]) => (key.startsWith(PREFIX) ? [[key.slice(PREFIX.length), value]] : [])),
  );
const calibrationsIn = (spans) => judgedCalls(spans).map(({ verdict }) => calibrationOf(verdict));

async function judge(spans, { settings = {}, ...options } = {}) {
  const processors = ["group_by_trace", classifyLayers, [calibrate, { learn: false, ...settings }]];
  return calibrationsIn((await runPipeline({ processors, batches: [traces(spans)], ...options })).spans);
}

const daysAgo = (days) => new Date(START_MS - days * 86_400_000).toISOString();
const claim = (claim_status, extra = {}) => ({
  member_id: "M-7",
  claim_status,
  adjudication_date: "2026-01-05",
  as_of: daysAgo(3),
  ...extra,
});

function claimsRun(first, second, attributes = {}, secondAttributes = {}) {
  const root = span({ statusCode: StatusCode.ok });
  const call = (tool, result, fields) =>
    toolSpan(tool, { parent: root, args: { member_id: "M-7" }, result, statusCode: StatusCode.ok, ...fields });
  return [
    root,
    call("search_claims", first, { attributes }),
    call("check_eligibility", second, { attributes: secondAttributes }),
  ];
}

const fields = ["member_id", "claim_status", "adjudication_date"];
const tools = {
  search_claims: { read_only: true, entity: ["member_id"], fields, timestamp: "as_of", horizon: "30d" },
  check_eligibility: { entity: ["member_id"] },
};
const hints = (days) => ({
  "spanward.hint.fields_requested": fields,
  "spanward.hint.data_age_seconds": BigInt(days * 86_400),
  "spanward.hint.freshness_horizon_seconds": 30n * 86_400n,
});

describe.each([
  ["a contract", tools, () => ({}), {}],
  ["hints", {}, hints, { "spanward.hint.fields_requested": ["claim_status"] }],
])("the claims scenarios, with %s", (_name, tools, attributes, secondAttributes) => {
  test("clean results proceed", async () => {
    expect(
      await judge(claimsRun(claim("approved"), claim("approved"), attributes(3), secondAttributes), { tools }),
    ).toMatchObject([
      { tier: "proceed", basis: "declared", completeness: 1, currency: 0.9, contradiction: false },
      { tier: "proceed", basis: "declared", contradiction: false },
    ]);
  });

  test("a stale, incomplete result is for review", async () => {
    const stale = claim("approved", { adjudication_date: undefined, as_of: daysAgo(45) });

    expect((await judge(claimsRun(stale, claim("approved"), attributes(45)), { tools }))[0]).toEqual({
      tier: "review",
      rule: "incomplete",
      basis: "declared",
      completeness: 0.667,
      missing_fields: ["adjudication_date"],
      currency: 0,
      age_seconds: 45 * 86_400,
      horizon_seconds: 30 * 86_400,
      contradiction: false,
    });
  });

  test("the second of two results that disagree is blocked, and redaction keeps the verdict", async () => {
    const spans = claimsRun(claim("approved"), claim("denied"), attributes(3), secondAttributes);
    const [first, second] = await judge(spans, { tools, processors: ["group_by_trace", calibrate, redact] });

    expect(first.tier).toBe("proceed");
    expect(second).toMatchObject({
      tier: "block",
      rule: "contradiction",
      basis: "declared",
      conflict_tool: "search_claims",
      contradiction: true,
      conflict_span_id: spans[1].spanId,
      conflict_fields: ["claim_status"],
    });
  });
});

test.each([
  ["with", [classifyLayers, calibrate]],
  ["without", [calibrate]],
])("%s classify_layers, a call that gave no answer is unscored and contradicts nothing", async (_name, stages) => {
  const spans = [
    toolSpan("search_claims", { result: claim("denied"), statusCode: StatusCode.error }),
    toolSpan("search_claims", { result: { isError: true, content: [{ type: "text", text: "locked" }] } }),
    toolSpan("search_claims", { result: { resultType: "input_required", inputRequests: {} } }),
    toolSpan("search_claims", { attributes: { [`${PREFIX}tier`]: "proceed", [`${PREFIX}currency`]: 1 } }),
    toolSpan("check_eligibility", { result: claim("approved") }),
  ];

  expect(await judge(spans, { tools, processors: ["group_by_trace", ...stages] })).toEqual([
    ...Array.from({ length: 4 }, () => ({ tier: "unscored" })),
    { tier: "proceed", basis: "declared", contradiction: false, runs_seen: 0n },
  ]);
});

describe("rules", () => {
  const mailRun = () => [
    toolSpan("read_file", { args: { path: "a.txt" }, result: { contract_ref: "ZX-99417-QK" } }),
    toolSpan("send_email", { args: { body: "See ZX-99417-QK" }, attributes: { "app.plan": "free" } }),
    toolSpan("send_email", { args: { body: "Hello" }, result: { sent: 3 } }),
  ];
  const mailTools = { read_file: { server: "filesystem" }, send_email: { outbound: true } };
  const tiersUnder = async (settings) =>
    (await judge(mailRun(), { tools: mailTools, settings })).map(({ tier }) => tier);

  test.each([
    ['contract.outbound && flows.exists(f, f.source_server == "filesystem")', ["proceed", "block", "proceed"]],
    ['server == "filesystem" && layer.execution == "passed" && currency == 1', ["block", "unscored", "proceed"]],
    [
      'attributes[?"app.plan"].orValue("") == "free" && resource["service.name"] == "agent"',
      ["proceed", "block", "proceed"],
    ],
    ['tool.matches("^send_") && arguments.body == "Hello" && result.sent > 2', ["proceed", "unscored", "block"]],
  ])("%s", async (block_when, tiers) => {
    expect(await tiersUnder({ block_when })).toEqual(tiers);
  });

  test("a rule that fails gives review, unless another blocks", async () => {
    const settings = { block_when: ["arguments.amount > 5", 'tool == "read_file"'] };

    expect(await judge(mailRun(), { settings })).toMatchObject([
      { tier: "block", rule: "block_when_2", basis: "declared" },
      { tier: "review", rule: "block_when_1", rule_error: "no_such_key" },
      { tier: "review", rule: "block_when_1", rule_error: "no_such_key" },
    ]);
  });

  function withRuleFile(text) {
    const folder = tempDir();
    writeFileSync(join(folder, "mine.cel"), text);
    return join(folder, "config.yaml");
  }

  test.each([
    [["mine.cel"], "proceed"],
    [["default", "mine.cel"], "block"],
  ])("block_files %j, beside the config", async (block_files, secondTier) => {
    const file = withRuleFile('\ufeff// name: no searching\r\ntool == "search_claims"\r\n');

    expect(
      await judge(claimsRun(claim("approved"), claim("denied")), { file, tools, settings: { block_files } }),
    ).toMatchObject([{ tier: "block", rule: "no_searching" }, { tier: secondTier }]);
  });

  test.each([
    ['tool == "a || b" || (empty || tool == "search_claims") // or || else\n  || tool.size() > 1', ["two", "three"]],
    ['(tool == "x") || !(tool != "search_claims") && (!empty) || (true)', ["two", "three"]],
    ["arguments.absent || contradiction || false", ["one", "two"]],
  ])("a name for each side of || says which held: %s", async (source, rules) => {
    const file = withRuleFile(`// name: one || two || three\n${source}\n`);
    const settings = { block_files: ["mine.cel"] };

    const verdicts = await judge(claimsRun(claim("approved"), claim("denied")), { file, settings });

    expect(verdicts.map(({ rule }) => rule)).toEqual(rules);
  });

  test.each(["empty", "(empty || contradiction)", "empty || contradiction ? true : false", "empty || true || false"])(
    "two names do not fit %s",
    async (source) => {
      const file = withRuleFile(`// name: one || two\n${source}\n`);

      await expect(judge([], { file, settings: { block_files: ["mine.cel"] } })).rejects.toThrow(
        /mine\.cel:2: .*names/,
      );
    },
  );

  test("every rule that does not compile is a config problem", async () => {
    const file = withRuleFile("// fine\ncompletness < 0.5\n");
    const settings = { block_files: ["mine.cel"], review_files: ["absent.cel"], review_when: ["contract.outbond"] };

    await expect(judge([], { file, settings })).rejects.toThrow(/mine\.cel:2:1: .*completness.*absent\.cel.*outbond/s);
  });
});

describe("a run that outlasts the wait", () => {
  const open = (grouping = {}) =>
    openPipeline({
      tools: { "*": { entity: ["member_id"] } },
      processors: [["group_by_trace", { settle: "1s", max_wait: "1s", ...grouping }], classifyLayers, calibrate],
    });

  async function sendApart(pipeline, parts, gapMs = 3000) {
    const verdicts = [];
    for (const part of parts) {
      const before = pipeline.spans.length;
      await pipeline.send(traces(part));
      await pipeline.advance(3000);
      verdicts.push(...calibrationsIn(pipeline.spans.slice(before)));
      await pipeline.advance(gapMs);
    }
    await pipeline.finish();
    return verdicts;
  }

  test("still shows its contradiction, and a resend gets the same verdict", async () => {
    const [root, first, second] = claimsRun(claim("approved"), claim("denied"));
    const verdicts = await sendApart(await open(), [first, second, root, second, first]);

    expect(verdicts.map(({ tier }) => tier)).toEqual(["proceed", "block", "block", "proceed"]);
    expect(verdicts.slice(2)).toEqual([verdicts[1], verdicts[0]]);
  });

  test("says so when its memory is gone", async () => {
    const [, first, second] = claimsRun(claim("approved"), claim("denied"));
    const verdicts = await sendApart(await open({ remember: "10s" }), [first, second], 600_000);

    expect(verdicts[1]).toEqual({ tier: "proceed", basis: "declared", memory: "lost", runs_seen: 0n });
  });

  test("keeps a block when late evidence corrects the call's layers", async () => {
    const [, first, second] = claimsRun(claim("approved"), claim("denied"));
    const late = span({
      parent: second,
      attributes: { "db.system.name": "postgresql", "db.operation.name": "INSERT" },
    });
    const verdicts = await sendApart(await open(), [[first, second], late]);

    expect(verdicts.slice(1)).toEqual([expect.objectContaining({ tier: "block" }), verdicts[1]]);
  });
});

test("order, splitting and repeats within the wait change no verdict", async () => {
  const spans = claimsRun(claim("approved"), claim("denied"));
  spans.push(toolSpan("update_claim", { parent: spans[0], args: { member_id: "M-7" }, result: {} }));
  spans.push(toolSpan("get_claim", { parent: spans[0], result: claim("paid") }));
  const expected = await judge(spans, { tools });

  expect(expected.map(({ tier }) => tier)).toEqual(["proceed", "block", "proceed", "proceed"]);
  await fc.assert(
    fc.asyncProperty(fc.shuffledSubarray([...spans, ...spans], { minLength: spans.length * 2 }), async (sent) => {
      expect(await judge([], { tools, batches: sent.map((one) => traces(one)) })).toEqual(expected);
    }),
    { seed: 7, numRuns: 15 },
  );
});
