import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { MasterKey } from "../../../src/base/keys/key.ts";
import { isMarker, isScrubbed } from "../../../src/base/text/secret-marker.ts";
import { Scrubber } from "../../../src/privacy/secrets/scrubber.ts";
import { HOSTILE_UNITS, repeatTo } from "../../bench/secrets/hostile.ts";
import { fakeSecrets, HIDING_PLACES, randomText, survives } from "../../support/fake-secrets.ts";

const scrubber = new Scrubber({ hash: new MasterKey("one").hash });
const { alnum, hex, b64, uuid } = randomText(7);
const KEY = `sk-ant-api03-${alnum(40)}`;
const RANDOM = alnum(32);
const base64 = (text) => Buffer.from(text).toString("base64");
/** With each marker cut down to its rule. */
const scrubbed = (text, key = undefined) => scrubber.text(text, key).replace(/\[secret:(\w+):[\da-f]{8}\]/g, "<$1>");

describe("every kind of credential", () => {
  const samples = [1, 2].flatMap(fakeSecrets);

  test.each(Object.entries(HIDING_PLACES))("is gone: %s", (_place, hide) => {
    const kindsLeftBy = (scrub) =>
      samples.filter(({ text, secret }) => survives(secret, scrub(hide(text)))).map(({ kind }) => kind);

    expect(kindsLeftBy((text) => text)).toHaveLength(samples.length);
    expect(kindsLeftBy((text) => scrubber.text(text))).toEqual([]);
  });
});

test.each([
  [`My key is ${KEY}.`, "My key is <anthropic>."],
  [`Bearer%20${KEY}`, "Bearer%20<anthropic>"],
  [`Token ${RANDOM} expired`, "Token <credential> expired"],
  [`(sent Authorization: Bearer ${RANDOM})`, "(sent Authorization: Bearer <authorization>)"],
  ["https://h.example/o?X-Amz-Signature=abc&page=2", "https://h.example/o?X-Amz-Signature=<signature>&page=2"],
  ["postgres://app:p@ss/w0rd@db.example/main", "postgres://app:<url_password>@db.example/main"],
  [`Token ${uuid()} expired`, "Token <credential> expired"],
  [`accessToken ${RANDOM} rejected`, "accessToken <credential> rejected"],
  [`{"authorization":"Custom ${RANDOM}"}`, '{"authorization":"Custom <authorization>"}'],
  ['secret_config: "user=app password=hunter22"', 'secret_config: "user=app password=<password>"'],
  ["Cookie: none, password=hunter22", "Cookie: none, password=<password>"],
  [`${b64(30)}\n${b64(64)}\n-----END PRIVATE KEY-----\nbye`, "<private_key>\nbye"],
  ["user[password]=hunter22&a=1", "user[password]=<password>&a=1"],
  ["DB_PASSWORD_PROD=hunter22", "DB_PASSWORD_PROD=<password>"],
  [`GITHUB_PAT=${RANDOM}`, "GITHUB_PAT=<credential>"],
  [`x-honeycomb-team=${RANDOM}`, "x-honeycomb-team=<credential>"],
  [`/weather?appid=${hex(32)}&q=1`, "/weather?appid=<api_key>&q=1"],
  ["ENV DB_PASSWORD hunter22", "ENV DB_PASSWORD <password>"],
  ["getenv('DB_PASSWORD', 'hunter22')", "getenv('DB_PASSWORD', '<password>')"],
  ["password: |\n  hunter22\nport: 1", "password: |\n  <password>\nport: 1"],
  ["| password | hunter22 |", "| password | <password> |"],
  ["password：hunter22", "password：<password>"],
  ['get(url, auth=("app", "tiger"))', 'get(url, auth=("app", "<password>"))'],
  ['name="password"\r\n\r\ntiger\r\n--', 'name="password"\r\n\r\n<password>\r\n--'],
  ["jdbc:oracle:thin:app/tiger@db:1521/main", "jdbc:oracle:thin:app/<url_password>@db:1521/main"],
  ["app:tiger@tcp(db:3306)/main", "app:<url_password>/main"],
  ['{"passphrase":"Rex is the dog of 1987"}', '{"passphrase":"<password>"}'],
  ['{"password":"<x9Kq!2"}', '{"password":"<password>"}'],
  ['{"password":{"S":"tiger"}}', '{"password":{"S":"<password>"}}'],
  ['{"selector":"#password","text":"hunter22"}', '{"selector":"#password","text":"<password>"}'],
  ['{"text":"hunter22","element":"Password input field"}', '{"text":"<password>","element":"Password input field"}'],
  ["Uid=app;Pwd={a;b c};Port=1", "Uid=app;Pwd={<password>};Port=1"],
  ["Server=db;Pwd=swordfish;Database=main", "Server=db;Pwd=<password>;Database=main"],
  ["DB_PASSWORD=tiger.lily\r\nDB_PORT=5432", "DB_PASSWORD=<password>\r\nDB_PORT=5432"],
  ["password: swordfish\nport: 1", "password: <password>\nport: 1"],
  ["the password is hunter2024, I think", "the password is <password>, I think"],
  [`Set-Cookie: sid=${RANDOM}; Path=/account; Secure`, "Set-Cookie: sid=<cookie>; Path=/account; Secure"],
  [`env["API_KEY"] = "${RANDOM}"`, 'env["API_KEY"] = "<api_key>"'],
  ["['deploy', '--password', 'open sesame']", "['deploy', '--password', '<password>']"],
  ['{"password":"correct horse battery","n":1}', '{"password":"<password>","n":1}'],
  ['{"password":"a\\"b\\\\c","n":1}', '{"password":"<password>","n":1}'],
  [
    '\ufeff{"pin_password": 123456, "id": 9007199254740993, "x": 1.10}',
    '\ufeff{"pin_password": "<password>", "id": 9007199254740993, "x": 1.10}',
  ],
  ['{"a":"{\\"password\\":123456}"}', '{"a":"{\\"password\\":\\"<password>\\"}"}'],
  [`{"secrets":{"db":"${RANDOM}","id":"${RANDOM}"}}`, `{"secrets":{"db":"<credential>","id":"${RANDOM}"}}`],
  [`[["x-api-key","${RANDOM}"]]`, '[["x-api-key","<api_key>"]]'],
  ['{"githubPat":"hunter2024"}', '{"githubPat":"<credential>"}'],
  ['{"codeVerifier":"hunter2024"}', '{"codeVerifier":"<credential>"}'],
  [`${RANDOM} is not a valid token`, "<credential> is not a valid token"],
  [`token~${RANDOM}~${RANDOM}.x y`, "token~<credential> y"],
  [`{"${KEY}":1}`, '{"<anthropic>":1}'],
  [`${"[".repeat(500)}{"api_key":"${RANDOM}"}`, `${"[".repeat(500)}{"api_key":"<api_key>"}`],
])("only the secret is replaced, in text %#", (text, expected) => {
  expect(scrubbed(text)).toBe(expected);
});

test("a named secret goes from JSON inside a string, whole or cut off at any point", () => {
  const secret = hex(32);
  const whole = JSON.stringify({ content: [{ type: "text", text: JSON.stringify({ api_key: secret }) }] });

  expect(scrubbed(whole)).toBe(whole.replace(secret, "<api_key>"));
  for (let length = whole.indexOf(secret) + 8; length < whole.length; length++) {
    expect(scrubber.text(whole.slice(0, length))).not.toContain(secret.slice(0, 8));
  }
});

test.each([
  "risk-adjusted-return-on-capital-model",
  uuid(),
  `commit ${hex(40)}`,
  `hf_hub_download npm_config_registry task-${alnum(30)}`,
  `the token for request ${RANDOM} has expired`,
  `token limit reached in call_${alnum(24)}`,
  `next page token: ${RANDOM}`,
  `nextPageToken ${RANDOM}, no row with key ${uuid()}`,
  "code=ERR_HTTP2_STREAM_CANCEL: missing Authorization: Bearer header for /o?key=claims/2024/a.pdf",
  'Bearer error="invalid_token", error_description="The access token expired"',
  'WWW-Authenticate: Bearer error="insufficient_scope", scope="claims:write files2:read", resource_metadata="https://a.example/.well-known/oauth-protected-resource"',
  'Basic realm="claims2024"',
  "| api_key | string | Set DB_PASSWORD before you start |",
  '{"name":"reset_password","text":"Done"}',
  "t.tokenValue=o,t.setToken(138)}function",
  '{"selector":"#search","text":"hunter22"}',
  '["API_KEY", "S3_BUCKET"] or DB_PASSWORD, S3_BUCKET',
  '{"error":"invalid_token","token_type":"Bearer","max_tokens":4096,"token":12345678}',
  JSON.stringify({ nextPageToken: RANDOM, progressToken: uuid(), idempotency_key: RANDOM, prompt_cache_key: RANDOM }),
  JSON.stringify({ nextCursor: base64(JSON.stringify({ token: RANDOM })), key: uuid(), sha256: hex(64) }),
  JSON.stringify({ prior_authorization: "PA-2026-00412", prior_auth: "PA2026X412", author: "agent007x" }),
  JSON.stringify({
    properties: { api_key: { type: "string", description: "Your API key" } },
    required: ["api_key", "region"],
  }),
  JSON.stringify({ password: "Password must be 8 characters or more" }),
  "API_KEY=${OPENAI_API_KEY} TOKEN=$GITHUB_TOKEN PASSWORD=******** SECRET=<your secret> PWD=/home/app2",
  `api_key="your-api-key" sk-ant-api03-${"x".repeat(40)} AKIAIOSFODNN7${"EXAMPLE"}`,
  'password: string; const apiKey = process.env.API_KEY; token = getToken(); api_key=os.environ["KEY"]',
  `pk_live_${alnum(24)} pk-lf-${uuid()} -----BEGIN PUBLIC KEY-----\n${b64(64)}`,
  "http://localhost:3000/users/ann@example.com",
  `data:image/png;base64,${b64(300_000)}`,
])("harmless text %# is untouched", (text) => {
  expect(scrubber.text(text)).toBe(text);
});

test("a secret is found wherever the pieces of a long text meet", () => {
  for (let before = 8130; before < 8200; before++) {
    const filler = "é ".repeat(before).slice(-before);
    expect(scrubbed(`${filler}${KEY} Token ${RANDOM}`).slice(before)).toBe("<anthropic> Token <credential>");
    expect(scrubbed(`${filler}Token ${RANDOM}`).slice(before)).toBe("Token <credential>");
  }
});

describe("markers", () => {
  const marker = scrubber.text(KEY);

  test("tell secrets apart, whatever their spelling, and only under one key", () => {
    expect(scrubber.text(KEY.replaceAll("-", "%2D"))).toBe(marker);
    expect(scrubber.text(`${KEY}x`)).not.toBe(marker);
    expect(new Scrubber({ hash: new MasterKey("two").hash }).text(KEY)).not.toBe(marker);
  });

  test("are recognized", () => {
    expect([marker, `a ${marker}`, "[secret:x]"].map(isMarker)).toEqual([true, false, false]);
    expect([marker, `a ${marker}`, "[secret:x]", 5].map(isScrubbed)).toEqual([true, true, false, false]);
  });

  const lower = `a${hex(31)}`;
  test.each([
    [KEY, `[secret:${KEY}:00000000]`],
    [KEY, `[secret:jwt:${KEY}]`],
    [RANDOM, `[secret:${RANDOM}]`],
    [lower, `[secret:${lower}:00000000]`],
    [lower, `[secret:jwt:${lower}]`],
    ["hunter2", `password=${marker}hunter2`],
    ["hunter2", `{"password":"hunter2${marker}"}`],
  ])("shelter nothing in look-alike %#", (secret, text) => {
    expect(scrubber.text(text)).not.toContain(secret);
  });
});

test("a key at the end of a long hostile text is found", () => {
  const sheltering = HOSTILE_UNITS.filter((unit) => scrubber.text(repeatTo(unit, 8000) + KEY).includes(KEY.slice(-20)));
  expect(sheltering).toEqual([]);
});

test.each(["A", "a.", '"k": "v", ', b64(4096)])("a key at the end of a megabyte of unit %# is found", (unit) => {
  expect(scrubber.text(repeatTo(unit, 1e6) + KEY)).not.toContain(KEY.slice(-20));
});

describe("for any input", () => {
  const options = { seed: 20_261, numRuns: 500 };
  const samples = fakeSecrets(4);
  const fragment = fc.oneof(
    fc.constantFrom(
      ...'" \' \\ \\n \\" { } [ ] : , = ; & ? @ / % %22 &quot; {" ":" password token api_key Cookie --token'.split(" "),
    ),
    fc.constantFrom(" ", "\n", "Bearer ", "password=", "://a:", "[secret:", "hunter22", RANDOM, scrubber.text(KEY)),
    fc.constantFrom(...samples.map(({ text }) => text)),
    fc.string({ unit: "grapheme", maxLength: 4 }),
  );
  const text = fc.array(fragment, { maxLength: 10 }).map((parts) => parts.join(""));
  const name = fc.oneof(fc.constantFrom("password", "api_key", "name", "value", "cookie", "data"), text);
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.integer(),
      tie("container"),
      tie("container").map((inner) => JSON.stringify(inner)),
    ),
    container: fc.oneof(fc.array(tie("json"), { maxLength: 3 }), fc.dictionary(name, tie("json"), { maxKeys: 3 })),
  }));

  test("scrubbing twice equals scrubbing once", () => {
    const input = fc.oneof(
      text,
      json.map((value) => JSON.stringify(value)),
    );
    fc.assert(
      fc.property(input, fc.option(name, { nil: undefined }), (original, key) => {
        const once = scrubber.text(original, key);
        expect(scrubber.text(once, key)).toBe(once);
      }),
      options,
    );
  });

  // A pattern must see every text, so with one, nothing is passed over, in the first round or in later ones.
  const thorough = new Scrubber({ hash: new MasterKey("one").hash, rules: [{ name: "idle", find() {} }] });

  test("passing over quiet and unchanged text changes no result", () => {
    const word = fc.constantFrom(
      ..."password api key token secret cursor next id github pat code verifier client assertion honeycomb team x task".split(
        " ",
      ),
    );
    const joined = fc
      .tuple(fc.array(word, { minLength: 1, maxLength: 2 }), fc.constantFrom("_", "-", ".", " ", ""))
      .map(([words, joint]) => words.join(joint || "^").replace(/\^(.)/g, (_, letter) => letter.toUpperCase()));
    const key = fc.oneof(joined, fc.constantFrom("name", "Key", "value", "text", "S", "data", "kind", "type", "items"));
    const leaf = fc.oneof(
      key,
      fc.constantFrom("hunter22", "a1b2c3d4e5.f6g7h8i9j0.k1", "-p", "mysql", "Secret", "", 123456, null),
      fc.constantFrom(RANDOM, KEY, base64(JSON.stringify({ token: RANDOM }))),
    );
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(fc.array(tie("branch"), { maxLength: 4 }), fc.dictionary(key, tie("branch"), { maxKeys: 4 })),
      branch: fc.oneof({ maxDepth: 3 }, leaf, tie("tree")),
    }));
    const input = fc.oneof(
      { weight: 4, arbitrary: tree.map((value) => JSON.stringify(value)) },
      json.map((value) => JSON.stringify(value)),
      text,
    );
    fc.assert(
      fc.property(input, fc.option(joined, { nil: undefined, freq: 2 }), (original, named) => {
        expect(scrubber.text(original, named)).toBe(thorough.text(original, named));
      }),
      { ...options, numRuns: 3000 },
    );
  });

  test("JSON stays valid, also inside JSON, and its numbers stay as written", () => {
    fc.assert(
      fc.property(json, (value) => {
        const inner = `{"v":${JSON.stringify(value)},"n":[12345678901234567890,1.50]}`;
        const after = JSON.parse(scrubber.text(JSON.stringify({ inner }))).inner;
        expect(JSON.parse(after)).toHaveProperty("v");
        expect(after).toMatch(/,"n":\[12345678901234567890,1\.50\]\}$/);
      }),
      options,
    );
  });

  test("a secret on a line of its own never survives what is around it", () => {
    const planted = fc.constantFrom(...fakeSecrets(5).filter((sample) => sample.text === sample.secret));
    const wrapping = fc.array(fc.constantFrom(HIDING_PLACES.JSON, encodeURIComponent, base64), { maxLength: 3 });
    fc.assert(
      fc.property(text, planted, text, wrapping, (before, { secret }, after, wrappers) => {
        const hidden = wrappers.reduce((inner, wrap) => wrap(inner), `${before}\n${secret}\n${after}`);
        const output = scrubber.text(hidden);
        expect(isScrubbed(output)).toBe(true);
        expect(survives(secret, output)).toBe(false);
      }),
      options,
    );
  });
});
