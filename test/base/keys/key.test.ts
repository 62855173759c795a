import { createHmac } from "node:crypto";
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { keyedHash } from "../../../src/base/keys/key.ts";

test("the keyed hash is HMAC-SHA256, for any key and any values in a row", () => {
  const unit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
  const nearTheLimit = fc.tuple(unit, fc.integer({ min: 1020, max: 1030 })).map(([one, count]) => one.repeat(count));
  const value = fc.oneof(fc.string(), fc.string({ unit }), nearTheLimit, fc.uint8Array());
  fc.assert(
    fc.property(fc.uint8Array({ minLength: 1, maxLength: 100, size: "max" }), fc.array(value), (key, values) => {
      const reference = (one) => createHmac("sha256", key).update(one).digest("hex").slice(0, 16);
      expect(values.map(keyedHash(key))).toEqual(values.map(reference));
    }),
    { seed: 1 },
  );
});
