import { expect, test } from "@jest/globals";
import { maskCredentials } from "../../src/gate/credentials.ts";
import { data, openWire } from "../support/gate/wire.ts";

test.each(["one/two+three==", "one%2Ftwo%2Bthree", "one\\/two+three", "one/two\\u002Bthree"])(
  "a token that is spelled %s is masked, in text and in JSON within JSON",
  (spelling) => {
    const mask = (text) => maskCredentials(text, ["Bearer one/two+three==", "one/two+th", "short"]);
    expect(mask(`short ${spelling}`)).toMatch(/^short \[credential\]=*$/);
    const { text } = JSON.parse(mask(JSON.stringify({ text: `{"seen":"${spelling}"}` })));
    expect(JSON.parse(text).seen).toMatch(/^\[credential\]=*$/);
  },
);

test("masking leaves JSON valid, and leaves the key that tells the scrubber of a password", () => {
  expect(maskCredentials('{"password":1.12345678}', ["12345678", "password"])).toBe('{"password":1.99999999}');
});

test.each([
  ['sid="words-of-ann"', "words-of-ann", "[credential]"],
  ["'words-of-ann'", "words-of-ann", "[credential]"],
  ["a=1; sid=s%3Awords%2Fof", "s:words/of", "[credential]"],
  ["open sesame", "open sesame", "[credential]"],
  ["seen=1700000000.25", 1700000000.25, 9999999999.99],
])("the credential %s is masked as a server reads it, and JSON stays valid", (credential, seen, masked) => {
  expect(JSON.parse(maskCredentials(JSON.stringify({ seen }), [credential]))).toEqual({ seen: masked });
});

test("a token that the server quotes back is not captured", async () => {
  const wire = await openWire({ gate: { capture_content: true } });
  const credential = "Bearer plain-words-of-ann";
  await wire.call("whoami", {}, data({ seen: "it was plain-words-of-ann" }), { credential });
  await wire.request("tools/list", {}, { error: { code: 1, message: "plain-words-of-ann ran out" } }, credential);
  const [call, list] = await wire.spans();
  expect(call.attributes.get("gen_ai.tool.call.result")).toContain("it was [credential]");
  expect(list.statusMessage).toBe("[credential] ran out");
});
