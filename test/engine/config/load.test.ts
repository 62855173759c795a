import { describe, expect, test } from "@jest/globals";
import { registry } from "../../../src/cli/registry/registry.ts";
import { loadConfig, parseConfig } from "../../../src/engine/config/load.ts";
import { spanward } from "../../support/cli.ts";
import { runCommand } from "../../support/command.ts";
import { configFile, tempFile } from "../../support/files.ts";
import { loadTestConfig } from "../../support/pipeline.ts";

const problemsOf = (config, options) =>
  loadTestConfig(config, options).then(
    () => [],
    (error) => error.message.split("\n"),
  );

const withChain = (processors, extra = {}) => ({
  receivers: { otlp: { protocols: { http: null } } },
  processors: Object.fromEntries(processors.map((id) => [id, null])),
  exporters: { nop: null },
  service: { pipelines: { traces: { receivers: ["otlp"], processors, exporters: ["nop"] } } },
  ...extra,
});

const withHeader = (value) => `
receivers: { otlp: { protocols: { http: } } }
exporters:
  otlp_http:
    endpoint: http://127.0.0.1:9
    headers:
      x-token: ${value}
service: { pipelines: { traces: { receivers: [otlp], exporters: [otlp_http] } } }`;

async function headerOf(value, env = {}, lineEnd = "\n") {
  const text = `# A comment${withHeader(value)}`.replaceAll("\n", lineEnd);
  const { headers } = (await loadTestConfig(text, { env })).exporters.get("otlp_http").settings;
  return [...(headers instanceof Map ? headers.values() : Object.values(headers))][0].reveal();
}

describe("substitution", () => {
  test.each([
    ["${env:TOK}", { TOK: "0123" }, "0123"],
    ["${TOK}", { TOK: "true" }, "true"],
    ["${env:TOK}", { TOK: "a: b # c" }, "a: b # c"],
    ["${env:TOK}", { TOK: "${env:OTHER}" }, "${env:OTHER}"],
    ["$${env:A}:${env:PORT}", { PORT: "3044" }, "${env:A}:3044"],
    ["^a+$", {}, "^a+$"],
    ["$TOK", { TOK: "x" }, "$TOK"],
    ["${env:TOK:-fallback}", {}, "fallback"],
    ["x${env:TOK:-fallback}", { TOK: "" }, "x"],
    ["0123", {}, "0123"],
    ["1.10", {}, "1.10"],
  ])("%s with %j gives %s", async (written, env, expected) => expect(await headerOf(written, env)).toBe(expected));

  test("text keeps its digits through an alias and a merge key", async () => {
    const { tools } = await loadTestConfig("tools: { a: &a { server: 0123 }, b: *a, c: { <<: *a } }");

    expect(["a", "b", "c"].map((name) => tools.entries.get(name).server)).toEqual(["0123", "0123", "0123"]);
  });

  test("a file gives its text, without its byte order mark or last line break", async () => {
    expect(await headerOf(`\${file:${tempFile("token", "\ufeff007\r\n")}}`)).toBe("007");
  });

  test("a whole reference is typed where the setting is not text", async () => {
    const config = await loadTestConfig("tools:\n  t:\n    read_only: ${env:R}\n    fields: ${env:F}", {
      env: { R: "true", F: "[a, b]" },
    });

    expect(config.tools.for("t")).toEqual({ read_only: true, fields: ["a", "b"] });
  });

  test("an unset variable fails by name, once", async () => {
    expect(await problemsOf(withHeader("${env:MISSING}"))).toEqual([
      expect.stringMatching(/^config.yaml:7: exporters.otlp_http.headers.x-token: .* MISSING is not set\. Set it/),
    ]);
  });
});

describe("mistakes", () => {
  test("all come at once, each with its line, path and fix", async () => {
    const problems = await problemsOf(
      [
        "receivers:",
        "  otlp: { protocols: { http: } }",
        "processors:",
        "  redact:",
        "    teir: full",
        "  group_by_trace: { settle: 6 }",
        "  tail_sampling:",
        "exporters:",
        "  otlp_grpc:",
        "  nop: { max_atribute_bytes: 2048 }",
        "storage: memory",
        "tools: { search: { read_only: yes } }",
        "service:",
        "  pipelines:",
        "    traces:",
        "      receivers: [otlp]",
        "      processors: [redcat, tail_sampling]",
        "      exporters: [otlp_grpc, nop, debug]",
      ].join("\n"),
    );

    expect(problems).toEqual([
      'config.yaml:5: processors.redact.teir: unsupported key. Did you mean "tier"?',
      expect.stringMatching(/^config.yaml:6: processors.group_by_trace.settle: expected a duration with a unit/),
      expect.stringMatching(/^config.yaml:7: processors.tail_sampling: unsupported processor type\. .*behind.*sample/),
      "config.yaml:9: exporters.otlp_grpc.endpoint: this setting is required. Add it.",
      'config.yaml:10: exporters.nop.max_atribute_bytes: unsupported key. Did you mean "max_attribute_bytes"?',
      "config.yaml:11: storage: unsupported key. Move it under service.",
      "config.yaml:12: tools.search.read_only: wrong kind of value. Write true or false.",
      expect.stringMatching(/^config.yaml:15: service.pipelines.traces: no stage scrubs the traces/),
      'config.yaml:17: service.pipelines.traces.processors[0]: "redcat" is not defined. Did you mean "redact"?',
      expect.stringMatching(/^config.yaml:18: .*exporters\[2\]: "debug" is not defined. Add "debug:" under exporters/),
    ]);
  });

  test.each([
    ["a:\n\tb: hunter2hunter2", /:2: a tab/],
    ['a: "hunter2hunter2\nb: 1', /:\d: this is not valid YAML/],
    ["a: *hunter2hunter2", /alias/],
    ["a: &x [*x, hunter2hunter2]", /alias/],
    ["tools: {}\ntools: hunter2hunter2", /:2: this key is written twice/],
    ["service: { storage: hunter2hunter2 }", /:1: service.storage: unsupported value. Use one of: disk, memory/],
    ["tools: { t: { horizon: hunter2hunter2 } }", /expected a duration/],
    ['service: { pipelines: { "traces/a b": hunter2hunter2 } }', /not a pipeline id.*no spaces/],
    ["hunter2hunter2", /Write a map of keys/],
    [Buffer.from("tools: hunter2hunter2", "utf16le").toString(), /UTF-16/],
  ])("%j names its cause and not its value", async (text, cause) => {
    const message = (await problemsOf(text)).join("\n");

    expect(message).toMatch(cause);
    expect(message).not.toContain("hunter2");
  });

  test.each([
    [["classify_layers"], "Put group_by_trace ahead of classify_layers."],
    [["group_by_trace", "redact", "calibrate"], "Move calibrate ahead of redact."],
    [["group_by_trace", "scrub_secrets"], "Move scrub_secrets ahead of group_by_trace."],
    [["group_by_trace", "calibrate", "classify_layers"], "Move classify_layers ahead of calibrate."],
    [["group_by_trace", "summarize_run", "calibrate"], "Move calibrate ahead of summarize_run."],
    [["group_by_trace", "sample", "calibrate"], "Move calibrate ahead of sample."],
    [["redact", "redact"], "List it once."],
  ])("the chain %j gets its fix", async (chain, fix) => {
    expect(await problemsOf(withChain(chain))).toEqual([expect.stringContaining(fix)]);
  });

  test("any stage of the default chain can be left out, with those that need it", async () => {
    for (const { type: left } of registry.defaultChain) {
      const rest = registry.defaultChain.filter(({ type, needs = {} }) => type !== left && !(left in needs));

      expect(await problemsOf(withChain(rest.map(({ type }) => type)))).toEqual([]);
    }
  });

  test.each([
    {
      name: "order is followed through a connector",
      pipelines: {
        traces: { receivers: ["otlp"], processors: ["group_by_trace", "redact"], exporters: ["forward"] },
        "traces/b": { receivers: ["forward"], processors: ["calibrate"], exporters: ["nop"] },
      },
      problem: "Move calibrate ahead of redact",
    },
    {
      name: "a need must be met on every path",
      pipelines: {
        traces: { receivers: ["otlp"], processors: ["group_by_trace"], exporters: ["forward"] },
        "traces/b": { receivers: ["forward", "otlp"], processors: ["calibrate"], exporters: ["nop"] },
      },
      problem: "needs group_by_trace",
    },
    {
      name: "a connector needs both ends",
      pipelines: { traces: { receivers: ["otlp"], exporters: ["forward"] } },
      problem: 'nothing receives from "forward"',
    },
    {
      name: "a cycle is refused",
      pipelines: { traces: { receivers: ["otlp", "forward"], exporters: ["forward"] } },
      problem: "cycle",
    },
    {
      name: "a stage must handle the signal",
      pipelines: { logs: { receivers: ["otlp"], processors: ["group_by_trace"], exporters: ["nop"] } },
      problem: "Use it in a traces pipeline",
    },
  ])("$name", async ({ pipelines, problem }) => {
    const config = withChain(["group_by_trace", "calibrate", "redact"], {
      connectors: { forward: null },
      service: { pipelines },
    });

    expect(await problemsOf(config)).toEqual([expect.stringContaining(problem)]);
  });

  test("an exporter needs a URL for each signal that it is given", async () => {
    const pipeline = { receivers: ["otlp"], exporters: ["otlp_http"] };
    const config = withChain([], {
      exporters: { otlp_http: { traces_endpoint: "http://127.0.0.1:9/v1/traces" } },
      service: { pipelines: { traces: pipeline, logs: pipeline } },
    });

    expect(await problemsOf(config)).toEqual([expect.stringMatching(/logs.exporters.*endpoint or logs_endpoint/)]);
  });

  test("a stage that is defined but never listed draws a warning", async () => {
    const config = await loadTestConfig(withChain([], { processors: { redact: null } }));

    expect(config.warnings).toEqual([expect.stringContaining("processors.redact: defined but not used")]);
  });
});

describe("defaults", () => {
  const load = (text, exportUrls) => parseConfig(text, "config.yaml", { registry, env: {}, exportUrls });

  test("a file with only tools and stage settings runs the default chain", async () => {
    const config = await load(
      "\ufefftools:\r\n  'search_*': { horizon: 1h30m }\r\nprocessors:\r\n  redact: { tier: full }\r\n",
    );

    expect(config.tools.for("search_claims")).toEqual({ horizon: 5_400_000 });
    expect(config.processors.get("redact").settings.tier).toBe("full");
    expect([...config.processors.keys()]).toEqual(
      expect.arrayContaining(registry.defaultChain.map(({ type }) => type)),
    );
  });

  test("an exact tool name wins over globs, which merge in order", async () => {
    const { tools } = await load(
      "tools: { a_b: { horizon: 1s }, 'a*': { horizon: 2s, outbound: true }, '*b': { outbound: false } }",
    );

    expect([tools.for("a_b"), tools.for("constructor")]).toEqual([{ horizon: 1000, outbound: false }, {}]);
  });

  test.each([
    ["http://127.0.0.1:14318", "otlp_http/127.0.0.1:14318"],
    ["HTTPS://Traces.example/v1/traces/", "otlp_http/traces.example:443"],
    ["grpc://127.0.0.1:14317", "otlp_grpc/127.0.0.1:14317"],
    ["https://traces.example:4317", "otlp_grpc/traces.example:4317"],
  ])("--export %s adds %s", async (url, id) => expect((await load("", [url])).exporters.has(id)).toBe(true));

  test("an --export's id differs by user, path and query, shows none of them, and outlasts a new password", async () => {
    const urls = ["a:old@x.test", "a:new@x.test", "b:new@x.test", "x.test/hunter2", "x.test/?key=hunter2"];
    const ids = await Promise.all(urls.map(async (url) => (await load("", [`https://${url}`])).exportIds[0]));

    expect(ids[0]).toBe(ids[1]);
    expect([...new Set(ids)]).toEqual(Array(4).fill(expect.stringMatching(/^otlp_http\/x\.test:443-[\da-f]{8}$/)));
  });

  test("two --export URLs that differ only in their password are refused, and a repeated one is not", async () => {
    await expect(load("", ["https://api:one@x.test", "https://api:two@x.test"])).rejects.toThrow("share the queue");
    expect((await load("", ["https://x.test", "https://x.test/v1/traces"])).exportIds).toHaveLength(1);
  });

  test("--export to our own receiver is refused", async () => {
    await expect(load("", ["http://localhost:4318"])).rejects.toThrow(/own receiver|receiver otlp/);
  });
});

test("a config, or a file that it includes, is refused in Windows-1252, and read in UTF-8", async () => {
  const load = (content) => loadConfig(tempFile("config.yaml", content), { registry, env: {} });
  const text = "tools: { Zürich: { read_only: true } }";
  const included = tempFile("name", Buffer.from("Zürich", "latin1"));

  await expect(load(Buffer.from(text, "latin1"))).rejects.toThrow("the file is not UTF-8. Save it as UTF-8.");
  await expect(load(`tools: { a: { server: "\${file:${included}}" } }`)).rejects.toThrow("name is not UTF-8");
  expect((await load(text)).tools.entries.has("Zürich")).toBe(true);
});

describe("spanward validate", () => {
  test("prints the pipelines of a valid config", async () => {
    const { code, stdout } = await runCommand(["validate", "--config", configFile(withChain(["redact"]))]);

    expect([code, stdout.split("\n")[1]]).toEqual([0, "  traces: otlp > redact > nop"]);
  });

  test("refuses an empty file", async () => {
    expect(await runCommand(["validate", "--config", configFile("\n")])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("is empty"),
    });
  });

  test("prints problems with no stack trace", async () => {
    const file = configFile("recievers:\n");

    expect(await spanward(["validate", "--config", file])).toEqual({
      code: 1,
      stdout: "",
      stderr: `${file}:1: recievers: unsupported key. Did you mean "receivers"?\n`,
    });
  });
});

describe("a Collector user's habits", () => {
  test("keys that change nothing here load", async () => {
    const config = withChain(["memory_limiter"]);
    config.processors.memory_limiter = { limit_mib: 0, limit_percentage: 80, min_gc_interval_when_soft_limited: "10s" };
    config.exporters.nop = { sending_queue: { wait_for_result: false } };
    config.service.telemetry = { logs: { development: false, disable_caller: true } };

    expect(await problemsOf(config)).toEqual([]);
  });

  test("the retired metrics address is pointed to readers", async () => {
    expect(await problemsOf("service: { telemetry: { metrics: { address: ':8888' } } }")).toEqual([
      expect.stringContaining("Write readers:"),
    ]);
  });

  test("--config takes a file: prefix, and is refused when given twice", async () => {
    const file = configFile(withChain(["redact"]));

    expect((await runCommand(["validate", `--config=file:${file}`])).code).toBe(0);
    expect(await runCommand(["validate", "-c", file, "-c", file])).toMatchObject({
      code: 1,
      stderr: "--config was given twice. Merge the files into one.\n",
    });
  });
});

test.each(["\r\n", "\r"])("a config whose lines end in %j reads the same", async (lineEnd) => {
  expect(await headerOf("abc", {}, lineEnd)).toBe("abc");
});
