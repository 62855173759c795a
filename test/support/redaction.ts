import { randomBytes } from "node:crypto";
import { expect } from "@jest/globals";
import { registry } from "../../src/cli/registry/registry.ts";
import { logs, metrics, span, traces } from "./builders.ts";
import { runPipeline } from "./pipeline.ts";

export const TIERS = ["metadata", "structured", "full"];
export const HASHED = expect.stringMatching(/^h_[0-9a-f]{16}$/);
export const OWN_ATTRIBUTES = [
  ...registry.otherAttributes,
  ...registry.processors.flatMap(({ writes }) => writes ?? []),
];

export const fakeKey = () => `sk-ant-api03-${randomBytes(48).toString("base64").replace(/\W/g, "").slice(0, 40)}`;

/** All the text of some items, bytes values included. */
export const exported = (items) =>
  JSON.stringify(items, (_key, value) => {
    if (value instanceof Map) return [...value];
    if (value?.type === "Buffer" || ArrayBuffer.isView(value)) return Buffer.from(value.data ?? value).toString();
    return typeof value === "bigint" ? String(value) : value;
  });

/** Sends batches through one `redact` for each of the settings. Gives one batch for each signal. */
export async function redactedBatches(batches, stages, options = {}) {
  const processors = stages.map((settings, index) => [`redact/${index}`, settings]);
  const out = await runPipeline({ batches, processors, ...options });
  return [traces(out.spans), logs(out.logs), metrics(out.metrics)];
}

/** One item, or a list of items of one signal, as it leaves `redact`. */
export async function redacted(sent, settings = {}, options = {}) {
  const items = [sent].flat();
  const batchOf = "points" in items[0] ? metrics : "body" in items[0] ? logs : traces;
  const out = (await redactedBatches([batchOf(items)], [settings], options)).flatMap((batch) => batch.items);
  return Array.isArray(sent) ? out : out[0];
}

export const redactedAttributes = async (attributes, settings = {}) =>
  Object.fromEntries((await redacted(span({ attributes }), settings)).attributes);

const isOwn = ([key]) => key.startsWith("spanward.") && !/^spanward\.(?:content|redact)\./.test(key);
const ownEventsOf = (item) => item.events.filter(({ name }) => name.startsWith("spanward."));
/** What the stages wrote on an item, but for the marks of `redact` itself. */
export const verdictsOf = (item) => [[...item.attributes].filter(isOwn), ownEventsOf(item)];
