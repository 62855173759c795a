import { isDeepStrictEqual } from "node:util";
import type { Item } from "../../src/base/model/batch.ts";
import type { Attributes, Value } from "../../src/base/model/common.ts";
import type { LogRecord } from "../../src/base/model/log.ts";
import type { Span } from "../../src/base/model/span.ts";
import { re2Finder } from "../../src/base/text/re2.ts";
import { KIND_NAMES, type MatchSettings } from "./match-settings.ts";
import { asText } from "./values.ts";

type Test<Subject> = (subject: Subject) => boolean;

function valueTest(wanted: Value | undefined, { match_type }: MatchSettings): Test<Value> {
  if (wanted === undefined) return () => true;
  if (match_type !== "regexp") return (value) => isDeepStrictEqual(value, wanted);
  const isFound = re2Finder(wanted as string)!;
  return (value) => typeof value !== "object" && isFound(String(value));
}

/** Whether a value, as text, matches one of these. An empty list sets no condition. */
function anyOf(wanted: readonly string[], match: MatchSettings): Test<Value> {
  if (wanted.length === 0) return () => true;
  const tests = wanted.map((one) => valueTest(one, match));
  return (value) => {
    const text = asText(value);
    return tests.some((test) => test(text));
  };
}

function allOf(wanted: MatchSettings["attributes"], match: MatchSettings): Test<Attributes> {
  const tests = wanted.map(({ key, value }) => ({ key, test: valueTest(value, match) }));
  return (attributes) => tests.every(({ key, test }) => attributes.has(key) && test(attributes.get(key) as Value));
}

function sharedTest(match: MatchSettings): Test<Span | LogRecord> {
  const [hasOwn, hasOnResource] = [allOf(match.attributes, match), allOf(match.resources, match)];
  const libraries = match.libraries.map(({ name, version }) => ({
    isName: valueTest(name, match),
    isVersion: valueTest(version, match),
  }));
  return ({ attributes, resource, scope }) =>
    libraries.every(({ isName, isVersion }) => isName(scope.name) && isVersion(scope.version)) &&
    hasOnResource(resource.attributes) &&
    hasOwn(attributes);
}

function spanTest(match: MatchSettings): Test<Span> {
  const isService = anyOf(match.services, match);
  const isName = anyOf(match.span_names, match);
  const isKind = anyOf(match.span_kinds, match);
  return ({ resource, name, kind }) =>
    isService(resource.attributes.get("service.name") ?? "<nil-service-name>") &&
    isName(name) &&
    isKind(KIND_NAMES[kind] ?? "");
}

function logTest(match: MatchSettings): Test<LogRecord> {
  const isBody = anyOf(match.log_bodies, match);
  const isSeverity = anyOf(match.log_severity_texts, match);
  const { min = -Infinity, match_undefined = true } = match.log_severity_number ?? {};
  return ({ severityNumber, severityText, body }) =>
    (severityNumber === 0 ? match_undefined : severityNumber >= min) && isSeverity(severityText) && isBody(body);
}

/** Whether every condition holds for an item. */
export function matcher(match: MatchSettings): Test<Item> {
  const [shared, span, log] = [sharedTest(match), spanTest(match), logTest(match)];
  const isMetric = anyOf(match.metric_names, match);
  return (item) => {
    if ("points" in item) return isMetric(item.name);
    return shared(item) && ("events" in item ? span(item) : log(item));
  };
}
