import { describe, expect, test } from "@jest/globals";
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
    "the id that both calls asked for",
    [
      search({ claim_id: "C-1", member_id: 1, eligible: true }, { member_id: 1 }),
      eligibility({ plan_id: 9, member_id: 1, eligible: false }, { member_id: 1 }),
    ],
    "eligible",
  ],
  [
    "a map that is keyed by ids",
    [
      { name: "get_order", result: { order_id: 1, items: [{ item_id: "881", product_id: "5", weight: 3 }] } },
      { name: "get_product", result: { product_id: "5", variants: { 881: { item_id: "881", weight: 4 } } } },
    ],
    "weight",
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

  expect(verdicts.at(-1)).toMatchObject({
    tier: "review",
    rule: "contradiction",
    basis: "inferred",
    conflictFields: [field],
  });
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

test.each(HARMLESS)("no contradiction comes of %s, and no contract blocks it", (_name, calls) => {
  const tools = { ...byMember, "*order*": { entity: ["order_id"] } };

  expect(calibrateAll(calls).filter(({ tier }) => tier === "review" || tier === "block")).toEqual([]);
  expect(calibrateAll(calls, { tools }).filter(({ tier }) => tier === "block")).toEqual([]);
});

const job = (name, fields) => ({ name, arguments: { job_id: "J-1" }, result: { job_id: "J-1", ...fields } });

test.each([
  ["a job that ends", { status: "running", rows_written: 10 }, { status: "done", rows_written: 900 }],
  ["a queue", { job_state: "Queued" }, { job_state: "FAILED" }],
  ["a percentage", { uploaded: "40%" }, { uploaded: "100%" }],
  ["progress", { progress: 0.4 }, { progress: 1 }],
])("%s conflicts with nothing, even under a contract, and is not said to agree", (_name, first, second) => {
  for (const tools of [{}, { "*": { entity: ["job_id"] } }]) {
    const verdicts = calibrateAll([job("get_job", first), job("get_job_result", second)], { tools });

    expect(verdicts[1]).toMatchObject({ tier: "proceed", contradiction: undefined });
  }
});

test("work that goes back to being in progress is a conflict", () => {
  const calls = [job("get_job", { job_state: "done" }), job("get_job_result", { job_state: "queued" })];

  expect(calibrateAll(calls)[1].contradiction).toBe(true);
});

describe("a call between two reads", () => {
  const readers = { get_order: { entity: ["order_id"] }, lookup_order: { entity: ["order_id"] } };
  const after = (between, tools) =>
    calibrateAll([order("paid"), { result: "ok", ...between }, order("void", "lookup_order")], { tools })[2];
  const ID = { order_id: "O-1" };

  test.each([
    ["is named as a write", { name: "add_note", arguments: { ...ID, text: "called" } }],
    ["has no known verb", { name: "order_hold", arguments: ID }],
    ["names no record", { name: "terminal", arguments: { line: "./reset.sh" } }],
    ["names the record in its text", { name: "run_job", arguments: { project_id: "p", line: "void 'O-1'" } }],
    ["names the record in its result", { name: "refund", arguments: { payment_id: "P-1" }, result: ID }],
    [
      "is named as a reader, and given SQL that writes",
      { name: "query", arguments: { sql: "UPDATE orders SET x = 1" } },
    ],
  ])("that %s ends a guess, and softens a contract's block", (_name, between) => {
    expect(after(between, {})).toMatchObject({ tier: "proceed", contradiction: undefined });
    expect(after(between, readers)).toMatchObject({ tier: "review", basis: "inferred", contradiction: true });
  });

  test("that is declared to write ends the comparison", () => {
    const tools = { ...readers, order_hold: { writes: "update" } };

    expect(after({ name: "order_hold", arguments: ID }, tools)).toMatchObject({
      tier: "proceed",
      contradiction: undefined,
    });
  });

  test.each([
    ["reads", { name: "get_weather", arguments: { city: "Bonn" } }, {}],
    ["only thinks", { name: "think", arguments: { thought: "O-1 is paid" } }, {}],
    ["writes another record", { name: "refund_order", arguments: { order_id: "O-2" } }, {}],
    ["is declared to read", { name: "order_hold", arguments: ID }, { order_hold: { read_only: true } }],
    ["sends something about no record", { name: "page", arguments: { text: "hello" } }, { page: { writes: "send" } }],
  ])("that %s changes nothing", (_name, between, tools) => {
    expect(after(between, { ...readers, ...tools })).toMatchObject({ tier: "block", basis: "declared" });
  });
});

test.each([
  ["fields", { entity: ["order_id"], fields: ["order_status"] }, "block"],
  ["read_only", { entity: ["order_id"], read_only: true }, "block"],
  ["neither", { entity: ["order_id"] }, "review"],
])("a name that sounds like a write does not excuse a tool whose contract has %s", (_name, contract, tier) => {
  const verdicts = calibrateAll([order("paid"), order("void", "execute_query")], { tools: { "*": contract } });

  expect(verdicts[1]).toMatchObject({ tier, contradiction: true });
});

test.each([
  ["a write's own result", [order("paid"), order("void", "cancel_order")]],
  ["a generic name", pair("status", "open", "shut")],
  ["text", [search(claim("approved")), eligibility("The claim was denied.")]],
])("%s is not compared, and is not said to agree", (_name, calls) => {
  expect(calibrateAll(calls)[1]).toMatchObject({ tier: "proceed", contradiction: undefined });
});

test.each(["search_claims", "check_eligibility"])("may_change on %s excuses that field alone", (tool) => {
  const tools = { ...byMember, [tool]: { may_change: ["queuePosition"] } };

  expect(calibrateAll(pair("queue_position", 4, 2), { tools })[1]).toMatchObject({
    tier: "proceed",
    contradiction: false,
  });
  expect(calibrateAll(pair("plan", "gold", "iron"), { tools })[1].tier).toBe("block");
});

test("a contract can name several kinds of record", () => {
  const calls = [
    {
      name: "get_order",
      result: {
        order_id: 1,
        lines: [
          { sku: "A", price: 3 },
          { sku: "B", price: 5 },
        ],
      },
    },
    { name: "get_product", result: { sku: "B", price: 6 } },
  ];
  const tools = { get_order: { entity: [["order_id"], ["sku"]] }, get_product: { entity: ["sku"] } };

  expect(calibrateAll(calls, { tools })[1]).toMatchObject({ tier: "block", conflictFields: ["price"] });
});

test("a conflict names the other tool, and the field in both spellings", () => {
  const calls = [search({ member_id: "M-1", claim: { status: "approved" } }), eligibility(claim("denied"))];

  expect(calibrateAll(calls)[1]).toMatchObject({
    conflictTool: "search_claims",
    conflictFields: ["claim_status"],
    conflictOtherFields: ["claim.status"],
  });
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
  [
    "an order that points to its user",
    [
      { name: "get_user", arguments: { user_id: "U-1" }, result: { user_id: "U-1", city: "Bonn" } },
      { name: "get_order", arguments: { order_id: "O-1" }, result: { user_id: "U-1", city: "Lyon" } },
      {
        name: "list_orders",
        arguments: { user_id: "U-1" },
        result: [{ order_id: "O-2", user_id: "U-1", city: "Rome" }],
      },
    ],
  ],
  [
    "two lists that each hold another claim",
    [1, 2].map((id) => ({
      name: `list_${id}`,
      result: { member_id: 1, claims: [{ claim_id: id, claim_status: `s${id}` }] },
    })),
  ],
  ["a shared request id", [search({ request_id: 1, plan: "a" }), eligibility({ request_id: 1, plan: "b" })]],
])("without a contract, no contradiction comes of %s", (_name, calls) => {
  expect(calibrateAll(calls).map(({ tier }) => tier)).toEqual(calls.map(() => "proceed"));
});

test("a request id that differs does not hide a contradiction", () => {
  const calls = [search(claim("approved", { requestId: "a" })), eligibility(claim("denied", { requestId: "b" }))];

  expect(calibrateAll(calls)[1].conflictFields).toEqual(["claim_status"]);
});

const requesting = (calls, field) => calls.map((call) => ({ ...call, hints: { fieldsRequested: [field] } }));

test.each([
  ["a contract on both tools, for a generic name", byMember, pair("status", "open", "shut"), "block", "declared"],
  ["hints on both calls", {}, requesting(pair("status", "open", "shut"), "status"), "block", "declared"],
  ["hints for another field", {}, requesting(pair("plan", "gold", "iron"), "member_id"), "review", "inferred"],
  [
    "a contract on one tool",
    { search_claims: { entity: ["member_id"] } },
    pair("plan", "gold", "iron"),
    "review",
    "inferred",
  ],
  [
    "one tool's entity that looks like no id",
    { search_claims: { entity: ["plate"] } },
    [search({ plate: "B 12", colour: "red" }), eligibility({ plate: "b 12", colour: "blue", owner_id: 1 })],
    "review",
    "inferred",
  ],
])("the tier of a conflict with %s", (_name, tools, calls, tier, basis) => {
  expect(calibrateAll(calls, { tools })[1]).toMatchObject({ tier, basis });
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
  for (let member = 0; member < 4000; member++) run.calibrate(search(claim("approved", { member_id: member })));

  expect(JSON.stringify(run.memory).length).toBeLessThan(1_500_000);
  expect(run.calibrate(eligibility(claim("denied", { member_id: 3999 })))).toMatchObject({ contradiction: true });
  expect(run.calibrate(eligibility(claim("denied", { member_id: 0 })))).toMatchObject({
    contradiction: undefined,
    memory: "overflowed",
  });
});

test("a result too long to read whole is said to be only partly compared", () => {
  const result = Array.from({ length: 5000 }, (_, id) => claim("paid", { member_id: id }));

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

      expect(verdict.contradiction).not.toBe(true);
      for (const score of [verdict.completeness ?? 1, verdict.currency ?? 1])
        expect(Math.abs(score - 0.5)).toBeLessThanOrEqual(0.5);
    }),
    { seed: 7, numRuns: 500 },
  );
});
