import { expect, test } from "@jest/globals";
import { idKindOf } from "../../../src/calls/fields/field-names.ts";
import { profileOf, toolKey } from "../../../src/calls/profile/profile.ts";

const tool = (name, more = {}) => ({ name, server: undefined, hints: {}, definition: undefined, ...more });

test.each([
  ["a contract", tool("get_order"), { writes: "update" }, { value: true, basis: "declared" }],
  ["a hint", tool("get_order", { hints: { sideEffect: "committed" } }), {}, { value: true, basis: "declared" }],
  [
    "an annotation",
    tool("refund", { definition: { annotations: { readOnlyHint: false } } }),
    {},
    { value: true, basis: "declared" },
  ],
  ["a writing verb", tool("cancel_order"), {}, { value: true, basis: "inferred" }],
  ["a reading verb", tool("shop.getOrder"), {}, { value: false, basis: "inferred" }],
  ["nothing", tool("frobnicate"), {}, undefined],
])("whether a tool writes, by %s", (_, use, contract, writes) => {
  expect(profileOf(use, contract).writes).toEqual(writes);
});

test("two servers' tools of one name are two tools", () => {
  expect(toolKey("wiki", "search")).not.toBe(toolKey("mail", "search"));
});

test("a contract's entity is an id, whatever its name", () => {
  const profile = profileOf(tool("get_member"), { entity: ["members[].email"] });
  expect(profile.isId("Email")).toBe(true);
  expect(profile.isId("planId")).toBe(true);
  expect(profile.isId("plan")).toBe(false);
});

test.each([
  ["order_id", "record"],
  ["userIDs", "record"],
  ["issueKey", "record"],
  ["request_id", "exchange"],
  ["paid", null],
  ["valid", null],
])("%s identifies: %s", (name, kind) => {
  expect(idKindOf(name)).toBe(kind);
});
