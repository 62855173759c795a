import { stringAt, type Attributes } from "../../base/model/common.ts";
import type { LogRecord } from "../../base/model/log.ts";
import type { Metric } from "../../base/model/metric.ts";
import type { Span } from "../../base/model/span.ts";
import { TIER, VAULT_REF } from "../../sdk/attributes/redaction.ts";
import type { Change, StageContext } from "../../sdk/components/context.ts";
import type { Stage } from "../../sdk/components/processor.ts";
import { AttributeFilter } from "./attribute-filter.ts";
import { ContentDigests } from "./content-digests.ts";
import { ContentRecord } from "./content-record.ts";
import { safeEntityRefs, safeSchemaUrl, safeSeverity, safeTraceState, safeUnit } from "./fields.ts";
import { createKeyRules } from "./key-rules.ts";
import { normalizeMessage } from "./messages.ts";
import { isPackageName } from "./names.ts";
import { PayloadShaper } from "./payload-shape.ts";
import type { Pseudonyms } from "./pseudonyms.ts";
import { createShapes } from "./shapes.ts";
import { Names } from "./span-names.ts";
import { createReduce } from "./structured.ts";

interface RedactionOptions {
  readonly tier: "metadata" | "structured";
  readonly allow: readonly string[];
  readonly allow_names: readonly string[];
  readonly max_payload_bytes: number;
}

export type Hooks = Required<Pick<Stage, "resource" | "scope" | "span" | "log" | "metric">>;

const UNKNOWN_WORDS = "holds words that are neither known nor kept in an attribute; allow_names keeps it";
const FREE_TEXT = "free text";

/** The two lower tiers, over every place of every signal that holds text. Secrets have been scrubbed before. */
export function redactingStage(options: RedactionOptions, pseudonyms: Pseudonyms, context: StageContext): Hooks {
  const { observe } = context;
  const { hash } = context.key;
  // A name that the user spelled out is a tool's, whatever it looks like. One that only fits a pattern may hold a record.
  const shapes = createShapes(hash, (name) => context.tools.entries.has(name));
  const rules = createKeyRules(options.allow, context, shapes, pseudonyms);
  const names = new Names(options.allow_names, rules, pseudonyms, hash);
  const reduce =
    options.tier === "structured"
      ? createReduce(new PayloadShaper(hash, pseudonyms), context.tools, options.max_payload_bytes)
      : undefined;
  const removed = context.counter("spanward_redact_removed_attributes", "Attributes that redact removed.", [
    "processor",
  ]);
  const labels = { processor: context.id };
  const digests = new ContentDigests(context.key);
  const filter = new AttributeFilter({
    rules,
    reduce,
    hash,
    digests,
    observe,
    countRemoved: (amount) => removed(labels, amount),
  });
  const hasVault = context.typesInUse.has("vault");

  /** Reports a field's new text, and returns it. */
  function changed(on: Change["on"], place: string, before: string, after: string, reason = FREE_TEXT): string {
    if (after !== before) observe?.({ on, place, key: "", action: after === "" ? "removed" : "masked", reason });
    return after;
  }

  function markTier(attributes: Attributes): void {
    if (attributes.get(TIER) !== "metadata") attributes.set(TIER, options.tier);
  }

  function redactSpan(span: Span): void {
    const { statusMessage, name, traceState } = span;
    span.attributes.delete(VAULT_REF);
    const content = new ContentRecord();
    content.add("error", statusMessage, true);
    filter.withContent(span, span, "attribute", content);
    span.name = changed(span, "span name", name, names.ofSpan(span), UNKNOWN_WORDS);
    span.statusMessage = changed(span, "status message", statusMessage, reduce ? normalizeMessage(statusMessage) : "");
    span.traceState = changed(span, "trace state", traceState, safeTraceState(traceState));
    for (const event of span.events) {
      filter.withContent(event, span, "event attribute", new ContentRecord(), event.name);
      event.name = changed(span, "event name", event.name, names.ofEvent(event.name), UNKNOWN_WORDS);
    }
    for (const link of span.links) {
      filter.plain(link, span, "link attribute");
      link.traceState = changed(span, "link trace state", link.traceState, safeTraceState(link.traceState));
    }
    markTier(span.attributes);
    if (hasVault) span.attributes.set(VAULT_REF, `${span.traceId}/${span.spanId}`);
  }

  function redactLog(log: LogRecord): void {
    const { body, eventName, severityText } = log;
    const content = new ContentRecord();
    content.add("body", body, true);
    filter.withContent(log, log, "attribute", content);
    log.eventName = changed(log, "event name", eventName, names.distinct(eventName), UNKNOWN_WORDS);
    log.severityText = changed(log, "severity text", severityText, safeSeverity(severityText));
    markTier(log.attributes);
    if (body === null || isEventName(body, log)) return;
    log.body = reduce ? reduce(body, "body", undefined) : null;
    if (log.body === body) return;
    observe?.({ on: log, place: "log body", key: "", action: reduce ? "masked" : "removed", reason: "content (body)" });
  }

  /** Coding agents send an event's name as its body, after their own. */
  function isEventName(body: unknown, { eventName, attributes }: LogRecord): boolean {
    const name = eventName || stringAt(attributes, "event.name");
    return name !== undefined && (body === name || body === `claude_code.${name}`);
  }

  function redactMetric(metric: Metric): void {
    metric.name = changed(metric, "metric name", metric.name, names.distinct(metric.name), UNKNOWN_WORDS);
    metric.description = changed(metric, "metric description", metric.description, "");
    metric.unit = changed(metric, "metric unit", metric.unit, safeUnit(metric.unit, hash), "not a known unit");
    filter.plain({ attributes: metric.metadata }, metric, "metric metadata");
    for (const point of metric.points) {
      filter.identifying(point, metric, "data point attribute");
      for (const exemplar of point.exemplars) filter.plain(exemplar, metric, "exemplar attribute");
    }
  }

  return {
    resource(resource) {
      filter.identifying(resource, resource, "resource attribute");
      resource.schemaUrl = changed(resource, "schema URL", resource.schemaUrl, safeSchemaUrl(resource.schemaUrl));
      resource.entityRefs = safeEntityRefs(resource, hash);
    },
    scope(scope) {
      const { name, version } = scope;
      filter.identifying(scope, scope, "scope attribute");
      scope.name = changed(scope, "scope name", name, isPackageName(name) ? name : names.distinct(name), UNKNOWN_WORDS);
      scope.version = changed(scope, "scope version", version, shapes.version(version) as string, "not a version");
      scope.schemaUrl = changed(scope, "schema URL", scope.schemaUrl, safeSchemaUrl(scope.schemaUrl));
    },
    span(span) {
      redactSpan(span);
      return digests.finish();
    },
    log(log) {
      redactLog(log);
      return digests.finish();
    },
    metric: redactMetric,
  };
}
