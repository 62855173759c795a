// The library's timestamps are `Date`s: they drop nanoseconds, take any text that `Date` does, and depend on our own zone.
import { LRUCache } from "lru-cache";
import { int64 } from "./conversions.ts";
import { fail, same, type Overloads } from "./overloads.ts";

const UNITS = { ns: 1n, us: 1000n, µs: 1000n, ms: 10n ** 6n, s: 10n ** 9n, m: 60n * 10n ** 9n, h: 3600n * 10n ** 9n };
const [YEAR_1, YEAR_10000] = [-62135596800n * UNITS.s, 253402300800n * UNITS.s];
const DAY_MS = 864e5;

export class Duration {
  readonly nanos: bigint;

  constructor(nanos: bigint) {
    this.nanos = int64(nanos);
  }
}

export class Timestamp {
  /** Since 1970. */
  readonly nanos: bigint;

  constructor(nanos: bigint) {
    this.nanos = nanos >= YEAR_1 && nanos < YEAR_10000 ? nanos : fail("numeric_overflow");
  }
}

const NUMBER_AND_UNIT = /(?=\.?\d)(\d{0,19})(?:\.(\d{0,30}))?(ns|us|µs|ms|s|m|h)/gy;

/** `whole.fraction` of a unit, in nanoseconds. */
const nanosOf = (whole: string, fraction: string, unit: bigint): bigint =>
  (BigInt(whole + fraction) * unit) / 10n ** BigInt(fraction.length);

function parseDuration(text: string): Duration {
  const unsigned = text.replace(/^[+-]/, "");
  let nanos = 0n;
  const rest = unsigned.replace(NUMBER_AND_UNIT, (_, whole: string, fraction = "", unit: keyof typeof UNITS) => {
    nanos += nanosOf(whole, fraction, UNITS[unit]);
    return "";
  });
  if (unsigned === "" || (rest !== "" && unsigned !== "0")) fail("invalid_duration");
  return new Duration(text.startsWith("-") ? -nanos : nanos);
}

const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/;

function parseTimestamp(text: string): Timestamp {
  const [, dateTime = "", fraction = "", zone = ""] = RFC_3339.exec(text) ?? fail("invalid_timestamp");
  const ms = Date.parse(dateTime + zone);
  // `Date` reads 30 February as a day in March.
  if (Number.isNaN(ms) || !new Date(`${dateTime}Z`).toISOString().startsWith(dateTime)) fail("invalid_timestamp");
  return new Timestamp(BigInt(ms) * UNITS.ms + nanosOf("0", fraction.slice(0, 9), UNITS.s));
}

/** Rounds down, before 1970 too. */
const unitsSince1970 = ({ nanos }: Timestamp, unit: bigint): bigint => (nanos - YEAR_1) / unit + YEAR_1 / unit;

const dateOf = (time: Timestamp): Date => new Date(Number(unitsSince1970(time, UNITS.ms)));

const fractionOf = (nanos: bigint): string => `.${String(nanos % UNITS.s).padStart(9, "0")}`.replace(/\.?0*$/, "");

const zones = new LRUCache<string, Intl.DateTimeFormat>({
  max: 64,
  memoMethod: (timeZone) => new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" }),
});

const OFFSET = /(?:^|GMT)([+-]?)(\d\d):([0-5]\d)(?::(\d\d))?$/;

/** A date whose UTC fields are those of the clock in a zone, which is a name or an offset such as `+05:30`. */
function clockIn(time: Timestamp, zone?: string): Date {
  const date = dateOf(time);
  if (zone === undefined) return date;
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    OFFSET.exec(zone) ?? OFFSET.exec(zones.memo(zone).format(date)) ?? [];
  const offsetMs = (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000;
  return new Date(date.getTime() + (sign === "-" ? -offsetMs : offsetMs));
}

const FIELDS: Record<string, (date: Date) => number> = {
  FullYear: (date) => date.getUTCFullYear(),
  Month: (date) => date.getUTCMonth(),
  DayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS,
  DayOfMonth: (date) => date.getUTCDate() - 1,
  Date: (date) => date.getUTCDate(),
  DayOfWeek: (date) => date.getUTCDay(),
  Hours: (date) => date.getUTCHours(),
  Minutes: (date) => date.getUTCMinutes(),
  Seconds: (date) => date.getUTCSeconds(),
  Milliseconds: (date) => date.getUTCMilliseconds(),
};

export const TIME_FUNCTIONS: Overloads = {
  "timestamp(Timestamp): Timestamp": same,
  "timestamp(string): Timestamp": parseTimestamp,
  "timestamp(int): Timestamp": (seconds: bigint) => new Timestamp(seconds * UNITS.s),
  "int(Timestamp): int": (time: Timestamp) => unitsSince1970(time, UNITS.s),
  "string(Timestamp): string": (time: Timestamp) =>
    `${dateOf(time).toISOString().slice(0, 19)}${fractionOf(time.nanos - YEAR_1)}Z`,
  ...Object.fromEntries(
    Object.entries(FIELDS).flatMap(([name, read]) => {
      const get = (time: Timestamp, zone?: string): bigint => BigInt(read(clockIn(time, zone)));
      return ["", "string"].map((zone) => [`Timestamp.get${name}(${zone}): int`, get]);
    }),
  ),

  "duration(Duration): Duration": same,
  "duration(string): Duration": parseDuration,
  "string(Duration): string": ({ nanos }: Duration) => {
    const length = nanos < 0n ? -nanos : nanos;
    return `${nanos < 0n ? "-" : ""}${length / UNITS.s}${fractionOf(length)}s`;
  },
  "Duration.getHours(): int": ({ nanos }: Duration) => nanos / UNITS.h,
  "Duration.getMinutes(): int": ({ nanos }: Duration) => nanos / UNITS.m,
  "Duration.getSeconds(): int": ({ nanos }: Duration) => nanos / UNITS.s,
  "Duration.getMilliseconds(): int": ({ nanos }: Duration) => (nanos % UNITS.s) / UNITS.ms,
};

type Time = Timestamp | Duration;

const comparisonsOf = (type: string): Overloads => ({
  [`${type} == ${type}`]: (a: Time, b: Time) => a.nanos === b.nanos,
  [`${type} < ${type}`]: (a: Time, b: Time) => a.nanos < b.nanos,
  [`${type} <= ${type}`]: (a: Time, b: Time) => a.nanos <= b.nanos,
  [`${type} > ${type}`]: (a: Time, b: Time) => a.nanos > b.nanos,
  [`${type} >= ${type}`]: (a: Time, b: Time) => a.nanos >= b.nanos,
});

export const TIME_OPERATORS: Overloads = {
  ...comparisonsOf("Timestamp"),
  ...comparisonsOf("Duration"),
  "Timestamp + Duration: Timestamp": (a: Time, b: Time) => new Timestamp(a.nanos + b.nanos),
  "Duration + Timestamp: Timestamp": (a: Time, b: Time) => new Timestamp(a.nanos + b.nanos),
  "Timestamp - Duration: Timestamp": (a: Time, b: Time) => new Timestamp(a.nanos - b.nanos),
  "Timestamp - Timestamp: Duration": (a: Time, b: Time) => new Duration(a.nanos - b.nanos),
  "Duration + Duration: Duration": (a: Time, b: Time) => new Duration(a.nanos + b.nanos),
  "Duration - Duration: Duration": (a: Time, b: Time) => new Duration(a.nanos - b.nanos),
};
