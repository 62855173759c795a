import { expect, test } from "@jest/globals";
import { START_MS } from "../../support/builders.ts";
import { calibrateAll } from "../../support/calibration.ts";

const DAY_MS = 86_400_000;
const daysAgo = (days) => new Date(START_MS - days * DAY_MS).toISOString();
const score = (call, contract = {}, settings = {}) =>
  calibrateAll([{ name: "search_claims", startMs: START_MS - 1, ...call }], {
    tools: { search_claims: contract },
    settings,
  })[0];

const fields = ["member_id", "claim_status", "paid"];
const whole = { member_id: 1, claim_status: "", paid: false };

test.each([
  ["falsy values", whole, 1, "proceed"],
  ["a missing field", { member_id: 1, paid: 0 }, 0.667, "review"],
  ["null fields", { member_id: 1, claim_status: null, paid: null }, 0.333, "block"],
  ["camelCase under a wrapper", { data: { memberId: 1, ClaimStatus: "a", PAID: 1 } }, 1, "proceed"],
  ["fields on two levels", { member_id: 1, claims: [{ claim_status: "a", paid: 1 }] }, 1, "proceed"],
  ["records under a name that is often free text", { messages: [whole, whole] }, 1, "proceed"],
  ["fields under a summary", { member_id: 1, summary: { claim_status: "a", paid: 1 } }, 1, "proceed"],
  ["a list with one poor record", [whole, { member_id: 2 }], 0.667, "review"],
  ["a field that only the history has", { member_id: 1, paid: 1, history: [{ claim_status: "a" }] }, 0.667, "review"],
  ["an empty list beside the answer", { member_id: 1, tags: [], errors: [] }, 0.333, "block"],
  ["an empty object", {}, 0, "block"],
  ["null", null, 0, "block"],
])("completeness of %s", (_name, result, completeness, tier) => {
  expect(score({ result }, { fields })).toMatchObject({ completeness, tier, basis: "declared" });
});

test.each([
  [{}, "block", "mostly_incomplete"],
  [{ member_id: 1, paid: 0, as_of: daysAgo(1) }, "review", "incomplete"],
  [{ ...whole, as_of: daysAgo(20) }, "review", "stale"],
])("the shipped rules name the condition that held for %j", (result, tier, rule) => {
  expect(score({ result }, { fields, timestamp: "as_of", horizon: "30d" })).toMatchObject({ tier, rule });
});

test("a declared timestamp is found in the reply's metadata", () => {
  const result = { data: whole, meta: { as_of: daysAgo(3) } };

  expect(score({ result }, { timestamp: "as_of", horizon: "30d" })).toMatchObject({ currency: 0.9, tier: "proceed" });
});

test("a field may be a path", () => {
  const result = { plan: { name: "gold" }, owner: { city: "Bonn" }, rows: [{ id: 1 }], "a.b": 1 };

  expect(score({ result }, { fields: ["$.plan.name", "rows[].id", "a.b", "plan.city"] }).completeness).toBe(0.75);
});

test.each([
  [[]],
  [{ results: [], total: 0, took_ms: 3 }],
  [{ member_id: 1, claims: [] }],
  [{ data: { items: [] }, status: "ok", keyword: "flu" }],
  [{ columns: ["member_id"], rows: [] }],
  [{ encounters: [], message: "Nothing found" }],
])("%j is an answer, not an incomplete or stale one", (result) => {
  expect(score({ result }, { fields, timestamp: "as_of", horizon: "1d" })).toMatchObject({
    tier: "proceed",
    completeness: undefined,
    currency: undefined,
  });
});

test("no score blocks an empty list, and a rule can still ask for its review", () => {
  const call = { result: [], hints: { dataAgeSeconds: 10, freshnessHorizonSeconds: 1 } };

  expect(score(call, {}, { block_when: "currency < 0.1" }).tier).toBe("review");
  expect(score({ result: [] }, {}, { review_when: "empty" }).tier).toBe("review");
});

test("text in place of the requested fields is for review", () => {
  expect(score({ result: '{"member_id":1,"claim_st' }, { fields })).toMatchObject({
    tier: "review",
    rule: "unreadable_result",
    completeness: undefined,
  });
});

test("the fields that the arguments ask for give an inferred score", () => {
  const result = { plan: "gold" };

  expect(score({ result, arguments: { select: "plan, city, zip" } })).toMatchObject({
    tier: "review",
    rule: "mostly_incomplete",
    basis: "inferred",
    missingFields: ["city", "zip"],
  });
  expect(score({ result, arguments: { fields: ["summary"] } }).completeness).toBeUndefined();
});

test.each([
  ["a fresh result", { as_of: daysAgo(3) }, 0.9, "proceed"],
  ["an ageing one", { data: { asOf: daysAgo(20) } }, 0.333, "review"],
  ["one past its horizon", { as_of: daysAgo(31) }, 0, "review"],
  ["one from the future", { as_of: daysAgo(-1) }, 1, "proceed"],
  ["a list, by its oldest record", [{ as_of: daysAgo(0) }, { as_of: daysAgo(15) }], 0.5, "review"],
  ["a missing timestamp", { updated_at: daysAgo(0) }, 0, "review"],
  ["an unreadable timestamp", { as_of: "recently" }, 0, "review"],
])("currency of %s", (_name, result, currency, tier) => {
  expect(score({ result }, { timestamp: "as_of", horizon: "30d" })).toMatchObject({
    currency,
    tier,
    basis: "declared",
  });
});

test("with only a horizon, the timestamp is inferred", () => {
  expect(score({ result: { updatedAt: daysAgo(15) } }, { horizon: "30d" })).toMatchObject({
    currency: 0.5,
    basis: "inferred",
  });
  expect(score({ result: { created_at: daysAgo(99) } }, { horizon: "30d" }).currency).toBeUndefined();
});

test("hints win over the contract", () => {
  const hints = { fieldsRequested: ["plan", "city"], dataAgeSeconds: 25, freshnessHorizonSeconds: 100 };
  const result = { ...whole, plan: "gold", as_of: daysAgo(99) };

  expect(score({ result, hints }, { fields, timestamp: "as_of", horizon: "30d" })).toMatchObject({
    completeness: 0.5,
    currency: 0.75,
  });
});

test("with no basis, the scores are left off", () => {
  expect(score({ result: { as_of: daysAgo(999) } })).toEqual({
    tier: "proceed",
    basis: "inferred",
    contradiction: false,
  });
});

test("with no result, only hints give a score", () => {
  expect(score({}, { fields, timestamp: "as_of", horizon: "1d" })).toEqual({ tier: "unscored" });
  expect(score({ hints: { dataAgeSeconds: 86_400 } }, { fields, horizon: "1d" })).toEqual({
    tier: "review",
    rule: "stale",
    basis: "declared",
    currency: 0,
    ageSeconds: 86_400,
    horizonSeconds: 86_400,
  });
});

test("a result is blocked only when that stands without the inferred scores", () => {
  const tools = {
    check_eligibility: { fields: ["member_id", "plan", "a", "b", "c", "d"] },
    get_plan: { fields: ["plan"] },
  };
  const verdicts = calibrateAll(
    ["search_claims", "check_eligibility", "get_plan"].map((name) => ({ name, result: { member_id: 1, plan: name } })),
    { tools },
  );

  expect(verdicts.slice(1)).toMatchObject([
    { tier: "block", contradiction: true, basis: "declared" },
    { tier: "review", contradiction: true, basis: "inferred" },
  ]);
});
