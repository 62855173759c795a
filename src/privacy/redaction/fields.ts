import type { EntityRef, Resource } from "../../base/model/common.ts";
import { wholeOrHashed } from "./names.ts";
import { isHashed, isKnown, type Hash } from "./words.ts";

const SCHEMA_URL =
  /^https:\/\/opentelemetry\.io\/schemas\/(?:[a-z]{1,8}(?:[_-][a-z]{1,8}){0,2}\/)?\d{1,3}\.\d{1,3}\.\d{1,3}(?:-dev)?$/;
const SAMPLING_STATE = /^(?:th:[\da-f]{1,14}|rv:[\da-f]{14})$/;
const SEVERITY =
  /^(?:trace|debug|verbose|fine[rs]?t?|config|info|information|notice|log|warn|warning|error|severe|critical|alert|fatal|panic|emergency)[2-4]?$/i;
const UNIT = /^(?:1|%|[nuµmkKMGT]?i?(?:s|By|B|bit|Hz|W|J|V|A|m|g)|min|h|d|Cel|USD|EUR|(?:milli|micro|nano)seconds?|)$/;

export const safeSchemaUrl = (url: string): string => (SCHEMA_URL.test(url) ? url : "");

export const safeSeverity = (text: string): string => (SEVERITY.test(text) ? text : "");

/** Only OpenTelemetry's own sampling values, which a back end needs to count spans. Vendors put user ids here. */
export function safeTraceState(state: string): string {
  if (state === "") return state;
  const entry = /(?:^|,)\s?ot=([^,]{1,256})/.exec(state)?.[1];
  const kept = entry?.split(";").filter((field) => SAMPLING_STATE.test(field)) ?? [];
  return kept.length > 0 ? `ot=${kept.join(";")}` : "";
}

/** A unit is part of a metric's identity, so one that is not known becomes an annotation that holds its hash. */
export function safeUnit(unit: string, hash: Hash): string {
  const isSafe = (part: string): boolean => {
    const word = part.replace(/^\{(.*)\}$/, "$1");
    return UNIT.test(part) || isHashed(word) || (isKnown(word) && !word.includes(" "));
  };
  const parts = unit.split("/", 4);
  return parts.length < 4 && parts.every(isSafe) ? unit : `{h_${hash(unit)}}`;
}

/** The references whose identifying attributes are all still there. */
export function safeEntityRefs({ entityRefs, attributes }: Resource, hash: Hash): EntityRef[] {
  return entityRefs
    .filter(({ idKeys }) => idKeys.every((key) => attributes.has(key)))
    .map(({ schemaUrl, type, idKeys, descriptionKeys }) => ({
      schemaUrl: safeSchemaUrl(schemaUrl),
      type: wholeOrHashed(type, hash),
      idKeys,
      descriptionKeys: descriptionKeys.filter((key) => attributes.has(key)),
    }));
}
