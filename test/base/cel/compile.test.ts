import { expect, test } from "@jest/globals";
import { compileCondition } from "../../../src/base/cel/compile.ts";
import { readRuleFile } from "../../../src/base/cel/rule-file.ts";
import { jsonToValue, parseJson } from "../../../src/base/json/json.ts";
import { tempDir, tempFile } from "../../support/files.ts";

const variables = {
  score: "double",
  count: "int",
  text: "string",
  body: "dyn",
  attributes: "map<string, dyn>",
  tool: { name: "string", limits: { calls: "int" } },
  flows: [{ server: "string", hops: [{ name: "string" }] }],
} as const;

// CEL knows an object by its constructor, and a literal has that of the test's own VM context.
const values = structuredClone({
  score: 1,
  count: 3n,
  text: "Refund matches",
  body: jsonToValue(parseJson('{"n":2,"x":0.5,"id":9007199254740993,"constructor":"c","rows":[{"a":null},1,"b"]}')),
  attributes: new Map<string, unknown>([
    ["http.status", 200n],
    ["ratio", 2],
  ]),
  tool: { name: "refund", limits: { calls: 2n } },
  flows: [{ server: "files", hops: [{ name: "a" }] }],
});

test.each([
  "score == 1 && 1 == score && score != 2 && count == 3.0",
  "score * 2 == 2 && 1 - score == 0 && count / 2.0 == 1.5 && count / 2 == 1",
  "attributes['http.status'] == 200.0 && attributes.ratio == 2 && attributes.ratio + 1 > 2",
  "body.n in [2.0] && body.x in [1, 0.5] && !(body.x in [1]) && count in [3, 'a'] && !(text in ['a', 1])",
  "body.n == 2 && body.x * 2 == 1 && body.rows[body.n] == 'b' && body.rows[0].a == null",
  "body.id == 9007199254740993 && body.id != 9007199254740992",
  "body.constructor == 'c' && !has(body.toString)",
  "attributes[?'absent.key'].orValue('none') == 'none' && !('absent.key' in attributes)",
  "tool.name == 'refund' && tool.limits.calls < count",
  "size(flows) == 1 && flows[0].server == 'files' && flows.exists(f, f.hops.all(h, h.name == 'a'))",
  "flows.filter(f, f.server == 'files').map(f, f.server) == ['files']",
  "text.matches('(?i)^refund') && matches(text, '(?i)MATCHES$') && !text.matches('^matches')",
  "(text + '.matches') // matches\n  .matches('(?i)S$') && flows.exists(f, f.server.matches('(?i)^F'))",
  "body.rows[2].matches('(?i)B') && 'a'.matches('(?i)A') && 5 - (3 - 1) == 3 && 0.0000000001 > 0",
])("%s holds", (source) => {
  expect(compileCondition(source, variables)(values)).toBe(true);
});

test("a pattern that would backtrack for ever gets an answer", () => {
  expect(compileCondition("text.matches('^(a+)+$')", variables)({ text: `${"a".repeat(5000)}!` })).toBe(false);
});

test.each([
  ["scor < 1", /column 1 .*scor.*use score, count/],
  ["tool.nam == 'a'", /nam.*tool\.name/],
  ["flows.exists(f, f.sever == 'a')", /sever.*flows\[\]\.server/],
  ["score == 'high'", /double == string/],
  ["score + 1", /gives double/],
  ["score < 1 and count > 2", /column 11 .*Write &&/],
  ["score = 1", /Write ==/],
  ["text == “a”", /straight quotes/],
  ["text.matches('(?=a)')", /column 14 .*RE2/],
  ["count.matches('a')", /int\.matches/],
  ["has(attributes['a.b'])", /"a\.b" in attributes/],
  ["", /column 1/],
])("%j is refused at load", (source, message) => {
  expect(() => compileCondition(source, variables)).toThrow(message);
});

test.each([
  ["attributes[text] == 1", "no_such_key"],
  ["body.n", "not_a_bool"],
  ["text.matches(text + '(')", "invalid_pattern"],
])("%s fails at run time without quoting the data", (source, code) => {
  expect(() => compileCondition(source, variables)(values)).toThrow(
    new Error(`the rule could not be evaluated (${code})`),
  );
});

const read = (content: string | Buffer) => readRuleFile(tempFile("checks.cel", content), variables);

const FILE = `// A header.

# name: low score
score < 0.5 || // why
count > 5

  // between the halves
|| text == "#"
(count == 3)
flows.exists(f,
f.server == "files"
)
`;

test.each([
  ["LF", FILE],
  ["CRLF and a BOM", `\ufeff${FILE.replaceAll("\n", "\r\n")}`],
  ["no final newline", FILE.trimEnd()],
])("a file with %s gives the same rules", (_name, content) => {
  expect(read(content).map(({ name, line, holds }) => [name, line, holds(values)])).toEqual([
    ["low score", 4, false],
    ["checks_9", 9, true],
    ["checks_10", 10, true],
  ]);
});

test("a lone rule is named after its file, and a file of comments has no rules", () => {
  expect(read("score < 1 // low").map((rule) => rule.name)).toEqual(["checks"]);
  expect(read("// nothing yet\n\n")).toEqual([]);
});

test("an empty file is refused, since it would let everything pass", () => {
  for (const content of ["", "\ufeff\r\n"]) expect(() => read(content)).toThrow(/checks\.cel: .*empty/);
});

test("a mistake in a file is placed by file, line and column", () => {
  expect(() => read("// one\r\nscore < 1\r\n\r\ncount > 1 &&\r\n  scor < 1\r\n")).toThrow(/checks\.cel:5:3: .*scor/);
  expect(() => read(Buffer.from("\ufeffscore < 1", "utf16le"))).toThrow(/not UTF-8/);
  expect(() => readRuleFile(`${tempDir()}/absent.cel`, variables)).toThrow(/absent\.cel: .*ENOENT/);
});
