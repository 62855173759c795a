import { span, START_MS, toolSpan } from "../../support/builders.ts";

const ROOT_ID = "00000000000000aa";

export const says = (text, role = "user") => ({ role, text });

/** The spans of a run, a second apart, the root last. A step is `says(…)` or `[tool, arguments, result, fields]`. */
export function spansOf(steps) {
  const spans = steps.map((step, at) => {
    const placed = { parentSpanId: ROOT_ID, startMs: START_MS + at * 1000 };
    if (Array.isArray(step))
      return toolSpan(step[0], { ...placed, args: step[1], result: step[2] ?? "ok", ...step[3] });
    const messages = [{ role: step.role, parts: [{ type: "text", content: step.text }] }];
    const attributes = { "gen_ai.operation.name": "chat", "gen_ai.input.messages": JSON.stringify(messages) };
    return span({ ...placed, attributes });
  });
  return [...spans, span({ spanId: ROOT_ID, startMs: START_MS, endMs: START_MS + steps.length * 1000 })];
}

export const summaryIn = (spans) => Object.fromEntries(spans.find(({ spanId }) => spanId === ROOT_ID).attributes);
