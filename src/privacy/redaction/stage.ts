import { stringifyJson, valueToJson } from "../../base/json/json.ts";
import { stringAt, type Attributes } from "../../base/model/common.ts";
import type { LogRecord } from "../../base/model/log.ts";
import type { Metric } from "../../base/model/metric.ts";
import type { Span } from "../../base/model/span.ts";
import { IDENTITY, TIER, VAULT_REF } from "../../sdk/attributes/redaction.ts";
import type { Change, StageContext } from "../../sdk/components/context.ts";
import type { Hooks } from "../secrets/stage.ts";
import { ContentDigests, type Content } from "./content-digests.ts";
import { safeEntityRefs, safeSchemaUrl, safeSeverity, safeTraceState, safeUnit } from "./fields.ts";
import { createKeyRules } from "./key-rules.ts";
import { normalizeMessage } from "./messages.ts";
import { isPackageName } from "./names.ts";
import type { Pseudonyms } from "./pseudonyms.ts";
import { describeAttribute } from "./report.ts";
import { createShapes } from "./shapes.ts";
import { NameFilter } from "./span-names.ts";
import { createReduce } from "./structured.ts";

interface RedactionOptions {
  readonly tier: "metadata" | "structured";
  readonly allow: readonly string[];
  readonly allow_names: readonly string[];
  readonly max_payload_bytes: number;
}

/** Anything with attributes. Data points and exemplars have no count of those dropped. */
interface WithAttributes {
  attributes: Attributes;
  droppedAttributesCount?: number;
}

const UNKNOWN_WORDS = "holds words that are neither known nor kept in an attribute; allow_names keeps it";
const FREE_TEXT = "free text";

/** The two lower tiers, over every place of every signal that holds text. Secrets have been scrubbed before. */
export function redactingStage(options: RedactionOptions, pseudonyms: Pseudonyms, context: StageContext): Hooks {
  const { observe } = context;
  const { hash } = context.key;
  // A name that the user spelled out is a tool's, whatever it looks like. One that only fits a pattern may hold a record.
  const shapes = createShapes(hash, (name) => context.tools.entries.has(name));
  const rules = createKeyRules(options.allow, context, shapes, pseudonyms);
  const names = new NameFilter(options.allow_names, rules, pseudonyms, hash);
  const reduce =
    options.tier === "structured"
      ? createReduce(hash, pseudonyms, context.tools, options.max_payload_bytes)
      : undefined;
  const countRemoved = context.counter("spanward_redact_removed_attributes", "Attributes that redact removed.", [
    "processor",
  ]);
  const labels = { processor: context.id };
  const digests = new ContentDigests(context.key);
  const hasVault = context.typesInUse.has("vault");

  /**
   * Applies the allowlist, and returns whether anything was lost. Given a list of `contents`, it adds the attributes that
   * hold content to it, and leaves a hash and a size in their place, and at `structured` their shape.
   */
  function filter(
    holder: WithAttributes,
    on: Change["on"],
    place: string,
    contents?: Content[],
    event?: string,
  ): boolean {
    const { attributes } = holder;
    const { size } = attributes;
    const tool = reduce && stringAt(attributes, "gen_ai.tool.name");
    let isChanged = false;
    for (const [key, value] of attributes) {
      const rule = rules(key, event);
      let safe = rule.fit?.(value);
      if (rule.content && contents) {
        contents.push({ kind: rule.content.kind, isStandard: rule.content.isStandard, value });
        if (!rule.fit) safe = reduce?.(value, rule.content.kind, tool);
      }
      const action = safe === undefined ? "removed" : Object.is(safe, value) ? "kept" : "masked";
      if (safe === undefined) attributes.delete(key);
      else if (action === "masked") attributes.set(key, safe);
      isChanged ||= action !== "kept";
      observe?.({ on, place, ...describeAttribute(key, rule, action, hash) });
    }
    const removed = size - attributes.size;
    if (removed > 0) countRemoved(labels, removed);
    if (holder.droppedAttributesCount !== undefined) holder.droppedAttributesCount += removed;
    if (contents) digests.write(attributes, contents);
    return isChanged;
  }

  /**
   * For attributes that say which series a point belongs to. Two series that became equal would overwrite each other,
   * and their points may come in different requests, so they are kept apart instead of being merged.
   */
  function filterIdentity(holder: WithAttributes, on: Change["on"], place: string): void {
    const before = holder.attributes;
    holder.attributes = new Map(before);
    if (filter(holder, on, place)) holder.attributes.set(IDENTITY, hash(stringifyJson(valueToJson(before), true)));
  }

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
    filter(span, span, "attribute", [{ kind: "error", isStandard: true, value: statusMessage }]);
    span.name = changed(span, "span name", name, names.ofSpan(span), UNKNOWN_WORDS);
    span.statusMessage = changed(span, "status message", statusMessage, reduce ? normalizeMessage(statusMessage) : "");
    span.traceState = changed(span, "trace state", traceState, safeTraceState(traceState));
    for (const event of span.events) {
      filter(event, span, "event attribute", [], event.name);
      event.name = changed(span, "event name", event.name, names.ofEvent(event.name), UNKNOWN_WORDS);
    }
    for (const link of span.links) {
      filter(link, span, "link attribute");
      link.traceState = changed(span, "link trace state", link.traceState, safeTraceState(link.traceState));
    }
    markTier(span.attributes);
    if (hasVault) span.attributes.set(VAULT_REF, `${span.traceId}/${span.spanId}`);
  }

  function redactLog(log: LogRecord): void {
    const { body, eventName, severityText } = log;
    filter(log, log, "attribute", [{ kind: "body", isStandard: true, value: body }]);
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
    filter({ attributes: metric.metadata }, metric, "metric metadata");
    for (const point of metric.points) {
      filterIdentity(point, metric, "data point attribute");
      for (const exemplar of point.exemplars) filter(exemplar, metric, "exemplar attribute");
    }
  }

  return {
    resource(resource) {
      filterIdentity(resource, resource, "resource attribute");
      resource.schemaUrl = changed(resource, "schema URL", resource.schemaUrl, safeSchemaUrl(resource.schemaUrl));
      resource.entityRefs = safeEntityRefs(resource, hash);
    },
    scope(scope) {
      const { name, version } = scope;
      filterIdentity(scope, scope, "scope attribute");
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
