import { expect, test } from "@jest/globals";
import { sipHash } from "../../../src/judge/calibration/sip-hash.ts";

const hash = sipHash(Buffer.from("000102030405060708090a0b0c0d0e0f", "hex"));

// From `openssl mac -macopt hexkey:KEY -macopt size:8 SIPHASH`, given each text as UTF-16LE.
test.each([
  ["", "310e0edd47db6f72"],
  ["a", "01de93b97001e4bf"],
  ["M-1001", "50bc79700797e3c2"],
  ["tapproved", "c92d2bd8ad8249a3"],
  ["abcd", "7fd897a251922687"],
  ["Zoë 王小明", "e78de016597ff10f"],
  ["x".repeat(131), "b5ccfb662eb5405c"],
])("the hash of %j agrees with OpenSSL", (text, hex) => {
  const digest = Buffer.from(hex, "hex");
  const low30Bits = (offset) => Buffer.from(new Uint32Array([digest.readUInt32LE(offset) << 2]).buffer).reverse();

  expect(hash(text)).toBe([4, 0].map((offset) => low30Bits(offset).toString("base64url").slice(0, 5)).join(""));
});
