import { expect, test } from "@jest/globals";
import { fixFor } from "../../../src/calls/genai/fixes.ts";

test.each([
  ["wrong_type:gen_ai.response.finish_reasons", "send an array of strings"],
  ["malformed:gen_ai.usage.input_tokens", "send an integer of 0 or more"],
  ["malformed:gen_ai.tool.definitions", "send a JSON array of objects"],
  ["malformed:gen_ai.input.messages", "send a JSON array of messages, each with a role and parts"],
  ["deprecated:gen_ai.system", "send gen_ai.provider.name instead"],
  ["missing_required:error.type", "set error.type"],
])("the fix for %s is to %s", (finding, fix) => {
  expect(fixFor(finding)).toBe(fix);
});
