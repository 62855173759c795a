// Request bodies for the load benchmarks. Every id holds a mark, which is overwritten with the request's number.
import { readFileSync } from "node:fs";
import { spansByTrace } from "../../../src/base/model/trace.ts";
import { decodeRequest, encodeJson, encodeProto } from "../../../src/base/otlp/codec.ts";
import { span, START_MS } from "../../support/builders.ts";
import { corpusSources } from "../../support/corpus.ts";
import { seededRandom } from "../../support/fuzz.ts";
import { cleanText } from "../secrets/clean-text.ts";

const ID_MARK = "f1e2d3c4";
const TEXT_MARK = "@@MARK@@";
export const SPANS_PER_TRACE = 8;
const TRACES_PER_REQUEST = 64;
const TEMPLATES = 8;
/** In the second half of a span id, so that the sink can tell our spans from ones that a stage added. */
export const SENT_SPAN_TAG = 0x5e17;

/** One span of each request holds it, so that the sink can tell whether a chain did its job. */
export const PLANTED_SECRET = `ghp_${"Zq9x7K".repeat(6)}`;

const hex = (number, digits) => number.toString(16).padStart(digits, "0");
const spanId = (index) => ID_MARK + hex(SENT_SPAN_TAG, 4) + hex(index, 4);
/** For a span that is built by hand, and that the sink must count. */
export const sentSpanId = (request, index) => spanId(index).replace(ID_MARK, hex(request + 1, 8));
const traceId = (index) => ID_MARK + hex(index + 1, 24);

function offsetsOf(body, mark) {
  const offsets = [];
  for (let at = body.indexOf(mark); at !== -1; at = body.indexOf(mark, at + 1)) offsets.push(at);
  return offsets;
}

/** `request(number)` gives a body whose ids no other number shares. */
function workload(batches, encoding = "proto") {
  const [encode, idEncoding] = encoding === "json" ? [encodeJson, "utf8"] : [encodeProto, "hex"];
  const templates = batches.map((items) => {
    items[0].attributes.set("app.note", `sign in with ${PLANTED_SECRET}`);
    const body = Buffer.from(encode({ signal: "traces", items }));
    return {
      body,
      spans: items.length,
      ids: offsetsOf(body, Buffer.from(ID_MARK, idEncoding)),
      texts: offsetsOf(body, TEXT_MARK),
    };
  });
  const mean = (read) => templates.reduce((total, template) => total + read(template), 0) / templates.length;
  return {
    encoding,
    spansPerRequest: mean(({ spans }) => spans),
    bytesPerSpan: mean(({ body }) => body.length) / mean(({ spans }) => spans),
    request(number) {
      const { body: template, spans, ids, texts } = templates[number % templates.length];
      const body = Buffer.from(template);
      for (const at of ids) body.write(hex(number + 1, ID_MARK.length), at, idEncoding);
      for (const at of texts) body.write(hex(number, TEXT_MARK.length), at);
      return { body, spans };
    },
  };
}

/** One agent run: a root, then four model turns with three tool calls between them. `text` adds about 4 KB a span. */
function run(index, origin, text) {
  const common = (number) => ({
    ...origin,
    traceId: traceId(index),
    spanId: spanId(index * SPANS_PER_TRACE + number),
    startMs: START_MS + number,
  });
  const shared = {
    "gen_ai.provider.name": "openai",
    "gen_ai.agent.name": "support",
    "gen_ai.conversation.id": `conv_${TEXT_MARK}${index}`,
    "server.address": "llm.example.com",
    "server.port": 443n,
    "app.tenant": `tenant-${index % 7}`,
  };
  const messages = (role, length) => JSON.stringify([{ role, parts: [{ type: "text", content: text(length) }] }]);
  const turn = (operation, number) => ({
    ...shared,
    "gen_ai.operation.name": operation,
    "gen_ai.request.model": "gpt-5-mini",
    "gen_ai.response.id": `chatcmpl-${TEXT_MARK}${index}x${number}`,
    "gen_ai.response.finish_reasons": ["stop"],
    "gen_ai.usage.input_tokens": BigInt(900 + index),
    "gen_ai.usage.output_tokens": BigInt(120 + number),
    "gen_ai.input.messages": text && messages("user", 2200),
    "gen_ai.output.messages": text && messages("assistant", 1000),
  });
  const tool = (name, number) => ({
    ...shared,
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.type": "function",
    "gen_ai.tool.call.id": `call_${TEXT_MARK}${index}x${number}`,
    "mcp.method.name": "tools/call",
    "jsonrpc.request.id": String(number),
    "gen_ai.tool.call.arguments": text && JSON.stringify({ member_id: `M-${TEXT_MARK}${index}`, query: text(150) }),
    "gen_ai.tool.call.result":
      text && JSON.stringify({ member_id: `M-${TEXT_MARK}${index}`, claim_status: "approved", notes: text(3000) }),
  });
  const root = span({ ...common(0), name: "invoke_agent support", attributes: turn("invoke_agent", 0) });
  const steps = [1, 2, 3, 4, 5, 6, 7].map((number) => {
    const name = ["search_claims", "check_eligibility", "get_policy"][number / 2 - 1];
    const own = name
      ? { name: `execute_tool ${name}`, attributes: tool(name, number) }
      : { name: "chat gpt-5-mini", attributes: turn("chat", number) };
    return span({ ...common(number), parentSpanId: root.spanId, kind: 3, ...own });
  });
  return [...steps, root];
}

function synthetic(text) {
  const { resource, scope } = span({
    resourceAttributes: { "service.version": "1.4.2", "telemetry.sdk.language": "nodejs" },
  });
  const batch = () =>
    Array.from({ length: TRACES_PER_REQUEST }, (_, index) => run(index, { resource, scope }, text)).flat();
  return workload(Array.from({ length: TEMPLATES }, batch));
}

/**
 * One run of many turns, each a model call and a tool call. Every model span records the conversation so far, as real
 * instrumentation does. `earlier` says what stands in it for the earlier turns, given those and a maker of new ones.
 */
function conversation(turns, text, earlier) {
  const ids = (number) => ({ traceId: traceId(0), spanId: spanId(number), startMs: START_MS + number });
  const model = { "gen_ai.provider.name": "openai", "gen_ai.request.model": "gpt-5-mini" };
  const root = span({
    ...ids(0),
    name: "invoke_agent support",
    attributes: { ...model, "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support" },
  });
  const child = (number, name, attributes) =>
    span({ ...ids(number), resource: root.resource, scope: root.scope, parentSpanId: root.spanId, name, attributes });
  const said = (length) => ({ type: "text", content: `${TEXT_MARK} ${text(length)}` });
  function turn(number) {
    const [id, member] = [`call_${TEXT_MARK}x${number}`, `M-${TEXT_MARK}${number}`];
    const call = { type: "tool_call", id, name: "search_claims", arguments: { member_id: member } };
    const response = JSON.stringify({ member_id: member, claim_status: "approved", notes: text(900) });
    return [
      { role: "assistant", parts: [said(200), call] },
      { role: "tool", parts: [{ type: "tool_call_response", id, response }] },
    ];
  }
  const prompt = [
    { role: "system", parts: [said(1500)] },
    { role: "user", parts: [said(300)] },
  ];
  const history = Array.from({ length: turns }, (_, number) => turn(number));
  const steps = history.flatMap(([asked, answered], number) => {
    const before = history.slice(0, number);
    const call = asked.parts[1];
    const messages = [...prompt, ...earlier(before.slice(0, -1), turn).flat(), ...before.slice(-1).flat()];
    return [
      child(2 * number + 1, "chat gpt-5-mini", {
        ...model,
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": JSON.stringify(messages),
        "gen_ai.output.messages": JSON.stringify([asked]),
      }),
      child(2 * number + 2, `execute_tool ${call.name}`, {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.id,
        "gen_ai.tool.call.arguments": JSON.stringify(call.arguments),
        "gen_ai.tool.call.result": answered.parts[0].response,
      }),
    ];
  });
  return [...steps, root];
}

function conversations(turns, earlier, encoding) {
  const text = realText();
  return workload(
    Array.from({ length: TEMPLATES }, () => conversation(turns, text, earlier)),
    encoding,
  );
}

function realText() {
  const all = cleanText(12)
    .map(({ text }) => text)
    .join("\n");
  const random = seededRandom(1);
  return (length) => {
    const start = random(all.length - length);
    // Decoded anew, or one wide character anywhere would make every slice a two-byte string.
    return Buffer.from(all.slice(start, start + length)).toString();
  };
}

/** The spans, each once, with marks in their ids. */
function withMarkedIds(spans) {
  const unique = [...new Map(spans.map((one) => [one.spanId, one])).values()];
  const [spanIds, traceIds] = [new Map(), new Map()];
  const renamed = (ids, id, make) => (ids.has(id) ? ids : ids.set(id, make(ids.size))).get(id);
  return unique.map((one) => ({
    ...one,
    traceId: renamed(traceIds, one.traceId, traceId),
    spanId: renamed(spanIds, one.spanId, spanId),
    parentSpanId: one.parentSpanId && renamed(spanIds, one.parentSpanId, spanId),
  }));
}

const spansIn = (batches) => batches.flatMap((batch) => (batch.signal === "traces" ? batch.items : []));

/** One request for each captured source, holding all of its spans. */
const corpus = () => workload(corpusSources().map((source) => withMarkedIds(spansIn(source.batches()))));

/** One JSON request for each trace in these files, which hold a request on each line. The order is shuffled. */
export function capturedRuns(files) {
  const lines = files.flatMap((file) => readFileSync(file, "utf8").split("\n").filter(Boolean));
  const spans = spansIn(lines.map((line) => decodeRequest("traces", Buffer.from(line), "json").batch));
  const random = seededRandom(1);
  const traces = Array.from(spansByTrace(spans).values(), (trace) => ({ trace, place: random(2 ** 30) }));
  return workload(
    traces.sort((a, b) => a.place - b.place).map(({ trace }) => withMarkedIds(trace)),
    "json",
  );
}

export const WORKLOADS = {
  small: () => synthetic(undefined),
  agent: () => synthetic(realText()),
  corpus,
  /** What a developer's agent sends: one short run a request, as JSON. */
  run: () => conversations(6, (turns) => turns, "json"),
  history: () => conversations(30, (turns) => turns),
  // These two are what `history` is compared with: new text in place of what it repeats, and nothing in its place.
  "new-history": () => conversations(30, (turns, make) => turns.map((_, number) => make(number))),
  "no-history": () => conversations(30, () => []),
};
