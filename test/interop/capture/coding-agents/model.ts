// A scripted model that streams in the formats of Anthropic, OpenAI and Gemini.
import { randomBytes } from "node:crypto";

export const ANSWER = "All done. kv-planted-output-9a42";

const newId = (prefix) => `${prefix}_${randomBytes(10).toString("hex")}`;
const named = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");

function anthropic(call, model) {
  const usage = { input_tokens: 100, output_tokens: 20 };
  const [block, delta] = call
    ? [
        { type: "tool_use", id: newId("toolu"), name: call.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call.args) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: ANSWER },
      ];
  const message = { id: newId("msg"), type: "message", role: "assistant", model, content: [], usage };
  return named([
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ]);
}

function openai(call) {
  const id = newId("resp");
  const { args, ...called } = call ?? {};
  const item = call
    ? { type: "function_call", call_id: newId("call"), ...called, arguments: JSON.stringify(args) }
    : { type: "message", role: "assistant", id: newId("msg"), content: [{ type: "output_text", text: ANSWER }] };
  return named([
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    {
      type: "response.completed",
      response: { id, usage: { input_tokens: 100, output_tokens: 20, total_tokens: 120 } },
    },
  ]);
}

function gemini(call) {
  const content = { role: "model", parts: [call ? { functionCall: call } : { text: ANSWER }] };
  const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 20, totalTokenCount: 120 };
  return `data: ${JSON.stringify({ candidates: [{ content, finishReason: "STOP" }], usageMetadata })}\n\n`;
}

/** The last `[script]` that a user message names. Tool results and the model's own calls may quote others. */
function scriptOf({ messages, input, contents }, names) {
  const said = (messages ?? input ?? contents)
    .filter(({ role }) => role === "user")
    .flatMap(({ content, parts }) => content ?? parts)
    .map((part) => part.text ?? (typeof part === "string" ? part : ""));
  const marks = [...said.join().matchAll(/\[(\w+)\]/g)].map(([, name]) => name);
  return marks.findLast((name) => names.includes(name));
}

/** Answers each request with the next call of its script, and with text when none is left. */
export function scriptedModel(scripts) {
  const left = structuredClone(scripts);
  return (request) => {
    const call = request.tools?.length ? left[scriptOf(request, Object.keys(left))]?.shift() : undefined;
    if (request.contents) return gemini(call);
    return request.input ? openai(call) : anthropic(call, request.model);
  };
}
