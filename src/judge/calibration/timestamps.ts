import { isJsonObject, type Json } from "../../base/json/json.ts";

const MAX_LENGTH = 96;
const EPOCH = /^\d{9,19}(?:\.\d+)?$/;
const ISO_UTC = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z$/;
const ZONE = String.raw`(?: ?(?:Z|UTC|GMT))?(?: ?(?<sign>[+-])(?<zoneHours>\d\d):?(?<zoneMinutes>\d\d)?)?(?: UTC|\[.*\])?`;
const CLOCK = String.raw`(?<hour>\d\d?):?(?<minute>\d\d)(?::?(?<second>\d\d(?:[.,]\d+)?))?(?: ?(?<half>[AP])M)?`;
const TIME = String.raw`(?:(?:T|,? |_)${CLOCK})?${ZONE}$`;
const YEAR_FIRST = new RegExp(String.raw`^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)${TIME}`, "i");
const COMPACT = new RegExp(String.raw`^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)${TIME}`, "i");
const YEAR_LAST = new RegExp(String.raw`^(?<month>\d\d?)[-/.](?<day>\d\d?)[-/.](?<year>\d{4})${TIME}`, "i");
const MONTH_NAME = /\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b/i;
const NAMES_A_ZONE = /\b(?:UTC?|GMT|[ECMP][SD]T)\b|:\d\d ?(?:Z\b|[+-]\d\d)/i;

/**
 * Milliseconds since the epoch, or undefined. A time with no zone is UTC, whatever the machine's zone. Where day and
 * month could be either way round, the older date is taken, so that data never looks fresher than it is.
 */
export function readTimestamp(value: Json | undefined): number | undefined {
  // Protocol buffers, Firestore and MongoDB write a time as an object.
  const time = isJsonObject(value) ? (value["seconds"] ?? value["_seconds"] ?? value["$date"]) : value;
  if (time === undefined || typeof time === "object") return undefined;
  const text = String(time).trim();
  if (text.length > MAX_LENGTH) return undefined;
  if (ISO_UTC.test(text)) return Date.parse(text) || undefined;
  if (EPOCH.test(text)) return fromEpoch(Number(text));
  const yearFirst = (YEAR_FIRST.exec(text) ?? COMPACT.exec(text))?.groups;
  if (yearFirst) return fromParts(yearFirst);
  const parts = YEAR_LAST.exec(text)?.groups;
  if (!parts) return fromMonthName(text);
  const readings = [fromParts(parts), fromParts({ ...parts, month: parts["day"], day: parts["month"] })];
  return readings.filter((reading) => reading !== undefined).sort((a, b) => a - b)[0];
}

/** The unit follows from the size: 1e11 seconds is in the year 5138, and 1e11 milliseconds is in 1973. */
function fromEpoch(count: number): number {
  if (count < 1e11) return count * 1e3;
  if (count < 1e14) return count;
  return count < 1e17 ? count / 1e3 : count / 1e6;
}

function fromParts(parts: Record<string, string | undefined>): number | undefined {
  const { year, month, day, hour = "0", minute = "0", second = "0", half } = parts;
  const { sign, zoneHours = "0", zoneMinutes = "0" } = parts;
  const midnight = new Date(Date.UTC(Number(year), Number(month) - 1, Number(day)));
  if (midnight.getUTCMonth() !== Number(month) - 1 || Number(hour) > 24 || Number(minute) > 59) return undefined;
  const hours = half === undefined ? Number(hour) : (Number(hour) % 12) + (half.toUpperCase() === "P" ? 12 : 0);
  const offsetMinutes = (sign === "-" ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  const minutes = hours * 60 + Number(minute) - offsetMinutes;
  return midnight.getTime() + minutes * 60_000 + Number(second.replace(",", ".")) * 1000;
}

/** RFC 2822, HTTP dates and `December 29, 2026`. Alone, `Date.parse` finds a date in almost any text. */
function fromMonthName(text: string): number | undefined {
  if (!/\b\d{4}\b/.test(text) || !MONTH_NAME.test(text)) return undefined;
  const plain = text.replace(/(?<=\d)(?:st|nd|rd|th)\b| at\b/gi, "");
  const time = Date.parse(NAMES_A_ZONE.test(plain) ? plain : `${plain} UTC`);
  return Number.isNaN(time) ? undefined : time;
}
