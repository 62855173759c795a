import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { marker } from "../../../src/base/text/secret-marker.ts";
import { calibrateAll, calibration } from "../../support/calibration.ts";

const claim = (status, extra = {}) => ({ member_id: "M-1", claim_status: status, ...extra });
const search = (result, args = undefined) => ({ name: "search_claims", result, arguments: args });
const eligibility = (result, args = undefined) => ({ name: "check_eligibility", result, arguments: args });
const order = (status, name = "get_order", extra = {}) => ({
  name,
  arguments: { order_id: "O-1" },
  result: { order_id: "O-1", order_status: status },
  ...extra,
});
const pair = (field, first, second) => [
  search({ member_id: "M-1", [field]: first }),
  eligibility({ member_id: "M-1", [field]: second }),
];
const byMember = { "*": { entity: ["member_id"] } };

test.each([
  ["two tools, one member", [search(claim("approved")), eligibility(claim("denied"))], "claim_status"],
  [
    "a newer timestamp",
    [search(claim("approved", { as_of: "2026-01-01" })), eligibility(claim("denied", { as_of: "2026-02-01" }))],
    "claim_status",
  ],
  ["camelCase", [search(claim("approved")), eligibility({ memberID: "m-1", claimStatus: "denied" })], "claimStatus"],
  [
    "wrappers",
    [search({ data: claim("approved") }), eligibility({ result: { record: claim("denied") } })],
    "claim_status",
  ],
  [
    "a list of records",
    [search({ results: [{ ...claim("denied"), member_id: "M-2" }, claim("approved")] }), eligibility(claim("denied"))],
    "claim_status",
  ],
  [
    "claims listed under their member",
    [search({ member_id: "M-1", claims: [{ claim_id: 1, claim_status: "approved" }] }), eligibility(claim("denied"))],
    "claim_status",
  ],
  [
    "a nested object against a flat field",
    [search(claim("approved")), eligibility({ member_id: "M-1", claim: { status: "denied" } })],
    "claim.status",
  ],
  [
    "an id that only the arguments hold",
    [search(claim("approved")), eligibility({ claim_status: "denied" }, { member_id: "M-1" })],
    "claim_status",
  ],
  [
    "a bare id of the same kind",
    [
      { name: "list_orders", result: [{ id: 7, carrier: "DHL" }] },
      { name: "track_parcel", result: { order_id: "7", carrier: "UPS" } },
    ],
    "carrier",
  ],
  [
    "an id that only one of them has",
    [
      search({ claim_id: "C-1", member_id: 1, eligible: true }),
      eligibility({ plan_id: 9, member_id: 1, eligible: false }),
    ],
    "eligible",
  ],
  ["a number", pair("balance", 120.5, "99"), "balance"],
  ["a name that ends like paging", pair("credit_limit", 500, 9000), "credit_limit"],
  ["a sign", pair("blood_group", "A+", "A-"), "blood_group"],
  ["integers past 2^53", pair("balance", 9007199254740993n, 9007199254740992n), "balance"],
  [
    "one tool name on two servers",
    [order("paid", "get", { server: "a" }), order("void", "get", { server: "b" })],
    "order_status",
  ],
  [
    "a write to another record in between",
    [order("paid"), { name: "refund_order", arguments: { order_id: "O-2" } }, order("void", "lookup_order")],
    "order_status",
  ],
  [
    "a message about the record in between",
    [order("paid"), { name: "send_email", arguments: { body: "O-1 is paid" } }, order("void", "lookup_order")],
    "order_status",
  ],
  ["a long status", pair("claim_status", "approved", "denied_pending_appeal_by_the_member"), "claim_status"],
  [
    "a status inside another object",
    [search(claim("approved")), eligibility({ member_id: "M-1", coverage: { claim_status: "denied" } })],
    "coverage.claim_status",
  ],
  [
    "a distinctive bare id",
    [
      { name: "get_user", result: { id: "u-77", plan: "pro" } },
      { name: "get_billing", result: { id: "u-77", plan: "free" } },
    ],
    "plan",
  ],
  ...["refund_status", "credit_check", "run_order_check", "mcp__store__lookup_order"].map((name) => [
    `a reader named ${name}`,
    [order("paid"), order("void", name)],
    "order_status",
  ]),
  ["a read that denies the write", [order("refunded", "refund_order"), order("paid")], "order_status"],
])("a contradiction is found with %s", (_name, calls, field) => {
  const verdicts = calibrateAll(calls);

  expect(verdicts.at(-1)).toMatchObject({ tier: "block", basis: "inferred", conflictFields: [field] });
  expect(verdicts.at(-1).conflictSpanId).toBe("span-0");
  expect(verdicts.slice(0, -1).filter((verdict) => verdict.contradiction)).toEqual([]);
});

const HARMLESS = [
  ["another entity", [search(claim("approved")), eligibility(claim("denied", { member_id: "M-2" }))]],
  ["timestamps by name", pair("updatedAt", 1767000000, 1767000900)],
  ["timestamps by value", pair("adjudicated", "2026-01-01T10:00:00Z", "Mon, 02 Feb 2026 10:00:00 GMT")],
  ["cursors", pair("next_cursor", "abc", "def")],
  ["free text by name", pair("note", "call back", "done")],
  ["free text by length", pair("finding", "the member was seen on time", "no visit is on file for them")],
  ["letter case", pair("claim_status", "In Review", "IN_REVIEW")],
  ["a number as text", pair("visits", "5", 5)],
  ["money as text", pair("balance", "$1,200.50", 1200.5)],
  ["floating-point dust", pair("balance", 0.1 + 0.2, 0.3)],
  ["a truth value as text", pair("eligible", "Yes", true)],
  ["a code against a label", pair("claim_status", 2, "approved")],
  ["null", pair("claim_status", null, "approved")],
  ["a placeholder", pair("claim_status", "N/A", "approved")],
  ["a masked value", pair("card", "**** 4242", "4000 0000 4242")],
  ["scrubbed values", pair("pin", marker("key", "0123abcd"), marker("key", "4567abcd"))],
  ["bookkeeping", pair("meta", { region_name: "a", shard: 1 }, { region_name: "b", shard: 2 })],
  ["an envelope's status", pair("status", "ok", "active")],
  ["the past", [search(claim("denied", { history: [claim("pending")] })), eligibility(claim("denied"))]],
  [
    "a poll of two replicas",
    [order("paid", "get_order", { server: "10.0.0.1:80" }), order("void", "get_order", { server: "10.0.0.2:80" })],
  ],
  ["a poll", [search(claim("pending")), search(claim("approved")), eligibility(claim("approved"))]],
  ["a poll that sees a change", [search(claim("pending")), eligibility(claim("pending")), search(claim("approved"))]],
  ["the agent's own write", [order("paid"), order("refunded", "refund_order"), order("refunded", "lookup_order")]],
  [
    "a write whose result was not recorded",
    [order("paid"), { name: "cancelOrder", arguments: { id: "O-1" } }, order("cancelled", "lookup_order")],
  ],
  ...["mcp__search__refund_order", "expedite_order", "check_in", "update_order_status"].map((name) => [
    `a write named ${name}`,
    [order("paid"), order("void", name)],
  ]),
  [
    "a write known only by the status that it was given",
    [order("paid"), order("held", "order_workflow", { arguments: { order_id: "O-1", order_status: "held" } })],
  ],
  ...["details", "recommendation", "source_system", "tool", "total_results", "last_sync"].map((name) => [
    `the reply's own ${name}`,
    pair(name, "one", "two"),
  ]),
  ["a write with nothing recorded", [order("paid"), { name: "cancel_order" }, order("cancelled", "lookup_order")]],
  [
    "a write in SQL",
    [
      order("paid"),
      { name: "execute_sql", arguments: { sql: "update orders set void = true where id = 'O-1'" } },
      order("void", "lookup_order"),
    ],
  ],
  ["a write that had only begun", [order("queued", "create_order"), order("shipped")]],
  [
    "a read during a write",
    [order("refunded", "refund_order", { startMs: 0, endMs: 9 }), order("paid", "get_order", { startMs: 1, endMs: 2 })],
  ],
  [
    "one of a member's several claims",
    [search([claim("approved", { claim_id: 1 }), claim("denied", { claim_id: 2 })]), eligibility(claim("denied"))],
  ],
  [
    "several claims that come second",
    [
      eligibility(claim("denied")),
      search({ member_id: "M-1", claims: [{ claim_status: "approved" }, { claim_status: "denied" }] }),
    ],
  ],
];

test.each(HARMLESS)("no contradiction comes of %s, with or without a contract", (_name, calls) => {
  const tools = { ...byMember, "*order*": { entity: ["order_id"] } };

  for (const verdicts of [calibrateAll(calls), calibrateAll(calls, { tools })]) {
    expect(verdicts.filter((verdict) => verdict.contradiction)).toEqual([]);
    expect(verdicts.at(-1)).toMatchObject({ tier: "proceed", contradiction: false });
  }
});

test.each([
  ...["status", "state", "name", "amount", "totalAmount", "amount_cents"].map((name) => [
    `a bare ${name}`,
    pair(name, "one", "two"),
  ]),
  ["another claim", [search(claim("approved", { claim_id: 1 })), eligibility(claim("denied", { claim_id: 2 }))]],
  [
    "claims fetched one by one",
    [
      search(claim("approved", { claim_id: 1 })),
      search(claim("denied", { claim_id: 2 })),
      eligibility(claim("denied")),
    ],
  ],
  ["another year", [search(claim("approved"), { year: 2025 }), eligibility(claim("denied"), { year: 2026 })]],
  [
    "order 7 and user 7",
    [
      { name: "get_order", result: { id: 7, country: "DE" } },
      { name: "get_user", result: { id: 7, country: "FR" } },
    ],
  ],
  [
    "one customer's order and invoice",
    [
      { name: "get_order", result: { order_id: 1, customer_id: 5, payment_method: "card" } },
      { name: "get_invoice", result: { invoice_id: 2, customer_id: 5, payment_method: "wire" } },
    ],
  ],
  [
    "a member and their dependant",
    [
      search({ member_id: 1, dependants: [{ dependant_id: 2, height: 90 }] }),
      eligibility({ member_id: 1, height: 180 }),
    ],
  ],
  [
    "billing and shipping addresses",
    [search({ member_id: 1, billing: { city: "Bonn" } }), eligibility({ member_id: 1, shipping: { city: "Lyon" } })],
  ],
  [
    "a cart and a wish list",
    [
      { name: "get_cart", result: { user_id: 1, items: [{ product: "tea" }] } },
      { name: "get_wishlist", result: { user_id: 1, items: [{ product: "pot" }] } },
    ],
  ],
  [
    "two things in one warehouse",
    [
      { name: "get_stock", arguments: { warehouse_id: 1, item: "bolt" }, result: { on_hand: 5 } },
      { name: "check_shelf", arguments: { warehouse_id: 1, item: "nut" }, result: { on_hand: 9 } },
    ],
  ],
  [
    "another date",
    [search(claim("approved"), { date: "2026-01-01" }), eligibility(claim("denied"), { date: "2025-01-01" })],
  ],
  [
    "another machine",
    [search(claim("approved", { instance_id: 1 })), eligibility(claim("denied", { instance_id: 2 }))],
  ],
  [
    "an order and an invoice that go by their numbers",
    [
      { name: "get_order", result: { order_number: "O-1", customer_id: 5, tax: 3 } },
      { name: "get_invoice", result: { invoice_number: "I-2", customer_id: 5, tax: 4 } },
    ],
  ],
  ["a shared request id", [search({ request_id: 1, plan: "a" }), eligibility({ request_id: 1, plan: "b" })]],
])("without a contract, no contradiction comes of %s", (_name, calls) => {
  expect(calibrateAll(calls).map((verdict) => verdict.contradiction)).toEqual(calls.map(() => false));
});

test("a request id that differs does not hide a contradiction", () => {
  const calls = [search(claim("approved", { requestId: "a" })), eligibility(claim("denied", { requestId: "b" }))];

  expect(calibrateAll(calls)[1].conflictFields).toEqual(["claim_status"]);
});

test.each([
  ["both tools, for a generic name", byMember, pair("status", "open", "shut"), "declared"],
  ["one tool", { search_claims: { entity: ["member_id"] } }, pair("plan", "gold", "iron"), "declared"],
  ["one tool, for a generic name", { search_claims: { entity: ["member_id"] } }, pair("status", "a", "b"), "inferred"],
  [
    "an entity that looks like no id",
    { search_claims: { entity: ["plate"] } },
    [search({ plate: "B 12", colour: "red" }), eligibility({ plate: "b 12", colour: "blue", owner_id: 1 })],
    "declared",
  ],
])("a contract on %s blocks", (_name, tools, calls, basis) => {
  expect(calibrateAll(calls, { tools })[1]).toMatchObject({ tier: "block", basis });
});

test("a contract on orders does not compare an order's status with its shipment's", () => {
  const calls = [
    { name: "get_order", result: { order_id: 1, status: "paid" } },
    { name: "get_shipment", result: { order_id: 1, shipment_id: 2, status: "lost" } },
  ];

  expect(calibrateAll(calls, { tools: { get_order: { entity: ["order_id"] } } })[1].contradiction).toBe(false);
});

test("neither the memory nor the verdict holds content", () => {
  const run = calibration();
  const result = (role) => ({ account_id: "acct-zebra", "ada@example.com": role });
  run.calibrate(search(result("quokka")));
  const verdict = run.calibrate(eligibility(result("wombat")));

  expect(verdict.conflictFields).toEqual([expect.stringMatching(/^h_[\da-f]{16}$/)]);
  expect(JSON.stringify([run.memory, verdict])).not.toMatch(/zebra|quokka|wombat|example/);
});

test("the memory stays bounded, says that it overflowed, and still finds recent conflicts", () => {
  const run = calibration();
  for (let member = 0; member < 10_000; member++) run.calibrate(search(claim("approved", { member_id: member })));

  expect(JSON.stringify(run.memory).length).toBeLessThan(1_500_000);
  expect(run.calibrate(eligibility(claim("denied", { member_id: 9_999 })))).toMatchObject({ tier: "block" });
  expect(run.calibrate(eligibility(claim("denied", { member_id: 0 })))).toMatchObject({
    contradiction: undefined,
    memory: "overflowed",
  });
});

test.each([
  ["a result too long to read whole", Array.from({ length: 5000 }, (_, id) => claim("paid", { member_id: id }))],
  ["an id that very many records share", Array.from({ length: 100 }, () => claim("paid"))],
])("%s is said to be only partly compared", (_name, result) => {
  expect(calibrateAll([search(result)])[0]).toMatchObject({ contradiction: undefined, memory: "overflowed" });
});

const calls = fc.array(
  fc.record({
    name: fc.constantFrom("search_claims", "check_eligibility", "get_claim", "update_claim"),
    result: fc.record(
      {
        member_id: fc.constantFrom("M-1", "M-2"),
        claim_id: fc.constantFrom(1, 2),
        claim_status: fc.constantFrom("approved", "denied"),
        plan: fc.constantFrom("gold", "iron"),
      },
      { requiredKeys: ["member_id"] },
    ),
  }),
  { maxLength: 12 },
);

test("storing the memory between calls, and sending calls again, changes no verdict", () => {
  fc.assert(
    fc.property(calls, (drawn) => {
      const run = calibration();
      const sent = drawn.map((call, turn) => ({ ...call, id: `${turn}`, spanId: `span-${turn}`, startMs: turn }));
      const stored = sent.map((call) => {
        run.memory = JSON.parse(JSON.stringify(run.memory));
        return run.calibrate(call);
      });

      expect(stored).toEqual(calibrateAll(sent));
      expect(sent.map((call) => run.calibrate(call))).toEqual(stored);
    }),
    { seed: 7, numRuns: 300 },
  );
});

test("tools that read one unchanging world never contradict each other", () => {
  const world = fc.array(fc.constantFrom("approved", "denied", "pending"), { minLength: 4, maxLength: 4 });
  const read = fc.record({
    name: fc.constantFrom("get_a", "get_b", "get_c"),
    ids: fc.subarray([0, 1, 2, 3]),
    camel: fc.boolean(),
  });
  fc.assert(
    fc.property(world, fc.array(read, { maxLength: 10 }), (statuses, reads) => {
      const row = (id, camel) =>
        camel
          ? { memberId: id % 2, claimId: `${id}`, claimStatus: statuses[id].toUpperCase() }
          : { member_id: id % 2, claim_id: id, claim_status: statuses[id] };
      const verdicts = calibrateAll(
        reads.map(({ name, ids, camel }) => ({ name, result: ids.map((id) => row(id, camel)) })),
      );

      expect(verdicts.filter((verdict) => verdict.contradiction !== false)).toEqual([]);
    }),
    { seed: 7, numRuns: 200 },
  );
});

test("any JSON gets a verdict with scores in range, and never contradicts itself", () => {
  const key = fc.constantFrom(
    "id",
    "member_id",
    "data",
    "status",
    "plan",
    "as_of",
    "claims",
    "__proto__",
    "constructor",
  );
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 4 },
      fc.jsonValue({ maxDepth: 0 }),
      fc.array(tie("json"), { maxLength: 3 }),
      fc.dictionary(key, tie("json")),
    ),
  }));
  const tools = { "*": { fields: ["plan", "claims.status"], timestamp: "as_of", horizon: "1d" } };
  fc.assert(
    fc.property(json, json, (result, args) => {
      const [, verdict] = calibrateAll(
        [
          { ...search(result, args), server: "a" },
          { ...search(result, args), server: "b" },
        ],
        { tools },
      );

      expect(verdict.contradiction).toBe(false);
      for (const score of [verdict.completeness ?? 1, verdict.currency ?? 1])
        expect(Math.abs(score - 0.5)).toBeLessThanOrEqual(0.5);
    }),
    { seed: 7, numRuns: 500 },
  );
});
