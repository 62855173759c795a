// The three claims scenarios: a real client, two gates, two real servers, a running collector and its destination.
import { expect, test } from "@jest/globals";
import { CLAIMS_CONTRACTS, CLAIMS_SCENARIOS } from "../../src/cli/demo/claims.ts";
import { registry } from "../../src/cli/registry/registry.ts";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { newTrace, span, traces } from "../support/builders.ts";
import { serve } from "../support/cli.ts";
import { runCommand } from "../support/command.ts";
import { ANY_PORTS } from "../support/configs.ts";
import { connect } from "../support/gate/sdk.ts";
import { sinkForTest } from "../support/sink.ts";

test("clean completes, stale is flagged, and a contradiction halts after two calls until it is released", async () => {
  const destination = await sinkForTest();
  const chain = registry.defaultChain.map(({ type }) => type);
  // One file serves both. The gates start without the variable that the exporter needs.
  const config = {
    receivers: { otlp: ANY_PORTS },
    processors: { ...Object.fromEntries(chain.map((type) => [type, {}])), group_by_trace: { settle: "1m" } },
    exporters: { otlp_http: { endpoint: "${env:DESTINATION}" } },
    service: { pipelines: { traces: { receivers: ["otlp"], processors: chain, exporters: ["otlp_http"] } } },
    tools: CLAIMS_CONTRACTS,
  };
  const collector = await serve(config, { env: { DESTINATION: destination.url } });
  const { stateDir } = collector;
  const gate = { config, stateDir, exportTo: collector.url };
  const [claims, billing] = await Promise.all([
    connect({ client: "1", server: 1, transport: "stdio", name: "claims", gate }),
    connect({ client: "2 modern", server: 2, transport: "stdio", name: "billing", gate }),
  ]);

  const runs = {};
  for (const [scenario, member_id] of Object.entries(CLAIMS_SCENARIOS)) {
    const { traceId, traceparent } = newTrace();
    const startMs = Date.now();
    const before = claims.handlersRun().length + billing.handlersRun().length;
    const results = [
      await claims.call("search_claims", { member_id }, { traceparent }),
      await billing.call("check_eligibility", { member_id }, { traceparent }),
      await billing.call("issue_payment", { member_id }, { traceparent }),
    ];
    const ran = claims.handlersRun().length + billing.handlersRun().length - before;
    runs[scenario] = { traceId, traceparent, results, ran, errors: results.map(({ isError }) => !!isError) };
    const root = { name: "invoke_agent", traceId, spanId: traceparent.slice(36, 52), startMs, endMs: Date.now() };
    await collector.post(traces(span(root)));
  }
  const { clean, stale, contradiction } = runs;
  expect(clean).toMatchObject({ ran: 3, errors: [false, false, false] });
  expect(clean.results[0]._meta).toBeUndefined();
  expect(stale).toMatchObject({ ran: 3, errors: [false, false, false] });
  expect(stale.results[0]._meta["spanward/verdict"]).toEqual({ tier: "review", rule: "incomplete" });
  expect(contradiction).toMatchObject({ ran: 2, errors: [false, true, true] });
  expect(billing.handlersRun()).toEqual([
    "check_eligibility",
    "issue_payment",
    "check_eligibility",
    "issue_payment",
    "check_eligibility",
  ]);
  expect(JSON.stringify(contradiction.results[1])).not.toContain("denied");
  expect(contradiction.results[1].content[0].text).toMatch(/withheld.*rule: contradiction.*claim_status/);
  expect(contradiction.results[2].content[0].text).toContain(
    `spanward gate release ${contradiction.traceId} --state-dir ${stateDir}`,
  );

  expect((await runCommand(["gate", "status", "--state-dir", stateDir])).stdout).toContain(
    `${contradiction.traceId}  check_eligibility`,
  );
  expect(await runCommand(["gate", "release", clean.traceId], { stateDir })).toMatchObject({ code: 1 });
  expect(await runCommand(["gate", "release", contradiction.traceId], { stateDir })).toMatchObject({ code: 0 });
  const paid = await billing.call("issue_payment", { member_id: CLAIMS_SCENARIOS.contradiction }, contradiction);
  expect(paid.structuredContent).toMatchObject({ amount_paid: 412.5 });

  await Promise.all([claims.client.close(), billing.client.close()]);
  await collector.stop();
  const arrived = ({ traceId }) => {
    const spans = destination.spans().filter((one) => one.traceId === traceId);
    const calls = judgedCalls(spans.sort((a, b) => Number(a.startTimeUnixNano - b.startTimeUnixNano)));
    const column = (key) => calls.map(({ verdict }) => verdict.get(`spanward.${key}`));
    const verdict = spans.find(({ name }) => name === "invoke_agent").attributes.get("spanward.run.verdict");
    return { calls, column, summary: [verdict, column("calibration.tier"), column("call.gate_action")] };
  };
  expect(arrived(clean).summary).toEqual(["clear", ["proceed", "proceed", "proceed"], ["pass", "pass", "pass"]]);
  expect(arrived(stale).summary).toEqual(["review", ["review", "proceed", "proceed"], ["flag", "pass", "pass"]]);
  const { calls, column, summary } = arrived(contradiction);
  expect(summary).toEqual([
    "blocked",
    ["proceed", "block", "unscored", "proceed"],
    ["pass", "withhold", "refuse", "pass"],
  ]);
  expect(column("layer.failed")).toEqual([undefined, undefined, undefined, undefined]);
  expect(column("side_effect")).toEqual(["none", "none", "none", "committed"]);
  expect(column("calibration.conflict_fields")[1]).toEqual(["claim_status"]);
  expect(column("calibration.conflict_span_id")[1]).toBe(calls[0].span.spanId);
  expect([column("gate.rule")[1], column("gate.reason")[2]]).toEqual(["contradiction", "halted"]);
  expect(Buffer.concat(destination.requests.map(({ body }) => body)).toString()).not.toMatch(/M-100|approved|denied/);
});
