import type { Attributes, Resource, Scope } from "../../base/model/common.ts";
import type { LogRecord } from "../../base/model/log.ts";
import type { Metric } from "../../base/model/metric.ts";
import type { Span } from "../../base/model/span.ts";
import type { AttributeSpec } from "../../sdk/attributes/attribute-spec.ts";
import type { Change, StageContext } from "../../sdk/components/context.ts";
import type { Stage } from "../../sdk/components/processor.ts";
import { AttributeScrubber } from "./attributes.ts";
import { BUILT_IN_RULES } from "./rules/rule-names.ts";
import type { Scrubber } from "./scrubber.ts";
import type { Recurrence } from "./structure.ts";

const COUNT = "spanward.secrets.count";
const RULES = "spanward.secrets.rules";
/** Stands for every user's rule. The next collector's `redact` keeps the attribute only if its values are a closed list. */
const OWN_RULE = "custom";
const MAX_COUNT = 2n ** 31n;

export const SECRET_ATTRIBUTES: readonly AttributeSpec[] = [
  {
    key: COUNT,
    shape: "int",
    description: "How many secrets were replaced in this span or log record. Absent for none.",
  },
  {
    key: RULES,
    shape: [...BUILT_IN_RULES, OWN_RULE],
    list: true,
    description: "The rules that found them, sorted. Your own read `custom`.",
  },
];

/** Adds to what an earlier stage or collector counted. A sender may have written anything there, so it is checked. */
function addToCount(attributes: Attributes, rules: readonly string[]): void {
  if (rules.length === 0) return;
  const count = attributes.get(COUNT);
  const earlier = typeof count === "bigint" && count > 0n && count < MAX_COUNT ? count : 0n;
  const named = [attributes.get(RULES), ...rules].flat().filter((rule) => typeof rule === "string");
  attributes.set(COUNT, earlier + BigInt(rules.length));
  attributes.set(RULES, [...new Set(named.map((rule) => (BUILT_IN_RULES.includes(rule) ? rule : OWN_RULE)))].sort());
}

export type Hooks = Required<Pick<Stage, "resource" | "scope" | "span" | "log" | "metric">>;

/** The hooks that scrub every field that holds text, in every signal. */
export function scrubbingStage(
  scrubber: Scrubber,
  observe?: StageContext["observe"],
  onScrub?: (rule: string) => void,
): Hooks {
  /** The rule of each secret found in the item at hand, and how many of those `observe` has been told of. */
  let rules: string[] = [];
  let reported = 0;
  let subject: Change["on"] | undefined;

  const note = (rule: string) => {
    rules.push(rule);
    onScrub?.(rule);
  };
  const values = new AttributeScrubber(scrubber, { onScrub: note });
  // What tells one metric series from another must still do so afterwards.
  const identities = new AttributeScrubber(scrubber, { onScrub: note, keepsDistinct: true });

  function report(place: string, key = ""): void {
    if (!observe || !subject || reported === rules.length) return;
    const reason = `secret (${[...new Set(rules.slice(reported))].join(", ")})`;
    reported = rules.length;
    observe({ on: subject, place, key, action: "masked", reason });
  }

  function text(original: string, place: string): string {
    if (original === "") return original;
    const scrubbed = values.text(original);
    report(place);
    return scrubbed;
  }

  const attributes = (map: Attributes, place: string, using = values, recurrence?: Recurrence) =>
    using.map(map, undefined, recurrence, observe && ((key) => report(place, key)));

  const hook =
    <Subject extends Change["on"]>(scrub: (item: Subject) => void) =>
    (item: Subject) => {
      rules = [];
      reported = 0;
      values.repeats.enter("traceId" in item ? item.traceId : "");
      if (observe) subject = item;
      scrub(item);
    };

  return {
    resource: hook((resource: Resource) => {
      attributes(resource.attributes, "resource attribute", identities);
      resource.schemaUrl = text(resource.schemaUrl, "resource schema URL");
      for (const entity of resource.entityRefs) {
        entity.schemaUrl = text(entity.schemaUrl, "entity reference");
        entity.type = text(entity.type, "entity reference");
        entity.idKeys = entity.idKeys.map((key) => text(key, "entity reference"));
        entity.descriptionKeys = entity.descriptionKeys.map((key) => text(key, "entity reference"));
      }
    }),
    scope: hook((scope: Scope) => {
      scope.name = text(scope.name, "scope name");
      scope.version = text(scope.version, "scope version");
      scope.schemaUrl = text(scope.schemaUrl, "scope schema URL");
      attributes(scope.attributes, "scope attribute", identities);
    }),
    span: hook((span: Span) => {
      span.name = text(span.name, "span name");
      span.traceState = text(span.traceState, "trace state");
      span.statusMessage = text(span.statusMessage, "status message");
      attributes(span.attributes, "attribute");
      for (const event of span.events) {
        event.name = text(event.name, "event name");
        attributes(event.attributes, "event attribute", values, "message");
      }
      for (const link of span.links) {
        link.traceState = text(link.traceState, "link trace state");
        attributes(link.attributes, "link attribute");
      }
      addToCount(span.attributes, rules);
    }),
    log: hook((record: LogRecord) => {
      record.severityText = text(record.severityText, "severity text");
      record.eventName = text(record.eventName, "event name");
      record.body = values.value(record.body, undefined, "message");
      report("log body");
      attributes(record.attributes, "attribute");
      addToCount(record.attributes, rules);
    }),
    // A metric gets no count: one more attribute would make another series of it.
    metric: hook((metric: Metric) => {
      metric.name = text(metric.name, "metric name");
      metric.description = text(metric.description, "metric description");
      metric.unit = text(metric.unit, "metric unit");
      attributes(metric.metadata, "metric metadata");
      for (const point of metric.points) {
        attributes(point.attributes, "attribute", identities);
        for (const exemplar of point.exemplars) attributes(exemplar.attributes, "exemplar attribute");
      }
    }),
  };
}
