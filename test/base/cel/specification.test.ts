// Answers as the CEL specification has them, in every place where the library that parses rules gave another.
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { compileCondition, RuleFailure } from "../../../src/base/cel/compile.ts";

const VARIABLES = { x: "dyn" };
const holds = (source, x = null) => compileCondition(source, VARIABLES)({ x });

const TRUE = [
  "int('-007') == -7 && int('+7') == 7 && int(-2.9) == -2 && int(7u) == 7 && int('0000000000000000000001') == 1",
  "int('-9223372036854775808') == -9223372036854775808 && uint('18446744073709551615') == 18446744073709551615u",
  "double('1e3') == 1000.0 && double('.5') == 0.5 && double('5.') == 5.0 && double('-Infinity') < -1e308",
  "string(1.5) == '1.5' && string(2u) == '2' && string(true) == 'true' && string(1.0 / 0.0) == '+Inf'",
  "string(b'\\xc3\\xa9') == 'é' && b'é' == b'\\xc3\\xa9' && size(b'é😀') == 6",
  "-7 / 2 == -3 && -7 % 2 == -1 && -(-1) == 1 && -1.5 < -1",

  "size('😀') == 1 && '😀ab'.substring(1) == 'ab' && '😀a😀'.substring(1, 3) == 'a😀' && 'a'.substring(1) == ''",
  "'😀ab'.indexOf('b') == 2 && '😀a😀a'.indexOf('a', 2) == 3 && '😀'.indexOf('x') == -1",
  "'😀a😀a'.lastIndexOf('a') == 3 && '😀a😀a'.lastIndexOf('a', 2) == 1",
  "'a😀'.split('') == ['a', '😀'] && 'a,b,c'.split(',', 2) == ['a', 'b,c'] && size('a,b'.split(',', 0)) == 0",
  "'ÄB\\u212a'.lowerAscii() == 'Äb\\u212a' && 'straße'.upperAscii() == 'STRAßE'",
  "'\\u0085 a \\n'.trim() == 'a' && '\\ufeffa'.trim() != 'a'",
  "'\\uff21' < '😀' && 'a' < 'é' && 'a' <= 'a' && 'b' > 'ab'",
  "!'a\\n'.matches('^a$') && 'é'.matches('^\\\\pL$') && '😀'.matches('^.$')",

  "!(dyn(1) in {'1': true}) && !(dyn('1') in {1: true}) && !(dyn(['a']) in {'a': true})",
  "dyn(1.0) in {1: true} && {1: 'a'}[dyn(1u)] == 'a' && {1u: 'a'}[dyn(1.0)] == 'a' && [7, 8][dyn(1u)] == 8",
  "{6: 'a', 7: 'b'}.all(k, k > 5) && {'constructor': 1}.constructor == 1 && size({'__proto__': 1}) == 1",
  "dyn(3u) in [3] && dyn(3) in [3u] && 3u in [3u] && [1, 2.0] == [1u, 2] && {'a': 1u} == dyn({'a': 1.0})",
  "type(1u) == uint && type([1u][0]) == uint && [1u].all(n, n + 1u == 2u)",
  "{'a': {'b': 1}}[?'a'][?'c'].orValue(2) == 2 && cel.bind(m, {'a': 1}, has(m.a) && !has(m.b))",
  "[null, 'a', 1, {}].all(v, !has(v.a) && !v.?a.hasValue()) && [{'a': {'b': null}}].all(v, has(v.a.b) && has(v.?a.b))",

  "timestamp('2026-03-01T00:00:00.000002Z') > timestamp('2026-03-01T00:00:00.000001Z')",
  "timestamp('2026-03-01T05:30:00.123456789+05:30') == timestamp(1772323200) + duration('123456789ns')",
  "int(timestamp('1969-12-31T23:59:59.5Z')) == -1 && string(timestamp(-1) + duration('.5s')) == '1969-12-31T23:59:59.5Z'",
  "string(timestamp(timestamp(0))) == '1970-01-01T00:00:00Z' && timestamp(10) - timestamp(70) == duration('-1m')",
  "timestamp(0).getHours('+05:30') == 5 && timestamp(0).getMinutes('-02:30') == 30 && timestamp(0).getHours('UTC') == 0",
  "timestamp('2026-07-01T22:30:00Z').getDate('Europe/Paris') == 2 && timestamp(0).getFullYear('America/Lima') == 1969",
  "timestamp('2024-12-31T23:00:00Z').getDayOfYear() == 365 && timestamp(0).getDayOfWeek() == 4",
  "timestamp(0).getMonth() == 0 && timestamp(0).getDayOfMonth() == 0 && timestamp(61).getSeconds() == 1",
  "duration('0') == duration('0s') && duration('1.5h') == duration('1h30m') && duration('1h').getMinutes() == 60",
  "duration('-1.5s') + duration('2s') == duration('500ms') && string(duration('-1m0.25s')) == '-60.25s'",
  "duration('1.234s').getMilliseconds() == 234",
  "type(timestamp(0)) == google.protobuf.Timestamp && type(duration('1s')) == google.protobuf.Duration",
  "timestamp(0) in [timestamp(0)] && timestamp(0) != timestamp(1) && duration('1s') >= duration('1000ms')",

  "int('') == 0 || true",
  "!(int('') == 0 && false)",
  "['', '1'].exists(s, int(s) == 1) && !['', '2'].all(s, int(s) == 1)",
  "true == (1 < 2) && 1 < 2 == true && (true ? false : true ? false : true) == false",
];

const ERRORS = [
  ["", "-", " 1", "1.0", "1_000", "0b11", "0o7", "0X1F", "9223372036854775808"].map((text) => `int('${text}')`),
  ["int(1e19)", "int(-9223372036854775808.0)", "int(0.0 / 0.0)", "int(9223372036854775808u)"],
  ["uint('')", "uint('+1')", "uint('-0')", "uint('0b1')", "uint(-1)", "uint(-0.5)", "uint(2e19)"],
  ["", " 1", "0x1F", "0b1", "1e999", "1,5"].map((text) => `double('${text}')`),
  ["bool('')", "bool('yes')", "string(b'\\xff')"],
  ["-(-9223372036854775808)", "-9223372036854775808 / -1", "9223372036854775807 + 1", "1 / 0", "0u - 1u"],
  ["'😀'.substring(2)", "'ab'.substring(-1)", "'ab'.substring(2, 1)", "'ab'.indexOf('a', -1)"],
  ["{'1': 0}[dyn(1)]", "{'a': 0}[dyn(['a'])]", "{1: 0, 1u: 1}", "{1.5: 0}", "{null: 0}", "[1][dyn(0.5)]", "[1][-1]"],
  ["has(v.a)", "v.?a.hasValue()", "v[?'a'].hasValue()"].map((test) => `cel.bind(v, dyn([{'a': 1}]), ${test})`),
  ["cel.bind(v, dyn({}), has(v.a.b))"],
  ["2026-02-30T00:00:00Z", "2026-03-01T24:00:00Z", "2026-03-01T12:00:00.000", "2026-03-01 12:00:00Z"].map(
    (text) => `timestamp('${text}')`,
  ),
  ["timestamp('March 1, 2026 12:00:00')", "timestamp('0000-12-31T00:00:00Z')", "timestamp(0).getHours('Mars/Olympus')"],
  ["timestamp('9999-12-31T23:59:59Z') + duration('1s')", "timestamp('2026-01-01T00:00:00Z') - timestamp(-9999999999)"],
  ["", "s", "-", "1", "1d", "1hm", ".s", "1h 1m", "9999999h"].map((text) => `duration('${text}')`),
  ["int('') == 0 || false", "['', '1'].all(s, int(s) == 1)", "['1', ''].exists_one(s, int(s) == 1)"],
].flat();

test.each(TRUE)("%s", (source) => expect(holds(source)).toBe(true));

test.each(ERRORS)("%s is an error", (source) => {
  expect(() => holds(`size([${source}]) == 1`)).toThrow(RuleFailure);
});

test("comparisons that CEL and the library would chain differently are refused", () => {
  expect(() => holds("x == 1 in [true]")).toThrow("== and in are chained. Put brackets");
});

test("a rule with a thousand alternatives runs", () => {
  expect(holds(Array.from({ length: 1000 }, (_, index) => `x == ${index}`).join(" || "), 999n)).toBe(true);
});

test("ints, text and times keep their value through conversions", () => {
  const ints = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
  const roundTrips = [
    [ints, "int(string(x)) == x"],
    [fc.double({ noNaN: true }), "double(string(x)) == x"],
    [
      fc.string({ unit: "binary" }),
      "x.substring(0, size(x) / 2) + x.substring(size(x) / 2) == x && size(x.split('')) == size(x)",
    ],
    [ints, "cel.bind(d, duration(string(x) + 'ns'), duration(string(d)) == d)"],
    [ints, "cel.bind(t, timestamp(0) + duration(string(x) + 'ns'), timestamp(string(t)) == t)"],
  ];
  for (const [values, source] of roundTrips) {
    const rule = compileCondition(source, VARIABLES);
    fc.assert(
      fc.property(values, (x) => expect(rule({ x })).toBe(true)),
      { seed: 19 },
    );
  }
});
