import { expect, test } from "@jest/globals";
import { eventually } from "../support/eventually.ts";
import { connect } from "../support/gate/sdk.ts";
import { sinkForTest } from "../support/sink.ts";

const PAIRS = ["stdio", "http"].flatMap((transport) => [
  { transport, client: "1", server: 1 },
  { transport, client: "1", server: 2 },
  { transport, client: "2 legacy", server: 1 },
  { transport, client: "2 modern", server: 2 },
]);
const config = { tools: { erase: { irreversible: true }, paint: { irreversible: true } }, gate: { deny: ["none"] } };
const settled = (promise) => promise.catch(({ code, message }) => ({ thrown: { code, message } }));

async function everything({ client, call }) {
  const progress = [];
  return {
    server: client.getServerVersion(),
    tools: await client.listTools(),
    resource: await client.readResource({ uri: "note://motd" }),
    unknownMethod: await settled(client.getPrompt({ name: "none" })),
    sums: await Promise.all([1, 2, 3].map((a) => call("add", { a, b: 0.5 }))),
    large: await call("echo", { text: 'ü😀"\n\u2028'.repeat(8000) }),
    badArguments: await settled(call("add", { a: "one" })),
    unknownTool: await settled(call("missing")),
    failure: await settled(call("fail")),
    counted: await call("count", {}, { onprogress: (step) => progress.push(step.progress) }),
    progress,
    asked: await settled(call("ask")),
  };
}

function answerOf({ params: { message } }) {
  if (message.includes("/keep")) return { action: "decline" };
  return { action: "accept", content: message === "Which colour?" ? { colour: "teal" } : { confirm: true } };
}

const directAnswers = new Map();
/** What a pair gets with no gate. The 1.x server answers alike on both transports, and HTTP needs no new process. */
function directly({ client, server, transport }) {
  if (server === 1) transport = "http";
  const key = [client, server, transport].join();
  if (!directAnswers.has(key))
    directAnswers.set(key, connect({ client, server, transport, onElicit: answerOf }).then(everything));
  return directAnswers.get(key);
}

test.each(PAIRS)("client $client and server $server over $transport", async (pair) => {
  const sink = await sinkForTest();
  const questions = [];
  const onElicit = (request) => (questions.push(request.params.message), answerOf(request));
  const [expected, gated] = await Promise.all([
    directly(pair),
    connect({ ...pair, onElicit, gate: { config, exportTo: sink.url } }),
  ]);

  expect(await everything(gated)).toEqual(expected);
  expect(expected.sums[2].structuredContent).toEqual({ sum: 3.5 });
  expect(expected.progress).toEqual([1, 2]);
  // The 2.x server keeps no session for a legacy client over HTTP, so it cannot ask or be told to cancel.
  const hasSession = pair.transport === "stdio" || pair.server === 1 || pair.client === "2 modern";
  expect(expected.asked.structuredContent).toEqual(hasSession ? { colour: "teal" } : undefined);

  questions.length = 0;
  expect((await gated.call("erase", { path: "/tmp/a" })).structuredContent).toEqual({ erased: "/tmp/a" });
  const declined = await gated.call("erase", { path: "/keep" });
  expect(declined).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("not_confirmed") }] });
  expect(questions).toEqual([expect.stringContaining('"path":"/tmp/a"'), expect.stringContaining("erase")]);
  expect(gated.handlersRun().filter((tool) => tool === "erase")).toHaveLength(1);

  if (hasSession) {
    questions.length = 0;
    expect((await gated.call("paint")).structuredContent).toEqual({ colour: "teal" });
    expect(questions).toEqual([expect.stringContaining("paint"), "Which colour?"]);

    const abort = new AbortController();
    const waiting = settled(gated.call("wait", {}, { signal: abort.signal }));
    await eventually(() => gated.handlersRun().includes("wait"));
    abort.abort();
    expect(await waiting).toHaveProperty("thrown");
    await eventually(() => gated.handlersRun().includes("wait aborted"));
  }

  // A gate sends its last spans as it stops.
  await gated.close();
  await eventually(() => sink.spans().some(({ name }) => name === "tools/call add"));
  const span = sink.spans().find(({ name }) => name === "tools/call add");
  expect(Object.fromEntries(span.attributes)).toMatchObject({
    "mcp.method.name": "tools/call",
    "mcp.protocol.version": pair.client === "2 modern" ? "2026-07-28" : "2025-11-25",
    "mcp.client.name": "test-agent",
    "mcp.server.name": "general",
    "mcp.server.version": "1.2.3",
    "network.transport": pair.transport === "stdio" ? "pipe" : "tcp",
    "spanward.gate.client_capabilities": ["elicitation"],
    "spanward.gate.tool.read_only_hint": true,
    "spanward.gate.schema_hash": expect.stringMatching(/^[\da-f]{64}$/),
    "spanward.gate.action": "pass",
    "spanward.gate.calibration.tier": "proceed",
  });
  expect(span.attributes.has("gen_ai.tool.call.arguments") || span.attributes.has("gen_ai.tool.call.result")).toBe(
    false,
  );
});
