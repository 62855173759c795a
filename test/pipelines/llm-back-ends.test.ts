// pipelines/phoenix.yaml and langfuse.yaml. A real Phoenix is in test/interop.
import { describe, expect, test } from "@jest/globals";
import { parse } from "yaml";
import { parseJson } from "../../src/base/json/json.ts";
import { StatusCode } from "../../src/base/model/span.ts";
import { registry } from "../../src/cli/registry/registry.ts";
import { logRecord, logs, metric, metrics, toolSpan, traces } from "../support/builders.ts";
import { startCollector } from "../support/collector.ts";
import { ON_ANY_PORTS } from "../support/configs.ts";
import { corpusSources } from "../support/corpus.ts";
import { shipped } from "../support/files.ts";
import { loadTestConfig, runPipeline } from "../support/pipeline.ts";
import { exported } from "../support/redaction.ts";
import { sinkForTest } from "../support/sink.ts";

const [PHOENIX, LANGFUSE] = ["phoenix", "langfuse"].map((name) => shipped(`pipelines/${name}.yaml`));
const ADDRESS = "jane@example.com";
const byKind = (text) => text.replace(/\[(\w+):h_\w{16}\]/g, "<$1>");
const leaving = async (...batches) => (await runPipeline({ config: PHOENIX, batches })).spans;

test("both run the whole default chain, with the same settings", () => {
  const [phoenix, langfuse] = [parse(PHOENIX), parse(LANGFUSE)];

  expect(langfuse.processors).toEqual(phoenix.processors);
  for (const { service } of [phoenix, langfuse]) {
    expect(service.pipelines.traces.processors).toEqual(registry.defaultChain.map(({ type }) => type));
  }
});

const CAPTURES = ["corpus", "libraries", "coding-agents"].flatMap((set) => corpusSources(set));

test.each(CAPTURES)("$name stays readable, loses its addresses and shows its failures", async (capture) => {
  const { content, secrets } = capture.manifest.canaries;
  const sent = capture.batches().flatMap(({ signal, items }) => (signal === "traces" ? items : []));
  const sentText = exported(sent);

  const spans = await leaving(...capture.batches());

  const text = exported(spans);
  const addresses = content.filter((canary) => canary.includes("@"));
  const words = content.filter((canary) => !addresses.includes(canary) && sentText.includes(canary));
  expect([...addresses, ...secrets].filter((canary) => text.includes(canary))).toEqual([]);
  expect(words.filter((canary) => !text.includes(canary))).toEqual([]);

  const byId = new Map(spans.map((one) => [one.spanId, one.attributes]));
  const isJson = (value) => typeof value === "string" && /^[[{]/.test(value) && parseJson(value) !== undefined;
  const broken = sent.flatMap(({ spanId, attributes }) =>
    [...attributes].filter(([key, value]) => isJson(value) && !isJson(byId.get(spanId).get(key))),
  );
  expect(broken).toEqual([]);

  const failed = spans.filter(({ attributes }) => attributes.get("spanward.call.state") === "failed");
  expect(failed.filter(({ statusCode }) => statusCode !== StatusCode.error).map(({ name }) => name)).toEqual([]);
});

const inString = (value) => JSON.stringify({ content: [{ type: "text", text: JSON.stringify(value) }] });
const twice = (value) => JSON.stringify(JSON.stringify(value));

test.each([
  ["JSON in a string of JSON", inString({ to: `Jo\n${ADDRESS}` }), inString({ to: "Jo\n<email>" })],
  ["a number in such JSON", inString({ phone: 4155550123 }), inString({ phone: "<phone>" })],
  ["JSON with escapes", String.raw`{"to":"\u003cjos\u00e9\u0040example.com\u003e"}`, '{"to":"<<email>>"}'],
  ["JSON that was encoded twice", twice({ phone: 4155550123 }), twice({ phone: "<phone>" })],
  ["a JSON string", String.raw`"Ask jos\u00e9@example.com"`, '"Ask <email>"'],
  ["JSON after words", `Found: {"to":"${ADDRESS}"}`, 'Found: {"to":"<email>"}'],
  ["Python's printed form", `{'to': '${ADDRESS}', 'ok': True}`, "{'to': '<email>', 'ok': True}"],
  ["quotes", `Write to '${ADDRESS}' or o'neil@example.com`, "Write to '<email>' or <email>"],
  ["a URL", "https://crm.example/find?q=jane%40example.com&page=2", "https://crm.example/find?q=<email>&page=2"],
])("an identifier in %s is replaced, and nothing around it", async (_form, result, expected) => {
  const sent = toolSpan("find_person", { attributes: { "gen_ai.tool.call.result": result } });

  const [{ attributes }] = await leaving(traces(sent));

  expect(byKind(attributes.get("gen_ai.tool.call.result"))).toBe(expected);
});

test("a verdict keeps a span id that would pass for an IBAN", async () => {
  const spanId = "be68539007547034";

  const [{ attributes }] = await leaving(traces(toolSpan("pay", { spanId, result: { error: spanId } })));

  expect(attributes.get("spanward.layer.evidence_span_id")).toBe(spanId);
  expect(byKind(attributes.get("gen_ai.tool.call.result"))).toBe('{"error":"<iban>"}');
});

describe("with a mock of Langfuse's documented endpoint", () => {
  const LANGFUSE_AUTH = btoa("pk-lf-public:sk-lf-secret");

  /** Langfuse answers in JSON, whatever the request's encoding. */
  function answer({ path, headers }) {
    const reply = (status, body) => ({ status, headers: { "content-type": "application/json" }, body });
    if (path !== "/api/public/otel/v1/traces") return reply(404, "{}");
    if (headers.authorization !== `Basic ${LANGFUSE_AUTH}`) return reply(401, '{"message":"Invalid credentials"}');
    return reply(200, '{"name":"otel-ingestion-job","id":"4821"}');
  }

  test("traces arrive, and nothing else is sent", async () => {
    const langfuse = await sinkForTest({ answer });
    const server = await startCollector(LANGFUSE, {
      env: { ...ON_ANY_PORTS, LANGFUSE_URL: langfuse.url, LANGFUSE_AUTH },
    });
    const call = toolSpan("find_person", { result: { error: `No account for ${ADDRESS}` } });
    for (const batch of [logs(logRecord()), metrics(metric()), traces(call)]) {
      expect((await server.post(batch)).status).toBe(200);
    }
    expect((await server.stop()).filter(({ waiting }) => waiting > 0)).toEqual([]);

    const headers = { "content-type": "application/x-protobuf", "x-langfuse-ingestion-version": "4" };
    expect(langfuse.requests).toMatchObject([{ accepted: true, headers, items: [{ statusCode: StatusCode.error }] }]);
    expect(byKind(exported(langfuse.spans()))).toContain("No account for <email>");
    expect(server.lines.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
  });

  test("the config does not load without credentials", async () => {
    await expect(loadTestConfig(LANGFUSE)).rejects.toThrow("LANGFUSE_AUTH");
  });
});
