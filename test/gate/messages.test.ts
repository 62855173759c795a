import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { hasRepeatedKeys, withMember } from "../../src/gate/mcp/messages.ts";

test("setting or removing a member of any JSON text changes only that member", () => {
  const key = fc.constantFrom("a", "b", '"}', "\\");
  const object = (values) => fc.dictionary(key, values, { noNullPrototype: true });
  const objects = object(fc.oneof(fc.jsonValue({ maxDepth: 2 }), object(fc.jsonValue({ maxDepth: 2 }))));
  fc.assert(
    fc.property(objects, key, key, fc.constantFrom(0, 1), (value, outer, inner, indent) => {
      const text = JSON.stringify(value, null, indent);
      const { [outer]: held, ...others } = JSON.parse(text);
      const kept = typeof held === "object" && !Array.isArray(held) ? held : {};
      expect(JSON.parse(withMember(text, [outer, inner], "7"))).toEqual({
        ...others,
        [outer]: { ...kept, [inner]: 7 },
      });
      expect(JSON.parse(withMember(text, [outer], undefined))).toEqual(others);
    }),
    { seed: 6, numRuns: 300 },
  );
});

test("JSON with no repeated key is never taken for one that has", () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = JSON.stringify(value, null, 1);
      const twice = `{"a":${text},"a":${text}}`;
      expect([text, twice].map((one) => hasRepeatedKeys(one, JSON.parse(one)))).toEqual([false, true]);
    }),
    { seed: 1 },
  );
});
