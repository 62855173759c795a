import { describe, expect, test } from "@jest/globals";
import { z } from "zod";
import { registry } from "../../src/cli/registry/registry.ts";
import { span, toolSpan, traces } from "../support/builders.ts";
import { runPipeline } from "../support/pipeline.ts";
import { exported, fakeKey, HASHED, redacted, redactedAttributes, verdictsOf } from "../support/redaction.ts";

describe("what a sender writes under spanward.", () => {
  test.each([
    ["spanward.call.state", "failed", "failed"],
    ["spanward.call.state", "jane", undefined],
    ["spanward.call.state", ["failed"], undefined],
    ["spanward.layer.evidence_span_id", "jane", undefined],
    ["spanward.call.attempt", 4111111111111111n, undefined],
    ["spanward.layer.rule", "jane", undefined],
    ["spanward.vault.ref", "jane", undefined],
    ["spanward.gate.rule", "jane-roe", HASHED],
    ["spanward.gate.rule", "no_refund_over_limit", "no_refund_over_limit"],
    ["spanward.gate.calibration.rule_error", "jane", HASHED],
    ["spanward.gate.calibration.rule_error", "int_conversion_error", "int_conversion_error"],
    ["spanward.gate.rule", "block_when_2", "block_when_2"],
    ...["contradiction", "mostly_incomplete", "incomplete", "stale"].map((rule) => ["spanward.gate.rule", rule, rule]),
    ["spanward.note", "jane", undefined],
    ["spanward.hint.outcome", "verified", "verified"],
    ["spanward.hint.data_age_seconds", 90n, 90n],
    ["spanward.hint.idempotency_key", "jane", HASHED],
    ["spanward.hint.fields_requested", ["jane"], [HASHED]],
  ])("%s = %p leaves as %p", async (key, value, expected) => {
    expect((await redactedAttributes({ [key]: value }))[key]).toEqual(expected);
  });

  test("keeps a gate's rule name when allow lists it", async () => {
    const sent = { "spanward.gate.rule": "no-pii" };

    expect(await redactedAttributes(sent, { allow: ["spanward.gate.rule"] })).toMatchObject(sent);
  });

  test("gains nothing from allow, from our event's name, or from the stages that own the key", async () => {
    const forged = { "spanward.layer.rule": "jane", "spanward.run.servers": ["jane"], source_field: "jane" };
    const sent = () =>
      span({ attributes: forged, resourceAttributes: forged, events: [{ name: "spanward.flow", attributes: forged }] });

    const alone = await redacted(sent(), { allow: ["spanward.*"] });
    const { spans } = await runPipeline({ batches: [traces(sent())] });

    expect(exported([alone, spans])).not.toContain("jane");
  });
});

test("the name of a user's rule stays, however it is spelled", async () => {
  const key = "spanward.calibration.rule";
  const ruler = {
    type: "ruler",
    description: "Names a rule.",
    config: z.strictObject({}),
    writes: [{ key, shape: "name", description: "The rule." }],
    create: () => ({ span: ({ attributes }) => void attributes.set(key, "older than 2026") }),
  };

  const { spans } = await runPipeline({ batches: [traces(span())], processors: [ruler, "redact"] });

  expect(spans[0].attributes.get(key)).toBe("older than 2026");
});

describe("the default chain", () => {
  const withoutRedact = registry.defaultChain.filter(({ type }) => type !== "redact");

  test("does not let content out through the names that its stages copy", async () => {
    const value = "7c1f0b52e9d84a36";
    const sent = [
      toolSpan("find", { result: { "jane-roe": value }, attributes: { "gen_ai.jane-roe": 1n } }),
      toolSpan("send", {
        args: { "jane-roe": value },
        attributes: { "spanward.hint.outcome": "absent", "spanward.hint.outcome_method": "asked-jane" },
      }),
      toolSpan("pay", { statusCode: 2, attributes: { "error.type": "jane-roe" } }),
    ];

    const judged = await runPipeline({ batches: [traces(sent)], processors: withoutRedact });
    const { spans } = await runPipeline({ batches: [traces(sent)] });

    expect(exported(judged.spans.map(verdictsOf))).toContain("jane");
    expect(exported(spans)).not.toContain("jane");
  });

  test.each(["jroe", "jroe_smith", "jroe.smith"])("hashes %s where it keys a map or is a made-up key", async (who) => {
    const value = "7c1f0b52e9d84a36";
    const sent = [
      toolSpan("find", { result: { users: { [who]: { iban: value } } }, attributes: { [`gen_ai.${who}`]: 1n } }),
      toolSpan("send", { args: { payees: [{ iban: value }] } }),
    ];

    const text = exported((await runPipeline({ batches: [traces(sent)] })).spans);

    expect(text).not.toMatch(/jroe|smith/);
    expect(text).toMatch(/"users(?:\.h_\w{16})+\.iban"/);
    expect(text).toContain('"payees[].iban"');
    expect(text).toContain('"unknown_key:gen_ai.h_');
  });
});

test.each([
  ["metadata", "vault", true],
  ["structured", "vault", true],
  ["full", "vault", false],
  ["metadata", "nop", false],
])("at tier %s beside a %s exporter, a span has a vault reference: %p", async (tier, exporter, hasReference) => {
  const sent = span();
  const config = {
    receivers: { otlp: { protocols: { http: {} } } },
    processors: { redact: { tier } },
    exporters: { [exporter]: {} },
    service: { pipelines: { traces: { receivers: ["otlp"], processors: ["redact"], exporters: [exporter] } } },
  };

  const { spans } = await runPipeline({
    config,
    batches: [traces(sent)],
  });

  expect(spans[0].attributes.get("spanward.vault.ref")).toBe(
    hasReference ? `${sent.traceId}/${sent.spanId}` : undefined,
  );
});

test("each key is reported with what happened, why, and the allow entry that keeps it", async () => {
  const attributes = {
    "gen_ai.tool.name": "pour",
    "error.type": "no plan for Jane",
    "brew.bean": "Kochere",
    "llm.input_messages.0.message.content": "Hello",
    "owner.jane@example.com": 1n,
    [`note.${fakeKey()}`]: 1n,
  };
  const run = (settings) =>
    runPipeline({
      batches: [traces(span({ name: "get jane", attributes }))],
      processors: [["redact", settings]],
      notesChanges: true,
    });

  const { changes } = await run({});

  expect(changes).toEqual(
    expect.arrayContaining(
      [
        { key: "gen_ai.tool.name", action: "kept", reason: "on the allowlist" },
        { key: "error.type", action: "masked", allow: "error.type" },
        { key: "brew.bean", action: "removed", reason: "not on the allowlist", allow: "brew.bean" },
        { key: "llm.input_messages.0.message.content", action: "removed", allow: "llm.input_messages.*" },
        { place: "span name", action: "masked" },
      ].map((change) => expect.objectContaining(change)),
    ),
  );
  expect(JSON.stringify(changes.map(({ key, reason, allow }) => [key, reason, allow]))).not.toMatch(/jane|sk-ant/i);
  const { spans } = await run({ allow: changes.flatMap(({ allow }) => allow ?? []) });
  expect(exported(spans)).toMatch(/no plan for Jane.*Kochere.*Hello/);
});
