// The product runs outside the tests' VM context. A matcher that did not know its objects could pass whatever they held.
import { expect, test } from "@jest/globals";
import { jsonToValue, parseJson } from "../../../src/base/json/json.ts";
import { UserError } from "../../../src/base/util/errors.ts";

test("matchers look inside the product's maps, lists and errors", () => {
  const value = jsonToValue(parseJson('{"a":["b"]}'));

  expect(value).toEqual(new Map([["a", ["b"]]]));
  expect(value).not.toEqual(new Map([["a", ["c"]]]));
  expect({ value: new Map([["a", ["c"]]]) }).not.toMatchObject({ value });
  expect(new UserError("one")).toBeInstanceOf(Error);
  expect(new UserError("one")).not.toEqual(new UserError("two"));
});
