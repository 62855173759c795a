import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { jsonToValue, valueToJson } from "../../../src/base/json/json.ts";
import { MasterKey } from "../../../src/base/keys/key.ts";
import { AttributeScrubber } from "../../../src/privacy/secrets/attributes.ts";
import { Scrubber } from "../../../src/privacy/secrets/scrubber.ts";

const scrubber = new Scrubber({ hash: new MasterKey("one").hash });
const lines = (rows, write) => rows.map(write).join("\n");
const tuple = (row) => `(${row.map((cell) => `'${cell}'`).join(", ")})`;

const SYNTAXES = {
  CSV: (rows) => lines(rows, (row) => row.join(",")),
  Markdown: (rows) => lines(rows, (row) => `| ${row.join(" | ")} |`),
  HTML: (rows) => `<table>${lines(rows, (row) => `<tr><td>${row.join("</td><td>")}</td></tr>`)}</table>`,
  JSON: (rows) => JSON.stringify(rows, null, 2),
  "JSON lines": (rows) => lines(rows, (row) => JSON.stringify(row)),
  Python: (rows) => `[${rows.map(tuple).join(", ")}]`,
  SQL: ([headings, ...rows]) => `INSERT INTO t (${headings.join(", ")}) VALUES ${rows.map(tuple).join(",")};`,
  "structured rows": (rows) => rows,
  "structured rows before their headings": ([headings, ...data]) => ({ data, headings }),
};

const table = fc.record({
  others: fc.shuffledSubarray(["id", "host", "owner", "password_hint"], { minLength: 1 }),
  heading: fc.constantFrom("password", "Passwort", "api_key", "ACCESS_TOKEN"),
  position: fc.nat(4),
  height: fc.integer({ min: 1, max: 3 }),
});

test.each(Object.entries(SYNTAXES))("in %s, the credential's column goes and the others stay", (_name, write) => {
  fc.assert(
    fc.property(table, ({ others, heading, position, height }) => {
      const headings = others.toSpliced(position, 0, heading);
      // The other cells would pass for passwords too.
      const rowsWith = (secret) => [
        headings,
        ...Array.from({ length: height }, (_, row) =>
          headings.map((name, column) => (name === heading ? secret(row) : `${"xyz"[row]}b${column}1prod22`)),
        ),
      ];
      const sent = jsonToValue(write(rowsWith((row) => `${"klm"[row]}unter2024`)));
      const scrubbed = JSON.stringify(valueToJson(new AttributeScrubber(scrubber, {}).value(sent)));
      expect(scrubbed.replace(/\[secret:\w+:\w{8}\]/g, "§")).toBe(JSON.stringify(write(rowsWith(() => "§"))));
    }),
    { seed: 5, numRuns: 60 },
  );
});

test.each([
  ["a doubled quote", "('O''Neil', 'kl''unter2024')", "('O''Neil', '§')"],
  [
    "a function's argument",
    "(lower('Ab1prod22'), crypt('klunter2024', 'bf'))",
    "(lower('Ab1prod22'), crypt('§', 'bf'))",
  ],
  ["an empty one beside a look-alike", "('xb1prod22', '')", "('xb1prod22', '')"],
])("in SQL, only the password goes from a row with %s", (_name, row, expected) => {
  const insert = (values) => `INSERT INTO t (owner, password) VALUES ${values};`;
  const scrubbed = new AttributeScrubber(scrubber, {}).value(insert(row));
  expect(scrubbed.replace(/\[secret:\w+:\w{8}\]/g, "§")).toBe(insert(expected));
});
