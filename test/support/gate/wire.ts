// The real gate in this process, between a client and a server that the test plays, on a clock that it sets.
import { stringifyJson } from "../../../src/base/json/json.ts";
import { loadGateConfig } from "../../../src/gate/config.ts";
import { Gate } from "../../../src/gate/gate.ts";
import { readClientMessage } from "../../../src/gate/mcp/client-message.ts";
import { Client, Server } from "../../../src/gate/mcp/peers.ts";
import { Relay } from "../../../src/gate/mcp/relay.ts";
import { STDIO_FLOW_ID } from "../../../src/gate/runs.ts";
import { createLogger } from "../../../src/platform/telemetry/logger.ts";
import { afterTest } from "../after-test.ts";
import { newTrace, START_MS } from "../builders.ts";
import { configFile, tempDir } from "../files.ts";
import { TEST_KEY } from "../pipeline.ts";
import { startSink } from "../sink.ts";

export const data = (value) => ({ result: { content: [{ type: "text", text: stringifyJson(value) }] } });
export const toolError = (text) => ({ result: { isError: true, content: [{ type: "text", text }] } });

/** The rule that a refusal or a withheld result names. Undefined for any other answer. */
export const ruleIn = (answer) => /^spanward gate .*?\(rule: (.*?)\)/.exec(answer.result?.content?.[0]?.text)?.[1];

export async function openWire(
  config = {},
  { dir = tempDir(), time = { ms: START_MS }, target = "server", env = {} } = {},
) {
  const sink = await startSink();
  const logLines = [];
  const clock = () => (time.ms += 0.01);
  const gate = await Gate.open({
    config: loadGateConfig(configFile(config), {}),
    folder: { dir, key: TEST_KEY, keys: [TEST_KEY] },
    env: { ...env, OTEL_EXPORTER_OTLP_ENDPOINT: sink.url },
    logger: createLogger({ level: "info", encoding: "json", clock, write: (line) => logLines.push(line) }),
    target,
    clock,
  });
  const relay = new Relay(new Server(gate), new Client(STDIO_FLOW_ID));
  let closing;
  const close = () => (closing ??= gate.close().then(() => sink.close()));
  afterTest(close);
  let ids = 0;

  /** Resolves with the text that reached the server, or the message that came back instead. */
  const send = (text, credential = undefined) =>
    new Promise((resolve) => {
      const read = readClientMessage(Buffer.from(text), (id) => relay.isOpen(id));
      if (read.rejection) return resolve({ answer: JSON.parse(read.rejection) });
      relay.fromClient(read.text, read.message, {
        credential,
        credentials: credential ? [credential] : [],
        attributes: new Map(),
        toServer: (sent, open) => (wire.received.push(sent), resolve({ sent, open })),
        toClient: (answer) => (wire.answers.push(JSON.parse(answer)), resolve({ answer: wire.answers.at(-1) })),
        drop: () => resolve({}),
      });
    });

  /** `reply` is the server's `result` or `error`, or `{ lost: "ECONNRESET" }`, or a function that gives one. */
  async function request(method, params, reply, credential = undefined) {
    const id = ++ids;
    const { answer, open } = await send(stringifyJson({ jsonrpc: "2.0", id, method, params }), credential);
    if (answer) return answer;
    const { lost, ...message } = typeof reply === "function" ? await reply() : reply;
    if (message.unseen) return relay.end(open, { result: undefined });
    return JSON.parse(lost ? relay.fail(open, lost, "lost") : relay.fromServer(stringifyJson({ id, ...message })));
  }

  const wire = {
    gate,
    relay,
    dir,
    time,
    logLines,
    send,
    request,
    close,
    received: [],
    /** The messages that the gate itself sent to the client. */
    answers: [],
    ...newTrace(),
    call(
      name,
      sent = {},
      reply = data({ ok: 1 }),
      { traceparent = wire.traceparent, credential = undefined, meta = {} } = {},
    ) {
      const _meta = { ...meta, ...(traceparent && { traceparent }) };
      return request("tools/call", { name, arguments: sent, _meta }, reply, credential);
    },
    /** Closes the gate, and gives the spans that it exported. */
    spans: () => close().then(() => sink.spans()),
    /** Closes the gate, and gives these `spanward.gate.` attributes of each tool call. */
    async recorded(...keys) {
      const calls = (await wire.spans()).filter(({ name }) => name.startsWith("tools/call"));
      return calls.map(({ attributes }) => keys.map((key) => attributes.get(`spanward.gate.${key}`) ?? "-").join(" "));
    },
  };
  return wire;
}
