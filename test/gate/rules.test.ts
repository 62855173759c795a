import { describe, expect, test } from "@jest/globals";
import { newTrace } from "../support/builders.ts";
import { data, openWire, ruleIn, toolError } from "../support/gate/wire.ts";

const jwt = (claims) => `Bearer e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;
const OK = data({ ok: 1 });
const LOST = { lost: "ECONNRESET" };

/** The rule that stopped each of the calls, which are made one after another. */
async function rulesFor(wire, ...calls) {
  const rules = [];
  for (const call of calls) rules.push(ruleIn(await wire.call(...call)) ?? "-");
  return rules.join(" ");
}

describe("before a call", () => {
  test("deny wins over allow, and a refused call never reaches the server", async () => {
    const wire = await openWire({ gate: { allow: ["get_*", "Drop_all"], deny: ["get_secret", "drop_*"] } });
    expect(await rulesFor(wire, ["get_order"], ["get_secret"], ["send"], ["Drop_all"])).toBe(
      "- denied not_allowed denied",
    );
    expect(wire.received).toHaveLength(1);
    expect((await wire.call("send")).result).toEqual({
      resultType: "complete",
      isError: true,
      content: [{ type: "text", text: expect.stringContaining("did not run") }],
    });
  });

  test.each([
    ["a token that has it", undefined, jwt({ scope: "a pay" }), undefined],
    ["a token that lists it", undefined, jwt({ scp: ["pay"] }), undefined],
    ["a token that lacks it", undefined, jwt({ scope: "payments" }), "missing_scope"],
    ["an opaque token", undefined, "Bearer opaque", "missing_scope"],
    ["the config", ["pay"], undefined, undefined],
    ["a token beyond the config", ["read"], jwt({ scope: "pay" }), "missing_scope"],
  ])("a required scope, with %s", async (_, scopes, credential, rule) => {
    const wire = await openWire({ tools: { pay: { scopes: ["pay"] } }, gate: { scopes } });
    expect(ruleIn(await wire.call("pay", {}, OK, { credential }))).toBe(rule);
  });

  test("a rule reads the arguments, refuses when it fails, and only records in shadow", async () => {
    const wire = await openWire({ gate: { shadow_when: "true", refuse_when: "arguments.amount > 100" } });
    expect(await rulesFor(wire, ["pay", { amount: 5 }], ["pay", { amount: 100.5 }], ["pay", {}])).toBe(
      "- refuse_when_1 refuse_when_1",
    );
    expect(await wire.recorded("action", "reason", "would")).toEqual([
      "record rule refuse",
      "refuse rule -",
      "refuse rule_failed -",
    ]);
  });

  test("a client that asked for a task gets its refusal as an error, since it takes no result", async () => {
    const wire = await openWire({ gate: { deny: "drop" } });
    const { error } = await wire.request("tools/call", { name: "drop", task: { ttl: 1000 } }, OK);
    expect([error, wire.received]).toEqual([{ code: 403, message: expect.stringContaining("(rule: denied)") }, []]);
  });

  test("an amount that a rule cannot convert is refused, not read as a number", async () => {
    const wire = await openWire({ gate: { refuse_when: "int(arguments.amount) > 100" } });
    const calls = ["", "0b1", "1,000", "900", "90"].map((amount) => ["pay", { amount }]);

    expect(await rulesFor(wire, ...calls)).toBe("refuse_when_1 refuse_when_1 refuse_when_1 refuse_when_1 -");
    expect(wire.received).toHaveLength(1);
  });

  test("other letter case does not get round a contract or a rule", async () => {
    const refuse_when = 'tool == "pay" && arguments.amount > 100';
    const wire = await openWire({ tools: { erase: { irreversible: true } }, gate: { refuse_when } });
    const inputSchema = { type: "object", properties: { amount: {}, note: {} } };
    const tools = ["pay", "erase", "solve", "Solve"].map((name) => ({ name, inputSchema }));
    await wire.request("tools/list", {}, { result: { tools } });
    expect(await rulesFor(wire, ["Erase"], ["PAY", { amount: 900 }], ["pay", { amount: 1, Amount: 900 }])).toBe(
      "letter_case letter_case letter_case",
    );
    expect(await rulesFor(wire, ["Solve"], ["unlisted"], ["pay", { amount: 1, Note: "a", other: 1 }])).toBe("- - -");
  });

  test("a flow from another gate's server is seen, though that gate has no such rule", async () => {
    const refuse_when = 'contract.outbound && flows.exists(f, f.source_server == "crm")';
    const mail = await openWire({ tools: { send: { outbound: true } }, gate: { refuse_when } });
    const crm = await openWire({ tools: { find: { server: "crm" } } }, mail);
    await crm.call("find", {}, data({ ssn: "078-05-1120" }), mail);
    mail.time.ms += 10;
    const leak = { body: "Her number is 078-05-1120." };
    expect(await rulesFor(mail, ["send", { body: "Hello" }], ["send", leak], ["send", leak, OK, newTrace()])).toBe(
      "- refuse_when_1 -",
    );
  });

  test("an irreversible tool is refused where the client cannot ask", async () => {
    const wire = await openWire({ tools: { "*": { irreversible: true }, trusted: { confirm: false } } });
    await wire.request("initialize", { capabilities: { elicitation: { url: {} } } }, { result: {} });
    expect(await rulesFor(wire, ["erase"], ["trusted"])).toBe("cannot_confirm -");
  });

  test("a confirmation is good for one call, with the arguments that were shown", async () => {
    const wire = await openWire({ tools: { erase: { irreversible: true } } });
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
    };
    const erase = async (path, more = {}) =>
      (await wire.request("tools/call", { name: "erase", arguments: { path }, _meta, ...more }, OK)).result;
    const { requestState } = await erase("a");
    const yes = {
      requestState,
      inputResponses: { spanward_confirm: { action: "accept", content: { confirm: true } } },
    };
    expect((await erase("b", yes)).resultType).toBe("input_required");
    expect(await erase("a", yes)).toEqual(OK.result);
    expect((await erase("a", yes)).resultType).toBe("input_required");
    expect(wire.received.map((text) => Object.keys(JSON.parse(text).params))).toEqual([["name", "arguments", "_meta"]]);
  });

  test.each([
    [{ action: "accept", content: { confirm: true } }, undefined],
    [{ action: "accept" }, "not_confirmed"],
    [{ action: "accept", content: {} }, "not_confirmed"],
    [{ action: "accept", content: { confirm: false } }, "not_confirmed"],
    [{ action: "accept", content: { confirm: "false" } }, "not_confirmed"],
    [{ action: "decline", content: { confirm: true } }, "not_confirmed"],
  ])("only a ticked box confirms a call: %j", async (result, rule) => {
    const wire = await openWire({ tools: { erase: { irreversible: true } } });
    await wire.request("initialize", { capabilities: { elicitation: {} } }, { result: {} });
    const question = await wire.call("erase");
    expect(question.params.requestedSchema.required).toEqual(["confirm"]);
    await wire.send(JSON.stringify({ id: question.id, result }));
    await new Promise((resolve) => setImmediate(resolve));
    expect([wire.received.length, ruleIn(wire.answers.at(-1))]).toEqual([rule ? 1 : 2, rule]);
  });

  test("an idempotency key is required, is tied to its arguments, and allows a repeat", async () => {
    const wire = await openWire({ tools: { pay: { writes: "create", idempotency_key: "key" } } });
    const pay = (key, amount, reply = OK) => ["pay", { ...(key && { key }), amount }, reply];
    expect(
      await rulesFor(wire, pay(undefined, 1), pay("a", 1, LOST), pay("a", 2), pay("b", 1), pay("a", 1), pay("b", 1)),
    ).toBe("idempotency_key_missing - idempotency_key_reused uncertain_outcome - -");
  });

  test.each([
    ["a declared write", { writes: "create" }, "- uncertain_outcome -"],
    ["an idempotent write", { writes: "update", idempotent: true }, "- - -"],
    ["a tool that nobody described", {}, "- - -"],
  ])("a repeat of %s after a lost connection", async (_, contract, rules) => {
    const wire = await openWire({ tools: { pay: contract } });
    expect(await rulesFor(wire, ["pay", { a: 1, b: 2 }, LOST], ["pay", { b: 2, a: 1 }], ["pay", { a: 2 }])).toBe(rules);
  });

  test("a repeat of a cut-off call that may have written is recorded at any gate, until it gets a result", async () => {
    const first = await openWire();
    await first.call("pay", {}, LOST);
    const second = await openWire({}, first);
    const pay = ["pay", {}, OK, { traceparent: first.traceparent }];
    expect(await rulesFor(second, pay, pay)).toBe("- -");
    expect(await second.recorded("action", "reason")).toEqual(["record uncertain_outcome", "pass -"]);
  });

  test("a write that a gate never saw end stays uncertain for the next gate, until it is released", async () => {
    const config = { tools: { pay: { writes: "create" } } };
    const first = await openWire(config);
    await first.send(JSON.stringify({ id: 1, method: "tools/call", params: { name: "pay" } }));
    const second = await openWire(config, first);
    const pay = ["pay", {}, OK, { traceparent: null }];
    const [, runId] = /release (\w+)/.exec((await second.call(...pay)).result.content[0].text);
    expect(second.gate.state.release(runId)).toBe(true);
    expect(await rulesFor(second, pay, pay)).toBe("- -");
  });

  test.each([
    ["401", { lost: "401" }, "- - retry_cap retry_cap retry_cap"],
    ["403", { lost: "403" }, "- retry_cap retry_cap retry_cap retry_cap"],
    ["503", { lost: "503" }, "- - - - retry_cap"],
    ["a JSON-RPC error", { error: { code: -32602, message: "no" } }, "- - - - retry_cap"],
    ["a tool's own error", toolError("2 tests failed"), "- - - - -"],
  ])("retries after %s are capped, until the credential changes or time passes", async (_, reply, rules) => {
    const wire = await openWire();
    const attempt = (credential) => ["get", {}, reply, { credential }];
    expect(await rulesFor(wire, ...Array(5).fill(attempt("old")))).toBe(rules);
    expect(await rulesFor(wire, attempt("new"))).toBe("-");
    wire.time.ms += 301_000;
    expect(await rulesFor(wire, attempt("old"))).toBe("-");
  });
});

describe("after a call", () => {
  const APPROVED = ["search_claims", {}, data({ member_id: "M-1", claim_status: "approved" })];
  const DENIED = ["get_billing", {}, data({ member_id: "M-1", claim_status: "denied" })];
  const tools = { get_billing: { entity: ["member_id"] }, search_claims: { read_only: true, entity: ["member_id"] } };
  const untraced = (call) => [...call, { traceparent: null }];

  test("a halt spares read-only tools and other runs, and expires", async () => {
    const wire = await openWire({ tools });
    await wire.request(
      "tools/list",
      {},
      { result: { tools: [{ name: "peek", annotations: { readOnlyHint: true } }] } },
    );
    expect(
      await rulesFor(wire, APPROVED, DENIED, ["pay"], ["search_claims"], ["peek"], ["pay", {}, OK, newTrace()]),
    ).toBe("- contradiction halted - - -");
    wire.time.ms += 3_600_001;
    expect(await rulesFor(wire, ["pay"])).toBe("-");
  });

  test("an inferred block is only recorded, unless all blocks are enforced", async () => {
    const wire = await openWire();
    expect(await rulesFor(wire, APPROVED, DENIED, ["pay"])).toBe("- - -");
    expect((await wire.recorded("calibration.tier", "action", "waiver"))[1]).toBe("review record inferred");
    expect(await rulesFor(await openWire({ gate: { enforce: "all" } }), APPROVED, DENIED)).toBe("- contradiction");
  });

  test("shadow changes no answer, and records what would have happened", async () => {
    const wire = await openWire({ tools, gate: { shadow: true, deny: "x" } });
    await rulesFor(wire, ["x"], APPROVED);
    expect((await wire.call(...DENIED)).result).toEqual(DENIED[2].result);
    await wire.call("pay");
    expect([wire.received.length, wire.gate.state.halts()]).toEqual([4, []]);
    expect(await wire.recorded("action", "would", "reason")).toEqual([
      "record refuse denied",
      "pass - -",
      "record withhold block",
      "record refuse halted",
    ]);
  });

  test("with no trace, a contradiction is only recorded, and another block halts the connection for a while", async () => {
    const wire = await openWire({ tools: { ...tools, thin: { fields: ["a", "b", "c"] } } });
    const pay = untraced(["pay", {}, OK]);
    expect(await rulesFor(wire, untraced(APPROVED), untraced(DENIED), pay, untraced(["thin", {}, OK]), pay)).toBe(
      "- - - mostly_incomplete halted",
    );
    wire.time.ms += 301_000;
    expect(await rulesFor(wire, pay, untraced(DENIED))).toBe("- -");
    const recorded = await wire.recorded("calibration.tier", "waiver");
    expect([recorded[1], recorded[6]]).toEqual(["block no_trace", "proceed -"]);
  });

  test("neither an error nor a write's result is withheld, but the write halts the run", async () => {
    const wire = await openWire({ tools: { "*": { fields: ["receipt"] }, pay: { writes: "create" } } });
    expect((await wire.call("get", {}, toolError("no"))).result).toEqual(toolError("no").result);
    const { result } = await wire.call("pay");
    expect(result).toEqual({
      ...OK.result,
      _meta: { "spanward/verdict": { tier: "block", rule: "mostly_incomplete" } },
    });
    expect(await rulesFor(wire, ["pay", { again: 1 }])).toBe("halted");
  });

  test.each(["execute_query", "update_status", "get_claim"])(
    "the name %s does not spare a declared block",
    async (name) => {
      const wire = await openWire({ tools: { [name]: { fields: ["receipt"] } } });
      expect(await rulesFor(wire, [name], ["pay"])).toBe("mostly_incomplete halted");
    },
  );

  test.each(["execute_query", "update_status"])("the name %s does not spare a declared contradiction", async (name) => {
    const wire = await openWire({ tools: { "*": { entity: ["member_id"], fields: ["claim_status"] } } });
    expect(await rulesFor(wire, APPROVED, [name, ...DENIED.slice(1)])).toBe("- contradiction");
  });

  test("a failure inside a result counts as one, and `failed_when` decides either way", async () => {
    const tools = { job: { failed_when: 'result.state == "dead"' }, lint: { failed_when: "result.exit_code > 1" } };
    const wire = await openWire({ tools, gate: { retries: { execution: 0 } } });
    const twice = (name, result) => rulesFor(wire, ...Array(2).fill([name, result, data(result)]));
    expect([await twice("shell", { exit_code: 1 }), await twice("lint", { exit_code: 1 })]).toEqual([
      "- retry_cap",
      "- -",
    ]);
    expect([await twice("job", { state: "dead" }), await twice("job", { state: "done" })]).toEqual([
      "- retry_cap",
      "- -",
    ]);
  });

  test("JSON with too many values is not built: as text it passes unread, and as a message it gets an error", async () => {
    const wire = await openWire({ tools: { get: { read_only: true, fields: ["id"] } } });
    const rows = Array.from({ length: 10_000 }, () => ({}));
    expect((await wire.call("list", {}, data(rows))).result.content).toEqual(data(rows).result.content);
    const { result } = await wire.call("get", {}, data(rows));
    expect(result).toEqual({
      ...data(rows).result,
      _meta: { "spanward/verdict": { tier: "review", rule: "unreadable_result" } },
    });
    expect((await wire.call("get", {}, { result: { structuredContent: { rows } } })).error.message).toContain(
      "too large",
    );
    expect((await wire.call("get", { rows })).error.message).toContain("too many JSON values");
  });

  test("a task's result is judged when it comes, and withheld each time that it is fetched", async () => {
    const wire = await openWire({ tools });
    await wire.call(...APPROVED);
    const started = { result: { resultType: "task", taskId: "t1", status: "working" } };
    expect((await wire.call("get_billing", {}, started)).result).toEqual(started.result);
    const done = { taskId: "t1", status: "completed", ...DENIED[2] };
    const polled = await wire.request("tasks/get", { taskId: "t1" }, { result: done });
    const pushed = JSON.parse(wire.relay.fromServer(JSON.stringify({ method: "notifications/tasks", params: done })));
    expect([polled.result.status, ruleIn(polled.result), ruleIn(pushed.params)]).toEqual([
      "completed",
      "contradiction",
      "contradiction",
    ]);

    const legacy = await openWire({ tools });
    await legacy.call(...APPROVED);
    await legacy.call("get_billing", {}, { result: { task: { taskId: "t2", status: "working" } } });
    const state = { result: { taskId: "t2", status: "completed" } };
    expect((await legacy.request("tasks/get", { taskId: "t2" }, state)).result).toEqual(state.result);
    expect(ruleIn(await legacy.request("tasks/result", { taskId: "t2" }, DENIED[2]))).toBe("contradiction");
    expect(await legacy.recorded("action")).toEqual(["pass", "withhold"]);
  });

  test("a task's result is judged though an earlier attempt to fetch it failed", async () => {
    const wire = await openWire({ tools: { read: { read_only: true, fields: ["status"] } } });
    await wire.call("read", {}, { result: { task: { taskId: "t", status: "working" } } });
    await wire.request("tasks/result", { taskId: "t" }, { error: { code: -32603, message: "the store is busy" } });
    expect(ruleIn(await wire.request("tasks/result", { taskId: "t" }, data({ other: 1 })))).toBe("mostly_incomplete");
    expect(ruleIn(await wire.call("pay"))).toBe("halted");
    expect(await wire.recorded("action", "calibration.tier")).toEqual(["pass unscored", "withhold block", "refuse -"]);
  });

  test("a result that comes after its cancellation is dropped, and a cancelled write is not repeated", async () => {
    const wire = await openWire({ tools: { pay: { writes: "create" } } });
    const params = { name: "pay", _meta: { traceparent: wire.traceparent } };
    await wire.send(JSON.stringify({ id: "c", method: "tools/call", params }));
    await wire.send(JSON.stringify({ method: "notifications/cancelled", params: { requestId: "c" } }));
    expect(wire.received).toHaveLength(2);
    expect(wire.relay.fromServer(JSON.stringify({ id: "c", ...OK }))).toBeUndefined();
    expect(await rulesFor(wire, ["pay"])).toBe("uncertain_outcome");
  });
});
