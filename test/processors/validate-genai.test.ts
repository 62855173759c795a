import { describe, expect, test } from "@jest/globals";
import { normalizeGenai } from "../../processors/normalize-genai/index.ts";
import { validateGenai } from "../../processors/validate-genai/index.ts";
import { SpanKind, StatusCode } from "../../src/base/model/span.ts";
import { decodeRequest } from "../../src/base/otlp/codec.ts";
import { span, TRACE_ID, traces } from "../support/builders.ts";
import { runPipeline } from "../support/pipeline.ts";

const CHAT = { "gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai" };
const resultOf = ({ attributes }) => [
  attributes.get("spanward.genai.valid"),
  attributes.get("spanward.genai.findings"),
];

describe.each([
  ["alone", [validateGenai]],
  ["after normalize_genai", [normalizeGenai, validateGenai]],
])("validate_genai %s", (_how, processors) => {
  const validate = async (...batches) => (await runPipeline({ processors, batches })).spans;

  test("reports four mistakes, passes over a plain HTTP span, and drops nothing", async () => {
    const attributes = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.system": "openai",
      "gen_ai.usage.input_tokens": "25",
      "gen_ai.my_field": "x",
    };
    const http = span({ name: "GET", attributes: { "http.request.method": "GET" } });
    const spans = await validate(traces(span({ name: "execute_tool search", attributes }), http));
    expect(spans.map(resultOf)).toEqual([
      [
        false,
        [
          "deprecated:gen_ai.system",
          "missing_required:gen_ai.tool.name",
          "wrong_type:gen_ai.usage.input_tokens",
          "unknown_key:gen_ai.my_field",
        ],
      ],
      [undefined, undefined],
    ]);
    expect(Object.fromEntries(spans[0].attributes)).toMatchObject(attributes);
  });

  test.each(['{"doubleValue":null}', '{"doubleValue":"NaN"}', '{"doubleValue":"Infinity"}', "{}"])(
    "a token count of %s is a finding, and its span goes on",
    async (value) => {
      const attribute = `{"key":"gen_ai.usage.input_tokens","value":${value}}`;
      const spanText = `{"traceId":"${TRACE_ID}","spanId":"00000000000000a1","attributes":[${attribute}]}`;
      const body = Buffer.from(`{"resourceSpans":[{"scopeSpans":[{"spans":[${spanText}]}]}]}`);
      const spans = await validate(decodeRequest("traces", body, "json").batch);
      expect(spans.map(resultOf)).toEqual([[false, ["wrong_type:gen_ai.usage.input_tokens"]]]);
    },
  );

  test.each([
    [{ ...CHAT, "gen_ai.request.temperature": 1n, "gen_ai.prompt.name": "greeting" }, true, undefined],
    [{ ...CHAT, "gen_ai.input.messages": [{ role: "user", parts: [] }] }, true, undefined],
    [{ ...CHAT, "gen_ai.cost": 1 }, true, ["unknown_key:gen_ai.cost"]],
    [{ "gen_ai.operation.name": "chat", "gen_ai.system": "openai" }, false, ["deprecated:gen_ai.system"]],
    [{ "gen_ai.operation.name": "chat", "llm.system": "openai" }, false, ["missing_required:gen_ai.provider.name"]],
    [{ "gen_ai.request.model": "m1" }, false, ["missing_required:gen_ai.operation.name"]],
    [{ "mcp.method.name": "tools/call" }, false, ["missing_required:gen_ai.tool.name"]],
    [{ ...CHAT, "gen_ai.prompt.0.role": "a", "gen_ai.prompt.1.role": "b" }, false, ["deprecated:gen_ai.prompt"]],
    [{ ...CHAT, "gen_ai.response.finish_reasons": "stop" }, false, ["wrong_type:gen_ai.response.finish_reasons"]],
    [{ ...CHAT, "gen_ai.usage.output_tokens": -1n }, false, ["malformed:gen_ai.usage.output_tokens"]],
    [{ ...CHAT, "gen_ai.input.messages": '[{"role":"user"}]' }, false, ["malformed:gen_ai.input.messages"]],
    [{ ...CHAT, "gen_ai.input.messages": `["${"a".repeat(20_000)}` }, false, ["malformed:gen_ai.input.messages"]],
    [{ "openinference.span.kind": "LLM", "spanward.genai.valid": true }, undefined, undefined],
  ])("span %#", async (attributes, valid, findings) => {
    expect((await validate(traces(span({ attributes })))).map(resultOf)).toEqual([[valid, findings]]);
  });

  test("a failed span needs its error's type, and a remote agent its provider", async () => {
    const attributes = { "gen_ai.operation.name": "invoke_agent" };
    const spans = await validate(traces(span({ attributes, kind: SpanKind.client, statusCode: StatusCode.error })));
    expect(resultOf(spans[0])[1]).toEqual(["missing_required:error.type", "missing_required:gen_ai.provider.name"]);
  });

  test("a key that may be content is hashed", async () => {
    const spans = await validate(traces(span({ attributes: { "gen_ai.jane@example.com": "x" } })));
    expect(resultOf(spans[0])[1]).toEqual([expect.stringMatching(/^unknown_key:h_[0-9a-f]{16}$/)]);
  });
});
