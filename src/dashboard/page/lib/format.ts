const NUMBERS = new Intl.NumberFormat("en");
const SHARES = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const UNITS: [ms: number, name: string][] = [
  [86_400_000, "d"],
  [3_600_000, "h"],
  [60_000, "min"],
  [1000, "s"],
];

export const count = (value: number): string => NUMBERS.format(value);
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const share = (part: number, whole: number): string => (whole > 0 ? SHARES.format(part / whole) : "–");
export const words = (name: string): string => name.replaceAll("_", " ");
export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(ms: number): string {
  const [size, unit] = UNITS.find(([least]) => ms >= least) ?? [1, "ms"];
  return `${Number((ms / size).toFixed(ms / size < 10 ? 1 : 0))} ${unit}`;
}

export function relative(atMs: number): string {
  const ms = Math.abs(Date.now() - atMs);
  const [size, unit] = UNITS.find(([least]) => ms >= least) ?? [];
  if (!size || ms < 10_000) return "just now";
  const amount = `${Math.floor(ms / size)} ${unit}`;
  return atMs > Date.now() ? `in ${amount}` : `${amount} ago`;
}

export const dateAndTime = (atMs: number): string =>
  new Date(atMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const sum = (rows: readonly [string, number][]): number => rows.reduce((total, [, value]) => total + value, 0);
