/**
 * What stands where a secret stood: `[secret:<rule>:<hash>]`. The form is closed (a short name and 8 hex digits), and
 * text that only resembles it is scanned like any other.
 */
export const MARKER = /\[secret:([a-z][a-z\d_]{0,31}):[\da-f]{8}\]/;
const WHOLE_MARKER = new RegExp(`^${MARKER.source}$`);
const EVERY_MARKER = new RegExp(MARKER, "g");
const MARKER_START = "[secret:";

export const marker = (rule: string, hash: string): string => `${MARKER_START}${rule}:${hash.slice(0, 8)}]`;

/** To every rule, one repeated character is a placeholder. This one is valid in JSON and is part of no name or token. */
export const blank = (length: number): string => "\x7f".repeat(length);

/** How a search sees the marker of this rule. */
export const blankMarker = (rule: string): string => blank(marker(rule, "00000000").length);

/** Whether any part of the value was replaced, so that its length, format and type are no longer the sender's. */
export const isScrubbed = (value: unknown): boolean =>
  typeof value === "string" && value.includes(MARKER_START) && MARKER.test(value);

/** The hash in each marker of a text. */
export const markerHashesIn = (text: string): string[] =>
  text.includes(MARKER_START) ? (text.match(EVERY_MARKER) ?? []).map((found) => found.slice(-9, -1)) : [];

/** Whether the text is one marker and nothing else. */
export const isMarker = (text: string): boolean => WHOLE_MARKER.test(text);

export interface MarkerPlace {
  readonly start: number;
  readonly end: number;
}

/** The markers that name one of these rules, or undefined when there is none. */
export function markersIn(text: string, rules: ReadonlySet<string>): MarkerPlace[] | undefined {
  if (!text.includes(MARKER_START)) return undefined;
  const places: MarkerPlace[] = [];
  for (let match = EVERY_MARKER.exec(text); match; match = EVERY_MARKER.exec(text)) {
    if (rules.has(match[1]!)) places.push({ start: match.index, end: EVERY_MARKER.lastIndex });
  }
  return places.length > 0 ? places : undefined;
}
