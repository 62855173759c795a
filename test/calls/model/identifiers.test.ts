import { expect, test } from "@jest/globals";
import { idsIn } from "../../../src/calls/model/identifiers.ts";

test.each(["id", "order_ids", "orderNumber", "sku", "pipeline_id", "renewalId"])("%s names a record", (key) => {
  expect(idsIn({ [key]: "A-1" })).toEqual(["A-1"]);
});

test.each(["request_id", "idempotencyId", "page_number", "line_number", "new_id", "paid"])("%s does not", (key) => {
  expect(idsIn({ [key]: "A-1" })).toEqual([]);
});
