import { expect, test } from "@jest/globals";
import { decodeRequest } from "../../../src/base/otlp/codec.ts";
import { judgedCalls } from "../../../src/sdk/attributes/judged-calls.ts";
import { runPipeline } from "../../support/pipeline.ts";
import { playRefundStory } from "../../support/refund-story.ts";
import { summaryOf, under } from "../../support/runs.ts";

async function judgeStory(options) {
  const { traceId, body } = await playRefundStory(options);
  const { spans } = await runPipeline({ batches: [decodeRequest("traces", body, "proto").batch] });
  const run = spans.filter((span) => span.traceId === traceId);
  return { summary: summaryOf(run), calls: Object.fromEntries(judgedCalls(run).map((call) => [call.tool, call])) };
}

test("the name lookup is the first cause of the 422 four calls later", async () => {
  const { summary, calls } = await judgeStory();

  expect(under("spanward.error.", calls.refund_payment.verdict)).toMatchObject({ code: "422", boundary: "downstream" });
  expect(summary).toMatchObject({
    verdict: "failed",
    calls: 5,
    first_cause_tool: "find_customer",
    first_cause_span_id: calls.find_customer.span.spanId,
    first_cause_chain: ["find_customer", "list_orders", "get_order", "refund_payment"].map(
      (tool) => calls[tool].span.spanId,
    ),
    protocol_version: ["2026-07-28"],
    clients: ["refund-agent/2.1.0"],
    servers: ["crm/1.4.0", "payments/1.4.0", "shop/1.4.0"],
  });
});

test("with the lookup mended, the same run is clear", async () => {
  const { summary } = await judgeStory({ mended: true });

  expect(summary).toMatchObject({ verdict: "clear", calls: 5 });
  expect(summary).not.toHaveProperty("first_cause_span_id");
});
