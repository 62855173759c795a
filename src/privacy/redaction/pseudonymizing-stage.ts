import type { Attributes, Value } from "../../base/model/common.ts";
import type { Change, StageContext } from "../../sdk/components/context.ts";
import type { Hooks } from "../secrets/stage.ts";
import { listedShape } from "./key-rules.ts";
import type { Pseudonyms } from "./pseudonyms.ts";
import type { ShapeName } from "./shapes.ts";
import { safePath } from "./words.ts";

/** Under these, what looks like an address or a card is a server, a version or a count. */
const IMPERSONAL_SHAPES = new Set<ShapeName | undefined>(["host", "version", "number"]);
const DIGITS_AND_DOTS = /^[\d.:]*$/;

const isHexId = (value: Value): boolean => typeof value === "string" && /^(?:[0-9a-f]{16})+$/.test(value);

/** Tier `full` with `pseudonymize`: all text stays readable, less the identifiers in it. */
export function pseudonymizingStage(pseudonyms: Pseudonyms, context: StageContext): Hooks {
  const { observe, key } = context;
  // About one id in two thousand passes for an IBAN, and a verdict must still point to its span.
  const ownIds = new Set(
    context.writtenAttributes
      .filter(({ shape }) => shape === "span_id" || shape === "trace_id" || shape === "hash")
      .map((spec) => spec.key),
  );

  function replace<Kind extends Value>(value: Kind, on: Change["on"], place: string, name = ""): Kind {
    if (ownIds.has(name) && [value].flat().every(isHexId)) return value;
    const isImpersonal =
      IMPERSONAL_SHAPES.has(listedShape(name)) &&
      (typeof value !== "string" || DIGITS_AND_DOTS.test(value)) &&
      typeof value !== "object";
    const safe = isImpersonal ? value : pseudonyms.inValue(value, name);
    if (!Object.is(safe, value)) {
      observe?.({
        on,
        place,
        key: safePath(name, key.hash),
        action: "masked",
        reason: "identifiers replaced by pseudonyms",
      });
    }
    return safe as Kind;
  }

  function inAttributes(holder: { attributes: Attributes }, on: Change["on"], place: string): void {
    holder.attributes = new Map(
      Array.from(holder.attributes, ([name, value]) => [pseudonyms.inText(name), replace(value, on, place, name)]),
    );
  }

  return {
    resource: (resource) => inAttributes(resource, resource, "resource attribute"),
    scope: (scope) => inAttributes(scope, scope, "scope attribute"),
    span(span) {
      span.name = replace(span.name, span, "span name");
      span.statusMessage = replace(span.statusMessage, span, "status message");
      span.traceState = replace(span.traceState, span, "trace state");
      inAttributes(span, span, "attribute");
      for (const event of span.events) {
        event.name = replace(event.name, span, "event name");
        inAttributes(event, span, "event attribute");
      }
      for (const link of span.links) {
        link.traceState = replace(link.traceState, span, "link trace state");
        inAttributes(link, span, "link attribute");
      }
    },
    log(log) {
      log.eventName = replace(log.eventName, log, "event name");
      log.body = replace(log.body, log, "log body");
      inAttributes(log, log, "attribute");
    },
    metric(metric) {
      for (const point of metric.points) {
        inAttributes(point, metric, "data point attribute");
        for (const exemplar of point.exemplars) inAttributes(exemplar, metric, "exemplar attribute");
      }
    },
  };
}
