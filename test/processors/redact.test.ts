import { describe, expect, test } from "@jest/globals";
import { newExemplar } from "../../src/base/model/metric.ts";
import { attributes, logRecord, metric, span, toolSpan } from "../support/builders.ts";
import { exported, fakeKey, HASHED, redacted, redactedAttributes, TIERS } from "../support/redaction.ts";

describe.each(TIERS)("secrets at tier %s, with no scrub_secrets before", (tier) => {
  test("go from every place, and ids, times and structure stay", async () => {
    const keys = Array.from({ length: 9 }, fakeKey);
    const sent = span({
      name: `call ${keys[0]}`,
      traceState: `vendor=${keys[1]}`,
      resourceAttributes: { note: keys[2] },
      attributes: { note: keys[3], [keys[4]]: "x" },
      events: [{ name: keys[5], attributes: { note: keys[6] } }],
      links: [{ traceId: "ab".repeat(16), spanId: "cd".repeat(8), attributes: { note: keys[7] } }],
    });
    sent.scope.attributes.set("note", keys[8]);
    const { traceId, spanId, startTimeUnixNano, endTimeUnixNano } = sent;

    const out = await redacted(sent, { tier, allow: ["*"], allow_names: ["*"] });

    for (const key of keys) expect(exported(out)).not.toContain(key.slice(-40));
    expect(out).toMatchObject({ traceId, spanId, startTimeUnixNano, endTimeUnixNano });
    expect(out.events).toHaveLength(1);
    expect(out.links).toMatchObject([{ spanId: "cd".repeat(8) }]);
  });

  test("go from the status message and the exception that it repeats", async () => {
    const key = fakeKey();
    const text = `400 body: patient Jane Roe ${key}`;
    const exception = { "exception.type": "BadRequestError", "exception.message": text, "exception.stacktrace": text };

    const out = await redacted(
      span({ statusCode: 2, statusMessage: text, events: [{ name: "exception", attributes: exception }] }),
      { tier },
    );

    expect(exported(out)).not.toContain(key.slice(-40));
    expect(/Jane|Roe|patient/.test(exported(out))).toBe(tier === "full");
    expect(out.statusCode).toBe(2);
    expect(out.events[0].attributes.get("exception.type")).toBe("BadRequestError");
  });

  test("go from arrays and maps, which keep their form", async () => {
    const sent = { "app.list": ["ok", fakeKey()], "app.map": { headers: { authorization: "Bearer abc123def456" } } };

    const out = await redactedAttributes(sent, { tier, allow: ["app.*"] });

    expect(out["app.list"]).toEqual(["ok", expect.stringMatching(/^\[secret:/)]);
    expect(out["app.map"].get("headers").get("authorization")).toContain("[secret:");
  });

  test("go from a signed URL, whose paging stays", async () => {
    const out = await redactedAttributes({ "url.full": "https://h.example/o?X-Amz-Signature=abc&page=2" }, { tier });

    expect(out["url.full"]).toMatch(/^https:\/\/h\.example\/.\?X-Amz-Signature=(\*|\[secret:[^&]+)&page=2$/);
  });
});

test("tier full keeps all content and adds nothing", async () => {
  const sent = { "input.value": "Jane Roe, jane@example.com", "acme.blob": 4111111111111111n };

  expect(await redactedAttributes(sent, { tier: "full" })).toEqual(sent);
});

describe("tier metadata", () => {
  test("removes and counts content of every convention, and keys that it does not know", async () => {
    const keys = [
      "input.value",
      "llm.input_messages.0.message.content",
      "gen_ai.prompt.0.content",
      "traceloop.entity.input",
      "apab.tool.args_json",
      "acme.blob",
      "__proto__",
      "constructor",
    ];

    const out = await redacted(span({ attributes: new Map(keys.map((key) => [key, "marker"])) }));

    expect(exported(out)).not.toContain("marker");
    expect(out.droppedAttributesCount).toBe(keys.length);
  });

  test.each([
    ["gen_ai.request.model", "us.anthropic.claude-sonnet-4-20250514-v1:0"],
    ["gen_ai.agent.name", "Triage Agent"],
    ["gen_ai.tool.name", "mcp__github__create-issue"],
    ["gen_ai.tool.call.id", "toolu_01A09q90qw90lq917835lq9"],
    ["gen_ai.conversation.id", "023c5ed1-8335-43b9-bf6e-ec7d35efb87b"],
    ["gen_ai.usage.input_tokens", 25n],
    ["gen_ai.usage.cache_read.input_tokens", "25"],
    ["gen_ai.usage.output_tokens", NaN],
    ["gen_ai.response.finish_reasons", ["stop", "tool-calls"]],
    ["mcp.method.name", "notifications/tools/list_changed"],
    ["mcp.protocol.version", "2026-07-28"],
    ["error.type", "-32601"],
    ["error.type", "java.net.UnknownHostException"],
    ["http.route", "/v1/brews/{brewId}"],
    ["http.response.status_code", 503n],
    ["server.address", "10.2.0.14"],
    ["rpc.method", "acme.brew.v1.Brewer/Pour"],
    ["db.system.name", "postgresql"],
    ["db.response.status_code", "ORA-00942"],
    ["messaging.destination.name", "brews.finished"],
    ["eval.case_id", "refund-0042"],
    ["eval.passed", false],
    ["gen_ai.agent.name", "Tax Advisor"],
    ["http.route", "^brews/(?P<year>[0-9]{4})/$"],
    ["db.query.summary", "SELECT brews beans roasts farms"],
    ["error.type", "SQLSTATE[23000]"],
    ["messaging.kafka.consumer.group", "roasters"],
    ["gen_ai.response.finish_reasons", ["end_turn", "MAX_TOKENS", "content-filter", "SAFETY", "refusal"]],
    ["gen_ai.evaluation.score.label", "not_relevant"],
    ["decision", "reject"],
    ["gen_ai.agent.name", "订单查询助手"],
    ["gen_ai.agent.name", "カスタマーサポートエージェント"],
    ["gen_ai.agent.name", "翻译 Agent"],
    ["gen_ai.agent.name", "Acme Espresso Agent"],
    ["gen_ai.agent.name", "Head of Research"],
    ["gen_ai.agent.name", "acme-espresso-barista"],
    ["gen_ai.agent.name", "text-to-sql"],
    ["gen_ai.agent.name", "travel_itinerary_concierge_agent"],
    ["gen_ai.agent.name", "order-status-and-refund-agent-v2"],
    ["gen_ai.tool.name", "get-price-of-arabica-beans"],
    ["gen_ai.agent.id", "triage-2026-01-05"],
    ["gen_ai.agent.id", "00000000-0000-4000-8000-123456789012"],
    ["gen_ai.tool.call.id", "call_00e912345678c648cb82d2"],
    ["session.id", "session_4821"],
    ["session.id", "adk-023c5ed1-8335-43b9-bf6e-ec7d35efb87b"],
    ["llm.request.model_name", "gpt-4o"],
    ["gen_ai.completion.0.finish_reason", "tool_calls"],
  ])("keeps %s = %p", async (key, value) => {
    expect((await redactedAttributes({ [key]: value }))[key]).toEqual(value);
  });

  test.each([
    ["error.type", "Jane Roe has no plan", "_OTHER"],
    ["error.type", "jane-roe", "_OTHER"],
    ["error.type", "github.com/jackc/pgconn.PgError", "PgError"],
    ["exception.type", "App\\Http\\NotFoundException", "NotFoundException"],
    ["exception.type", "<class 'ValueError'>", "ValueError"],
    ["db.query.summary", "SELECT plan FROM members WHERE name = 'Jane'", HASHED],
    ["http.route", "/call/+1-202-555-014", "/call/*"],
    ["gen_ai.tool.name", "jane@example.com", HASHED],
    ["gen_ai.tool.name", "refund_48213", HASHED],
    ["gen_ai.agent.name", "Jane Roe", HASHED],
    ["gen_ai.request.model", "what is wrong with Jane", HASHED],
    ["gen_ai.conversation.id", "jane-roe-chat", HASHED],
    ["gen_ai.response.finish_reasons", ["stop", "Jane left"], ["stop", HASHED]],
    ["gen_ai.evaluation.score.label", "diabetic", HASHED],
    ["decision", "evict_tenant", HASHED],
    ["session.id", "session_14155550123", HASHED],
    ["session.id", "thread_Jane-415_555_0123-chat", HASHED],
    ["session.id", "jane_roe_023c5ed1-8335-43b9-bf6e-ec7d35efb87b", HASHED],
    ["gen_ai.conversation.id", "conv_4111111111111111", HASHED],
    ["gen_ai.conversation.id", "Wa14155550123x", HASHED],
    ["gen_ai.tool.call.id", "call_415_5550123", HASHED],
    ["gen_ai.agent.id", "whatsapp:14155550123", HASHED],
    ["gen_ai.agent.id", "agent-4111-1111-1111-1112", HASHED],
    ["gen_ai.agent.version", "14155550123", HASHED],
    ["gen_ai.agent.name", "agent_１４１５５５５０１２３", HASHED],
    ["gen_ai.agent.name", "请把上个月的体检报告发给我的家人", HASHED],
    ["gen_ai.agent.name", "我有糖尿病", HASHED],
    ["gen_ai.agent.name", "jane has diabetes", HASHED],
    ["gen_ai.agent.name", "Refund Jane Roe today", HASHED],
    ["gen_ai.agent.name", "jane-has-diabetes", HASHED],
    ["gen_ai.agent.name", "send_refund_to_jane_roe", HASHED],
    ["gen_ai.agent.name", "jane-is-going-to-rehab", HASHED],
    ["gen_ai.agent.name", "jane-on-insulin", HASHED],
    ["gen_ai.agent.name", "send-jane-to-rehab", HASHED],
    ["gen_ai.agent.name", "refund-to-jane-roe", HASHED],
    ["gen_ai.agent.name", "email-jane-and-cancel-chemotherapy", HASHED],
    ["gen_ai.workflow.name", "transfer-money-from-jane-to-bob", HASHED],
    ["gen_ai.agent.name", "delete_the_account_of_jane_roe", HASHED],
    ["gen_ai.workflow.name", "tell-jane-roe-biopsy-came-back-malignant", HASHED],
    ["gen_ai.agent.name", "请把体检报告发给助手", HASHED],
    ["gen_ai.workflow.name", "母の診断書を送ってください", HASHED],
    ["gen_ai.tool.name", "검진결과를가족에게보내줘", HASHED],
    ["mcp.server.name", "agent ขอผลตรวจของนายสมชาย", HASHED],
    ["role", "Jane", HASHED],
    ["http.request.method_original", "jane", HASHED],
    ["user_agent.original", "jane.roe", HASHED],
    ["gen_ai.usage.input_tokens", 4111111111111111n, undefined],
    ["gen_ai.usage.input_tokens", "many, says Jane", undefined],
    ["gen_ai.usage.jane_roe", 1n, undefined],
    ["gen_ai.tool.name", { name: "Jane" }, undefined],
    ["user.id", "u1", HASHED],
    ["user.id", 7n, HASHED],
    ["client.address", "203.0.113.9", HASHED],
    ["mcp.resource.uri", "resource://contacts/jane@example.com", "resource://contacts/*"],
    ["mcp.resource.uri", "file:///home/jane/report.pdf", "file:///*/*/report.pdf"],
    ["mcp.resource.uri", "customer://roe/profile", "customer://*/profile"],
    [
      "url.full",
      "https://jane@h.example:8443/v1/users/77/orders?q=roe&page=2#jane",
      "https://h.example:8443/v1/users/*/orders?*=*&page=2",
    ],
    ["url.path", "/search/jane%20roe", "/search/*"],
    ["user_agent.original", "curl/8.5.0 (jane's laptop)", "curl/8.5.0"],
  ])("makes %s = %p safe", async (key, value, expected) => {
    expect((await redactedAttributes({ [key]: value }))[key]).toEqual(expected);
  });

  test.each(["jira_to_slack", "csv-to-parquet", "jira_to_slack_sync", "Jira and Confluence Agent"])(
    "keeps %s as the name of a tool, an agent and a workflow",
    async (name) => {
      const names = { "gen_ai.tool.name": name, "gen_ai.agent.name": name, "gen_ai.workflow.name": name };
      expect(await redactedAttributes(names)).toMatchObject(names);
    },
  );

  test.each([
    ["processOrder", {}],
    ["ai.generateText.doGenerate", {}],
    ["pour_coffee", {}],
    ["fetch-user-profile", {}],
    ["step 3", {}],
    ["Function: {name!r}", {}],
    ["spanward.run", {}],
    ["execute_tool pour_coffee", {}],
    ["invoke_agent Barista Agent", { "gen_ai.agent.name": "Barista Agent" }],
    ["espresso-pourer.agent", { "traceloop.entity.name": "espresso-pourer" }],
    ["chat gpt-4o-2024-08-06", { "gen_ai.request.model": "gpt-4o-2024-08-06" }],
    ["GET /brews/:id", { "http.route": "/brews/:id" }],
    ["SELECT brews", { "db.collection.name": "brews" }],
  ])("keeps the span name %s", async (name, kept) => {
    expect((await redacted(span({ name, attributes: kept }))).name).toBe(name);
  });

  test.each([
    ["lookup order A-20931 for Jane", {}, "lookup order *"],
    ["lookup order 42", {}, "lookup order *"],
    ["lookup jane_roe", {}, "lookup *"],
    ["process-jane-roe", {}, HASHED],
    ["order_20931", {}, HASHED],
    ["order_42", {}, HASHED],
    ["Jane", {}, HASHED],
    ["Why was my claim refused?", {}, HASHED],
    ["GET /users/jane", {}, "GET /users/*"],
    ["GET /users/jane", { "http.request.method": "GET", "http.route": "/users/:id" }, "GET /users/:id"],
    [
      "tool pour for jane",
      { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pour" },
      "execute_tool pour",
    ],
    ["search jane-roe", { "acme.who": "jane-roe" }, "search *"],
  ])("rebuilds the span name %s", async (name, kept, expected) => {
    expect((await redacted(span({ name, attributes: kept }))).name).toEqual(expected);
  });

  const toolNamed = async (name, tools = {}) => {
    const out = await redacted(toolSpan(name), {}, { tools });
    return [out.attributes.get("gen_ai.tool.name"), out.name.replace("execute_tool ", "")];
  };

  test.each(
    "form_1099 getForm1099NEC file-form-1040-sr cms1500_submit parse_iso8601 ISO_20022 rfc2822_date_v2 erc721_mint sign_ed25519 to_e164".split(
      " ",
    ),
  )("keeps the tool name %s, whose number is that of a standard or a public form", async (name) => {
    expect(await toolNamed(name)).toEqual([name, name]);
  });

  test.each(
    "order_1099 form_4821 form_10991 form_1099_48213 form_1099_07_21 platform_1099 narciso1987 iso_482135 e164a9f3 user_d365b7c1".split(
      " ",
    ),
  )("hashes the tool name %s, whose number may be a record's", async (name) => {
    expect(await toolNamed(name)).toEqual([HASHED, HASHED]);
  });

  test("keeps any tool name that the tools section spells out, but not one that only fits a pattern", async () => {
    const tools = { plan_4821: {}, "refund_*": {} };

    expect(await toolNamed("plan_4821", tools)).toEqual(["plan_4821", "plan_4821"]);
    expect(await toolNamed("refund_48213", tools)).toEqual([HASHED, HASHED]);
  });

  test("leaves a hash and a size that are equal for equal content", async () => {
    const [first, same, other] = await redacted(["né", "né", "no"].map((word) => toolSpan("t", { result: { word } })));
    const hashOf = (item) => item.attributes.get("spanward.content.result.hash");

    expect(hashOf(first)).toMatch(/^[0-9a-f]{16}$/);
    expect(hashOf(same)).toBe(hashOf(first));
    expect(hashOf(other)).not.toBe(hashOf(first));
    expect(first.attributes.get("spanward.content.result.bytes")).toBe(14n);
  });

  test("keeps what allow and allow_names list, with pseudonyms for identifiers", async () => {
    const sent = {
      "brew.bean": "Kochere, washed",
      "brew.card": 4111111111111111n,
      "brew.json": '{"card":4111111111111111,"to":"a\\njane@example.com"}',
      "brew.jane@example.com": 1n,
      "brewery.owner": "Jane",
    };

    const out = await redacted(span({ name: "brew kochere", attributes: sent }), {
      allow: ["brew.*"],
      allow_names: ["brew *"],
    });

    expect(out.name).toBe("brew kochere");
    expect(out.attributes.get("brew.bean")).toBe("Kochere, washed");
    expect(JSON.parse(out.attributes.get("brew.json"))).toEqual({
      card: out.attributes.get("brew.card"),
      to: expect.stringMatching(/^a\n\[email:/),
    });
    expect(exported(out)).not.toMatch(/jane|4111111111111111/i);
  });

  test("lets a kind of identifier through when it is left out of pseudonymize", async () => {
    const out = await redactedAttributes(
      { "user.email": "jane@example.com" },
      { allow: ["user.email"], pseudonymize: ["card"] },
    );

    expect(out["user.email"]).toBe("jane@example.com");
  });

  test("keeps the sampling threshold of a trace state, and no vendor's entry", async () => {
    const out = await redacted(span({ traceState: "acme=user:jane,ot=th:c;who:jane" }));

    expect(out.traceState).toBe("ot=th:c");
  });

  test("keeps a log's level and event, and a hash in place of its body", async () => {
    const out = await redacted(
      logRecord({ eventName: "gen_ai.choice", severityText: "WARN", body: { content: "Jane" } }),
    );

    expect(out).toMatchObject({ eventName: "gen_ai.choice", severityText: "WARN", body: null });
    expect(out.attributes.get("spanward.content.body.bytes")).toBe(18n);
  });
});

describe("metrics", () => {
  const identityOf = (holder) => JSON.stringify([...holder.attributes].sort(([a], [b]) => a.localeCompare(b)));

  test("series that differ only in what was removed stay apart, and each stays itself", async () => {
    const points = [
      { value: 3n, attributes: { "user.email": "a@example.com", "error.type": "503" } },
      { value: 4n, attributes: { "user.email": "b@example.com", "error.type": "503" } },
      { value: 5n, attributes: { "error.type": "no plan for Jane" } },
      { value: 6n, attributes: { "error.type": "no plan for John" } },
      { value: 7n, attributes: { "error.type": "503" } },
    ];
    const later = [{ value: 9n, attributes: { "error.type": "503", "user.email": "a@example.com" } }];

    const [first, second] = await redacted([metric({ type: "sum", points }), metric({ type: "sum", points: later })]);

    expect(new Set(first.points.map(identityOf)).size).toBe(5);
    expect(first.points.map(({ value }) => value)).toEqual([3n, 4n, 5n, 6n, 7n]);
    expect(identityOf(second.points[0])).toBe(identityOf(first.points[0]));
    expect([...first.points[4].attributes]).toEqual([["error.type", "503"]]);
  });

  test("resources and names that differ only in what was removed stay apart", async () => {
    const out = await redacted(
      ["jane", "john"].map((who) => metric({ name: `calls by ${who}`, resourceAttributes: { "process.owner": who } })),
    );

    expect(identityOf(out[0].resource)).not.toBe(identityOf(out[1].resource));
    expect(out[0].name).not.toBe(out[1].name);
  });

  test("names, units and the links of exemplars stay", async () => {
    const exemplar = { ...newExemplar(), spanId: "cd".repeat(8), attributes: attributes({ who: "jane" }) };
    const sent = { name: "gen_ai.client.token.usage", unit: "{token}/s" };

    const out = await redacted(metric({ ...sent, points: [{ value: 1n, exemplars: [exemplar] }] }));

    expect(out).toMatchObject(sent);
    expect(out.points[0].exemplars).toMatchObject([{ spanId: "cd".repeat(8), attributes: new Map() }]);
  });
});
