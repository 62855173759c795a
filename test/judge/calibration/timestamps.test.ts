import { execFileSync } from "node:child_process";
import { expect, test } from "@jest/globals";
import { packageFile } from "../../../src/base/util/package.ts";
import { readTimestamp } from "../../../src/judge/calibration/timestamps.ts";

const AFTERNOON = Date.UTC(2026, 1, 20, 14, 30);
const MIDNIGHT = Date.UTC(2026, 1, 20);

const SPELLINGS = [
  ...[
    "2026-02-20T14:30:00Z",
    "2026-02-20t14:30:00.000000z",
    "2026-02-20T14:30",
    " 2026-02-20 14:30:00 ",
    "2026-02-20 14:30:00+00",
    "2026-02-20 14:30:00 UTC",
    "2026-02-20 14:30:00 +0000 UTC",
    "2026-02-20T20:00:00+05:30",
    "2026-02-20T09:30:00-0500",
    "2026-02-20T15:30:00+01:00[Europe/Paris]",
    "20260220T143000Z",
    "2026/02/20 14:30",
    "2/20/2026, 2:30:00 PM",
    "20.02.2026 14:30",
    "Fri, 20 Feb 2026 14:30:00 GMT",
    "Fri, 20 Feb 2026 15:30:00 +0100",
    "20 Feb 2026 09:30 EST",
    "Fri Feb 20 2026 15:30:00 GMT+0100 (Central European Standard Time)",
    "Fri Feb 20 14:30:00 2026",
    "February 20th, 2026 at 2:30 PM",
    AFTERNOON / 1000,
    `${AFTERNOON / 1000}.0`,
    AFTERNOON,
    `${AFTERNOON}`,
    AFTERNOON * 1000,
    `${AFTERNOON}000000`,
    { seconds: AFTERNOON / 1000, nanos: 0 },
    { $date: "2026-02-20T14:30:00Z" },
  ].map((written) => [written, AFTERNOON]),
  ...["2026-02-20", "20260220", 20260220, "Feb 20, 2026", "20-Feb-2026"].map((written) => [written, MIDNIGHT]),
];

test.each(SPELLINGS)("%j is read", (written, expected) => {
  expect(readTimestamp(written)).toBe(expected);
});

test("a date that could be read both ways is the older one", () => {
  expect(["01/02/2026", "02/01/2026"].map(readTimestamp)).toEqual([Date.UTC(2026, 0, 2), Date.UTC(2026, 0, 2)]);
});

test.each([
  [""],
  ["soon"],
  ["item 12"],
  ["2026-02-30"],
  ["2026-13-01"],
  ["2026-02-20 25:00"],
  [0],
  [2026],
  [true],
  [null],
  [[]],
])("%j is not a timestamp", (written) => {
  expect(readTimestamp(written)).toBeUndefined();
});

test("the machine's time zone changes nothing", () => {
  const script = `
    const { readTimestamp } = await import("./src/judge/calibration/timestamps.ts");
    console.log(JSON.stringify([new Date(0).getHours(), JSON.parse(process.argv[1]).map(readTimestamp)]));`;
  const output = execFileSync(
    process.execPath,
    ["--import", "tsx", "--input-type=module", "-e", script, JSON.stringify(SPELLINGS.map(([written]) => written))],
    { cwd: packageFile(), env: { ...process.env, TZ: "Asia/Tokyo" }, encoding: "utf8" },
  );

  expect(JSON.parse(output)).toEqual([9, SPELLINGS.map(([, expected]) => expected)]);
});
