import { expect, test } from "@jest/globals";
import {
  agentSpan,
  chatSpan,
  databaseSpan,
  during,
  httpSpan,
  mcpResult,
  mcpSpan,
  proposes,
  says,
  thrown,
} from "../../support/agent-spans.ts";
import { toolSpan } from "../../support/builders.ts";
import { judge } from "../../support/judged.ts";

const parameters = {
  type: "object",
  properties: { order_id: { type: "string" }, currency: { type: "string" }, amount: { type: "number" } },
  required: ["order_id"],
};
const ORDER = { order_id: "O-4411" };

/** The model proposes a refund, the client sends `sent`, and the server answers `error`. */
async function boundaryOf({ proposed = ORDER, sent = proposed, error, beneath = () => [], before = () => [], asked }) {
  const root = agentSpan();
  const tools = [{ type: "function", name: "refund", parameters }];
  const input = asked === null ? [] : [says(asked ?? "Refund order 4411")];
  const chat = chatSpan(root, input, [proposes("c1", "refund", proposed)], { tools, ...during(10, 20) });
  const attributes = { "gen_ai.tool.call.id": "c1" };
  const call = toolSpan("refund", { parent: root, attributes, result: mcpResult(error, true), ...during(21, 40) });
  const client = mcpSpan("client", "refund", { parent: call, args: sent, ...during(22, 39) });
  const failure = { attributes: { "error.type": "tool_error" }, ...during(23, 38) };
  const server = mcpSpan("server", "refund", { parent: client, ...failure });
  const verdicts = await judge([root, ...before(root), chat, call, client, server, ...beneath(server)]);
  return verdicts.find(({ tool }) => tool === "refund").boundary;
}

const INVENTED = { proposed: { order_id: "O-9082" }, error: "Order O-9082 not found" };
const lookup = (result) => (root) => [toolSpan("find_order", { parent: root, result, ...during(1, 2) })];
const answers = (status) => (server) => [httpSpan(server, status, { url: "http://bank.test/refunds" })];

test.each([
  ["an invented id", "model", INVENTED],
  [
    "an optional field dropped in serialization",
    "client",
    { proposed: { ...ORDER, currency: "EUR" }, sent: ORDER, error: "Currency mismatch" },
  ],
  ["a valid input refused by the server", "server", { error: "Input validation error: reason is required" }],
  [
    "a database timeout",
    "downstream",
    { error: "Failed", beneath: (server) => [databaseSpan(server, "SELECT 1", thrown("57014", "query timed out"))] },
  ],
  ["a database timeout that only the message shows", "downstream", { error: "The ledger query timed out" }],
  ["a proposal that breaks the schema", "model", { proposed: { amount: 5 }, error: "Invalid arguments" }],
  [
    "a number sent as text",
    "client",
    { proposed: { ...ORDER, amount: 5 }, sent: { ...ORDER, amount: "5" }, error: "Invalid arguments" },
  ],
  ["a default that the client added", "server", { sent: { ...ORDER, currency: "USD" }, error: "Internal error" }],
  [
    "an unknown field that the client dropped",
    "server",
    { proposed: { ...ORDER, x: 1 }, sent: ORDER, error: "Internal error" },
  ],
  ["a rejected value", "undetermined", { error: "Invalid arguments: no such currency" }],
  ["a path outside the allowed folders", "undetermined", { error: "Access denied - path outside allowed directories" }],
  ["a business rule", "undetermined", { error: "A delivered order cannot be refunded" }],
  [
    "a status of the server's own request",
    "downstream",
    { error: "POST https://bank.test/pay: 422 Validation Failed" },
  ],
  ["an invented id that a downstream API refuses", "model", { ...INVENTED, error: "Failed", beneath: answers(404) }],
  ["an invented id during an outage", "downstream", { ...INVENTED, error: "Failed", beneath: answers(500) }],
  ["a real id that a downstream API refuses", "downstream", { error: "Failed", beneath: answers(422) }],
  ["a missing record whose id the user gave", "undetermined", { error: "Order O-4411 not found" }],
  ["a missing record whose id a tool gave", "undetermined", { ...INVENTED, before: lookup({ id: "O-9082" }) }],
  ["an id that an unrecorded result may have given", "undetermined", { ...INVENTED, before: lookup(undefined) }],
  ["an id that an unrecorded prompt may have given", "undetermined", { ...INVENTED, asked: null }],
])("%s is blamed on: %s", async (_what, boundary, story) => {
  expect(await boundaryOf(story)).toBe(boundary);
});
