/**
 * What stands where a secret stood: `[secret:<rule>:<hash>]`. The form is closed (a short name and 8 hex digits), and
 * text that only resembles it is scanned like any other.
 */
export const MARKER = /\[secret:([a-z][a-z\d_]{0,31}):[\da-f]{8}\]/;
const WHOLE_MARKER = new RegExp(`^${MARKER.source}$`);
const EVERY_MARKER = new RegExp(MARKER, "g");
const MARKER_START = "[secret:";

export const marker = (rule: string, hash: string): string => `${MARKER_START}${rule}:${hash.slice(0, 8)}]`;

/** Whether any part of the value was replaced, so that its length, format and type are no longer the sender's. */
export const isScrubbed = (value: unknown): boolean =>
  typeof value === "string" && value.includes(MARKER_START) && MARKER.test(value);

/** The hash in each marker of a text. */
export const markerHashesIn = (text: string): string[] =>
  text.includes(MARKER_START) ? (text.match(EVERY_MARKER) ?? []).map((found) => found.slice(-9, -1)) : [];

/** Whether the text is one marker and nothing else. */
export const isMarker = (text: string): boolean => WHOLE_MARKER.test(text);

/** Where each marker is that names one of these rules. */
export function markersIn(text: string, rules: ReadonlySet<string>): { start: number; end: number }[] {
  if (!text.includes(MARKER_START)) return [];
  return [...text.matchAll(EVERY_MARKER)]
    .filter(([, rule]) => rules.has(rule!))
    .map(({ 0: found, index }) => ({ start: index, end: index + found.length }));
}
