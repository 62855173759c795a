import { describe, expect, test } from "@jest/globals";
import { MasterKey } from "../../../src/base/keys/key.ts";
import { Scrubber } from "../../../src/privacy/secrets/scrubber.ts";
import { randomText } from "../../support/fake-secrets.ts";
import { BRACKETED_PASSWORDS, LOOK_ALIKES, MARGINS, PASSWORD_FORMS } from "../../support/password-forms.ts";

const scrubber = new Scrubber({ hash: new MasterKey("one").hash });
const { alnum, b64 } = randomText(11);
const PASSWORDS = ["Maple7!harbor", "hunter2024", `${alnum(12)}42`];
const inJson = (text) => JSON.stringify({ content: [{ type: "text", text }] });
const WRAPPINGS = Object.entries({ alone: (text) => text, "in JSON": inJson, ...MARGINS });

describe.each(WRAPPINGS)("%s", (_name, wrap) => {
  test.each(Object.entries(PASSWORD_FORMS))("a password goes from: %s", (_kind, forms) => {
    const texts = forms.flatMap((form) => PASSWORDS.map((password) => [password, wrap(form.replace("§", password))]));
    expect(texts.filter(([password, text]) => scrubber.text(text).includes(password.slice(2, 9)))).toEqual([]);
  });

  test("look-alikes stay", () => {
    expect(LOOK_ALIKES.map((text) => scrubber.text(wrap(text)))).toEqual(LOOK_ALIKES.map(wrap));
  });
});

test("only the password goes", () => {
  const forms = Object.values(PASSWORD_FORMS).flat();
  const scrubbed = forms.map((form) =>
    scrubber.text(form.replace("§", "hunter2024")).replace(/\[secret:\w+:\w{8}\]/g, "§"),
  );
  // Every entry of a Kubernetes Secret, and the old password in a plan, go too.
  expect(scrubbed).toEqual(forms.map((form) => form.replace("user: app", "user: §").replace('"old"', '"§"')));
});

test.each([
  "DB_PASSWORD=§",
  "password: §",
  "login --password § now",
  "Server=db;Pwd=§;Port=1",
  '{"password":"§"}',
  "Password:\n§",
])("brackets hide no password in %j", (form) => {
  // After a line break, a word with no digit is not taken for a password.
  const passwords = BRACKETED_PASSWORDS.filter((password) => /\d/.test(password) || !form.includes("\n"));
  const kept = passwords.filter((password) =>
    scrubber.text(form.replace("§", password)).includes(password.slice(2, -1)),
  );
  expect(kept).toEqual([]);
});

test.each([
  " - name: DB_PASSWORD\n-  value: §\n+  value: §",
  ' variable "db_password" {\n-  default = "§"\n+  default = "§"\n }',
  " password:\n-  §\n+  §",
  "passwords:\n- §\n- §",
])("both passwords go from %j", (form) => {
  const text = form.replace("§", "hunter2024").replace("§", "Maple7!harbor");
  expect(scrubber.text(text).replace(/\[secret:\w+:\w{8}\]/g, "§")).toBe(form);
});

test.each([
  ['Typed "open sesame" into the password field', 'Typed "§" into the password field'],
  ['Typed "swordfish" into #password', 'Typed "§" into #password'],
  ['[["user","password"],["ann","hunter2024"]]', '[["user","password"],["ann","§"]]'],
  [
    "[('user', 'password'), ('ann', 'hunter2024'), ('bob', 'Maple7!b",
    "[('user', 'password'), ('ann', '§'), ('bob', '§",
  ],
  ["id,user,password\r1,ann,hunter2024\r2,bob,Maple7!bay", "id,user,password\r1,ann,§\r2,bob,§"],
  ['if (password === "swordfish")', 'if (password === "§")'],
  [
    "USER   PASSWORD     TOKEN\nann    hunter2024   t0k3n4ann\nbob                 none\ncy     Maple7!bay   none",
    "USER   PASSWORD     TOKEN\nann    §   §\nbob                 none\ncy     §   none",
  ],
])("%j loses its secrets", (text, expected) => {
  expect(scrubber.text(text).replace(/\[secret:\w+:\w{8}\]/g, "§")).toBe(expected);
});

test.each([
  "| Name | Type |\n|---|---|\n| password | string |\n| x509_cert | string |",
  "key,value\npassword,none\nhost01_db02,5",
])("the names after a row for a password stay in %j", (text) => {
  expect(scrubber.text(text)).toBe(text);
});

// Each took minutes while the work grew with the square of its length.
test.each([
  ["a cell of wide spaces", `a,b,password\nx,y,${"\u3000".repeat(100_000)}!`],
  ["lines that end in a carriage return alone", "name: password \r".repeat(10_000)],
])("the search of %s comes to an end", (_name, text) => {
  expect(scrubber.text(`${text}\npassword=hunter2024`)).not.toContain("hunter2024");
});

describe("a private key", () => {
  const material = [...Array.from({ length: 5 }, () => b64(64)), `${b64(22)}==`];
  const lines = ["-----BEGIN RSA PRIVATE KEY-----", ...material, "-----END RSA PRIVATE KEY-----"];
  const leftIn = (text) => material.filter((line) => scrubber.text(text).includes(line.slice(4, 20)));
  const CUTS = {
    whole: lines,
    "with headers": lines.toSpliced(1, 0, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", ""),
    "without its end": lines.slice(0, -1),
    "without its start": lines.slice(1),
  };

  test.each(Object.entries(MARGINS))("goes behind the margin of %s", (_name, margin) => {
    for (const cut of Object.values(CUTS)) expect(leftIn(margin(cut.join("\n")))).toEqual([]);
    expect(scrubber.text(margin(["before it", ...lines, "after it"].join("\n")))).toMatch(/before it[^]*after it/);
  });

  test.each([
    ["a list of lines", JSON.stringify(lines)],
    ["matches of a search", JSON.stringify(lines.map((text, line) => ({ path: "certs/key.pem", line, text })))],
    ["a container's JSON log", lines.map((line) => JSON.stringify({ log: `${line}\n`, stream: "stdout" })).join("\n")],
  ])("goes from %s, which stays JSON", (_name, text) => {
    expect(leftIn(text)).toEqual([]);
    for (const line of scrubber.text(text).split("\n")) expect(() => JSON.parse(line)).not.toThrow();
  });

  test("a certificate with a margin stays", () => {
    const text = MARGINS["grep -rn"](lines.join("\n").replaceAll("RSA PRIVATE KEY", "CERTIFICATE"));
    expect(scrubber.text(text)).toBe(text);
  });
});
