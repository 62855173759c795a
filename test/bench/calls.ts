// CPU time to turn one trace into calls and classify them, by the number of calls.
import { callsOf } from "../../dist/src/calls/model/calls-of.js";
import { classify } from "../../dist/src/judge/layers/classify.js";
import {
  agentSpan,
  chatSpan,
  during,
  httpSpan,
  isTold,
  mcpResult,
  mcpSpan,
  proposes,
  says,
} from "../support/agent-spans.ts";
import { toolSpan } from "../support/builders.ts";
import { traceOf } from "../support/judged.ts";

const ROUNDS = 5;
const HISTORY_TURNS = 4;

/** Five spans a call: a model turn with a sliding history, the framework's span, the client's, a POST and the server's. */
function runOf(calls) {
  const root = agentSpan(during(0, 10 * calls));
  const spans = [root];
  const history = [];
  for (let i = 0; i < calls; i++) {
    const [id, args, at] = [`call_${i}`, { order_id: `O-${i}` }, 10 * i];
    const result = i % 10 === 9 ? mcpResult("Order not found", true) : mcpResult({ ...args, state: "paid" });
    const proposal = proposes(id, "get_order", args);
    const input = [says("Check my orders"), ...history.slice(-2 * HISTORY_TURNS)];
    const attributes = { "gen_ai.tool.call.id": id };
    const call = toolSpan("get_order", { parent: root, args, result, attributes, ...during(at + 3, at + 9) });
    const client = mcpSpan("client", "get_order", { parent: call, ...during(at + 4, at + 8) });
    const server = mcpSpan("server", "get_order", { parent: client, ...during(at + 5, at + 7) });
    const request = httpSpan(client, 200, during(at + 4, at + 8));
    spans.push(chatSpan(root, input, [proposal], during(at, at + 2)), call, client, request, server);
    history.push(proposal, isTold(id, result));
  }
  return spans;
}

function medianCpuMs(spans, calls) {
  const times = Array.from({ length: ROUNDS }, () => {
    const trace = traceOf(spans);
    const before = process.cpuUsage();
    const verdicts = callsOf(trace).map((call) => classify(call, {}));
    const { user, system } = process.cpuUsage(before);
    if (verdicts.length !== calls) throw new Error(`expected ${calls} calls, found ${verdicts.length}`);
    return (user + system) / 1000;
  });
  return times.sort((a, b) => a - b)[Math.floor(ROUNDS / 2)];
}

const small = runOf(1000);
medianCpuMs(small, 1000);
const [smallMs, largeMs] = [medianCpuMs(small, 1000), medianCpuMs(runOf(10_000), 10_000)];
console.log(`1,000 calls: ${smallMs.toFixed(0)} ms; 10,000 calls: ${largeMs.toFixed(0)} ms`);
console.log(`ratio ${(largeMs / smallMs).toFixed(1)}; ${((1000 * largeMs) / 50_001).toFixed(1)} µs a span`);
