import { describe, expect, test } from "@jest/globals";
import { calibrateAll, calibration } from "../../support/calibration.ts";

const ID = { order_id: "O-1" };
const read = (name, facts) => ({
  name,
  arguments: ID,
  result: { ...ID, customer_id: "C-1", currency: "EUR", ...facts },
});
const call = (name, args, result = undefined) => ({ name, arguments: args, result });

/** Whether a field that changes between two tools' reads is a contradiction, with these calls between them. */
const contradicts = (between, field = "order_status", options = {}) =>
  calibrateAll(
    [read("get_order", { [field]: "one" }), ...between, read("lookup_order", { [field]: "two" })],
    options,
  ).at(-1).contradiction;

describe("a tool with no known verb", () => {
  test.each([
    ["reports its verb", call("order_quarantine", ID, { ...ID, order_status: "two", state: "Quarantined" })],
    ["reports its verb as a key", call("order_nullify", ID, { ...ID, order_status: "two", nullified: true })],
    ["is given a reason", call("order_hold", { ...ID, reason: "fraud" }, { ...ID, order_status: "two" })],
    ["undoes a known write", call("unarchive", ID, { ...ID, order_status: "two" })],
    ["writes after it looks", call("find_and_void", ID, { ...ID, order_status: "two" })],
    ["acts on a record of no kind", call("anonymize_record", { id: "O-1" }, { ok: true })],
    ["only acknowledges", call("order_hold", ID, { ...ID, ok: true, status: "done", message: "On hold" })],
    ["only repeats what it was given", call("order_hold", { ...ID, days: 3 }, { ...ID, days: 3 })],
    ["answers in a sentence", call("order_hold", ID, "Order O-1 is on hold.")],
    ["has no recorded answer", call("order_hold", ID)],
  ])("is a write when it %s", (_name, write) => {
    const calls = [read("get_order", { order_status: "one" }), write, read("lookup_order", { order_status: "two" })];

    expect(calibrateAll(calls).filter(({ tier }) => tier === "block")).toEqual([]);
    expect(contradicts([write], "order_status", { tools: { [write.name]: { read_only: true } } })).toBe(true);
  });

  test.each(
    `order_details order_progress orders fulfilment tool_b erp_order billing_order legacy_order latest_order audit_order
    warehouse_orders obtain_order stripe_order customer_order`.split(/\s+/),
  )("%s, which returns data, is a reader", (name) => {
    const verdicts = calibrateAll([
      read("get_order", { order_status: "paid" }),
      read(name, { order_status: "ordered" }),
    ]);

    expect(verdicts[1]).toMatchObject({ tier: "block", conflictFields: ["order_status"] });
  });

  test.each([
    ["names no record", call("think", { thought: "O-1" }, "ok")],
    ["has no arguments", call("clock", {}, "noon")],
    ["returns an empty list", call("order_parcels", ID, [])],
    ["returns a document", call("order_terms", ID, "Goods are sold as seen. ".repeat(20))],
    ["returns a bare number", call("order_total", ID, 42)],
    ["returns what it is named for", call("order_eta", ID, { eta_date: "2026-01-01" })],
    ["asks a question", call("is_order_refundable", ID, true)],
    ["reads about two things", call("get_refund_and_return_policy", ID, { days: 30 })],
    ["returns other data", call("order_weight", ID, { ...ID, grams: 300 })],
  ])("explains nothing when it %s", (_name, other) => {
    expect(contradicts([other])).toBe(true);
  });

  test("is a reader where a contract describes its data", () => {
    const silent = [call("order_hold", ID)];

    expect(contradicts(silent, "order_status", { tools: { order_hold: { fields: ["order_status"] } } })).toBe(true);
  });
});

describe("a write that names the record", () => {
  test.each([
    [call("add_note", { ...ID, text: "called", author: "bot" }), "note_count"],
    [call("addCommentToOrder", { ...ID, body: "called" }), "last_comment_author"],
    [call("update_shipping_address", { ...ID, line1: "1 Main St", state: "OR" }), "tax_region"],
    [call("update_order", { ...ID, shipping_address: { city: "Bonn" } }), "ship_to_city"],
    [call("crm.update_customer", { customer_id: "C-1", changes: { phone_number: "5" } }), "phone_verified"],
    [call("set_customer_email", { customer_id: "C-1", value: "a@example.org" }), "contact_email"],
    [call("send_email", { ...ID, to: "a@example.org", subject: "Hello", body: "Hi" }), "customer_notified"],
    [call("notify_customer", { customer_id: "C-1", text: "Hi" }), "last_channel"],
    [call("add_comment", { ...ID, body: "still broken" }), "ticket_status"],
  ])("explains only what follows from a detail: %j", (write, follows) => {
    expect([follows, "order_status", "credit_limit"].map((field) => contradicts([write], field))).toEqual([
      false,
      true,
      true,
    ]);
  });

  test.each([
    call("refund_order", { ...ID, note: "late" }),
    call("update_order", { ...ID, quantity: 0 }),
    call("update_order", { ...ID, note: "late", plan_name: "gold" }),
    call("update_order", { ...ID, note: "late", courier_id: 7 }),
    call("update_address_status", { ...ID, value: "bad" }),
    call("add_comment", { ...ID, body: "done", new_status: "two" }),
    call("add_comment", { ...ID, body: "done" }, { ...ID, order_status: "two" }),
    call("add_note_and_close", { ...ID, text: "done" }),
    call("close_with_comment", { ...ID, comment: "done" }),
    call("send_invoice", ID),
    call("send_order_email", ID),
    call("add_comment", { ...ID, body: "done", solved: true }),
    call("create_credit_note", { ...ID, amount: 5 }),
    call("delete_order", { ...ID, note: "duplicate" }),
    call("suspend_customer", { customer_id: "C-1" }),
    call("merge_orders", { order_id: "O-2", customer_id: "C-1", into: "O-1" }),
    call("reprice", { currency: "EUR" }),
  ])("may explain a status: %j", (write) => {
    expect(contradicts([write], "order_status", { tools: { reprice: { read_only: false } } })).toBe(false);
  });

  test("by its customer alone explains the customer's fields, and not the order's", () => {
    const refund = call("refund_order", { order_id: "O-2", customer_id: "C-1" });

    expect(["order_status", "customer_tier"].map((field) => contradicts([refund], field))).toEqual([true, false]);
  });

  test.each([
    ["update_shipping_address", { line1: "two" }, "line1"],
    ["update_shipping_address", { city: "Bonn" }, "amount_due"],
    ["upload_attachment", {}, "documents_received"],
    ["add_note", { text: "urgent", assignee: "two" }, "assignee"],
  ])("%s with %j explains %s", (name, args, field) => {
    expect(contradicts([call(name, { ...ID, ...args })], field)).toBe(false);
  });

  test.each([
    ["message", {}, call("delete_message", { message_id: "X-1" }), "folder"],
    ["note", {}, call("update_note", { id: "X-1", body: "two" }), "word_total"],
    ["card", { customer_id: "C-1" }, call("set_default", { card_id: "X-2", customer_id: "C-1" }), "card_is_default"],
    ["service", { environment: "prod" }, call("deploy", { release_id: "R-2", environment: "prod" }), "image"],
  ])("explains a change to the %s that it reaches", (kind, scope, write, field) => {
    const ids = { [`${kind}_id`]: "X-1", ...scope };
    const [before, after] = ["get", "lookup"].map((verb) => call(`${verb}_${kind}`, ids, { ...ids, [field]: verb }));

    expect(calibrateAll([before, after]).at(-1).contradiction).toBe(true);
    expect(calibrateAll([before, write, after]).at(-1).contradiction).toBe(false);
  });

  test("by its currency alone explains nothing", () => {
    expect(contradicts([call("pay_invoice", { invoice_id: "I-9", currency: "EUR" })], "carrier")).toBe(true);
  });

  test.each([1, 100])("is not hidden by %i notes after it, in a stored memory", (notes) => {
    const run = calibration();
    run.calibrate(read("get_order", { order_status: "paid" }));
    run.calibrate(call("refund_order", ID));
    for (let note = 0; note < notes; note++) run.calibrate(call("add_note", { ...ID, text: "called" }));
    run.memory = JSON.parse(JSON.stringify(run.memory));

    expect(run.calibrate(read("lookup_order", { order_status: "refunded" })).contradiction).toBe(false);
  });
});
