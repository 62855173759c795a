// A span, a log record and a metric with given text in every place that holds any, under random keys and depths.
import fc from "fast-check";
import { newExemplar } from "../../src/base/model/metric.ts";
import { ALLOWLIST } from "../../src/privacy/redaction/allowlist.ts";
import { CONTENT_KEYS } from "../../src/privacy/redaction/content-keys.ts";
import { keysOf } from "../../src/privacy/redaction/key-table.ts";
import { logRecord, metric, span } from "./builders.ts";
import { OWN_ATTRIBUTES } from "./redaction.ts";

const NOT_TEXT = new Set(["traceId", "spanId", "parentSpanId"]);

// A gate is a sender, and its keys for a tool's name are held to the same shape as `gen_ai.tool.name`.
const isGatesTool = (key) => /^spanward\.gate\..*tool$/.test(key);
const allowlisted = [...ALLOWLIST.map(([key]) => key), ...OWN_ATTRIBUTES.map(({ key }) => key).filter(isGatesTool)];
const contentKeys = Object.values(CONTENT_KEYS).flatMap(keysOf);
const ownKeys = OWN_ATTRIBUTES.map(({ key }) => key).filter((key) => !isGatesTool(key));

const valuesOf = (text) =>
  fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      text,
      text.map((written) => new TextEncoder().encode(written)),
      fc.array(tie("value"), { minLength: 1, maxLength: 2 }),
      fc
        .tuple(fc.oneof(text, fc.constantFrom("content", "role", "type", "id")), tie("value"))
        .map((entry) => new Map([entry])),
      text.map((written) => JSON.stringify({ content: [{ text: JSON.stringify({ note: written }) }] })),
    ),
  })).value;

function attributesOf(plain, any) {
  const filled = (keys) => fc.tuple(fc.constantFrom(...keys), any).map(([key, text]) => key.replace("*", text));
  const invented = fc
    .tuple(fc.constantFrom("", "acme.", "gen_ai.", "spanward.", "spanward.hint."), any)
    .map((parts) => parts.join(""));
  const entry = fc.oneof(
    fc.tuple(filled(allowlisted), valuesOf(plain)),
    fc.tuple(fc.oneof(filled(contentKeys), fc.constantFrom(...ownKeys), invented), valuesOf(any)),
  );
  return fc.array(entry, { minLength: 3, maxLength: 8 }).map((entries) => new Map(entries));
}

/** Fills every string, list of strings and map of the model, so that a field added to it later is covered too. */
function filledIn(template, text, attributes) {
  const fill = (value, field) => {
    if (value instanceof Map) return attributes;
    if (typeof value === "string" && !NOT_TEXT.has(field) && value !== "gauge") return text;
    if (Array.isArray(value)) return fc.tuple(...value.map((item) => fill(item, field)));
    if (typeof value !== "object" || value === null) return field === "body" ? valuesOf(text) : fc.constant(value);
    return fc.record(Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fill(item, key)])), {
      noNullPrototype: true,
    });
  };
  return fill(template, "");
}

/** `plain` goes under allowlisted keys, and `any` everywhere else. */
export function everySignal(plain, any) {
  const items = [
    span({ events: [{}], links: [{ traceId: "ab".repeat(16), spanId: "cd".repeat(8) }] }),
    logRecord(),
    metric({ points: [{ value: 1n, exemplars: [newExemplar()] }] }),
  ];
  for (const { resource } of items) {
    resource.entityRefs.push({ schemaUrl: "", type: "", idKeys: [""], descriptionKeys: [""] });
    resource.entityRefs.push({ schemaUrl: "", type: "", idKeys: [], descriptionKeys: [""] });
  }
  return filledIn(items, any, attributesOf(plain, any));
}
