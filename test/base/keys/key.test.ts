import { expect, test } from "@jest/globals";
import { keyedHash } from "../../../src/base/keys/key.ts";

test("the keyed hash is the start of HMAC-SHA256 (RFC 4231, case 2)", () => {
  expect(keyedHash(Buffer.from("Jefe"))("what do ya want for nothing?")).toBe("5bdcc146bf60754e");
});
