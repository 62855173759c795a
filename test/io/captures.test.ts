import { gzipSync } from "node:zlib";
import { describe, expect, test } from "@jest/globals";
import { decodeRequest, encodeJson, encodeProto } from "../../src/base/otlp/codec.ts";
import { readCaptures } from "../../src/io/captures/captures.ts";
import { logRecord, logs, metric, metrics, nanos, span, toolSpan, traces } from "../support/builders.ts";
import { runCommand } from "../support/command.ts";
import { corpusSources } from "../support/corpus.ts";
import { tempFile } from "../support/files.ts";

const BATCHES = [
  traces(span({ name: 'a "quoted" } brace \\' })),
  logs(logRecord({ body: "text" })),
  metrics(metric({ points: [{ value: 1n, timeUnixNano: nanos(1) }] })),
];
const LINES = BATCHES.map(encodeJson);
const pretty = (line) => JSON.stringify(JSON.parse(line), null, 2);

function framed(batch) {
  const body = encodeProto(batch);
  const length = Buffer.alloc(4);
  length.writeUInt32BE(body.length);
  return Buffer.concat([length, body]);
}

async function read(...files) {
  const [lines, warnings] = [[], []];
  for await (const batch of readCaptures(files, { warn: (text) => warnings.push(text) })) lines.push(encodeJson(batch));
  return { lines, warnings };
}

describe("a capture", () => {
  test.each([
    ["JSON lines", LINES.join("\n")],
    ["JSON lines with a byte order mark, CRLF and blank lines", `\ufeff\r\n${LINES.join("\r\n\r\n")}\r\n`],
    ["pretty-printed JSON", `\n${LINES.map(pretty).join("\n")}`],
    ["a JSON array", `[${LINES.join(",")}]`],
    ["gzipped JSON lines", gzipSync(LINES.join("\n"))],
    ["length-prefixed protobuf", Buffer.concat(BATCHES.map(framed))],
  ])("is read from %s", async (_, content) => {
    expect(await read(tempFile("capture", content))).toEqual({ lines: LINES, warnings: [] });
  });

  test("in protobuf has its signal told from its content, gzipped or not", async () => {
    const files = BATCHES.map(encodeProto).flatMap((body) => [
      tempFile("capture", body),
      tempFile("capture", gzipSync(body)),
    ]);

    expect((await read(...files)).lines).toEqual(LINES.flatMap((line) => [line, line]));
  });

  test("from every real source is read as the signal that it was sent as", async () => {
    for (const { path, signal, body, encoding } of corpusSources().flatMap(({ requests }) => requests)) {
      expect((await read(path)).lines).toEqual([encodeJson(decodeRequest(signal, body, encoding).batch)]);
    }
  });

  test.each([
    [`${LINES[0]}\n\n{"private"}`, /capture:3: .*not valid JSON/],
    ['{"private', /capture:1: .*cut off/],
    ["private,words\n1,2\n", /capture:1: .*not valid JSON/],
    ['{"private":[]}', /capture:1: this JSON is not OTLP/],
    [Buffer.from(`\ufeff${LINES[0]}`, "utf16le"), /UTF-16/],
    [encodeProto(BATCHES[0]).subarray(0, 40), /cut off/],
    [framed(BATCHES[0]).subarray(0, 40), /cut off/],
    [gzipSync(LINES[0]).subarray(0, 40), /gzip is damaged or cut off/],
  ])("that is broken names the cause (%#)", async (content, cause) => {
    const error = await read(tempFile("capture", content)).catch((thrown) => thrown);

    expect([error.name, error.message]).toEqual(["UserError", expect.stringMatching(cause)]);
    expect(error.message).not.toContain("private");
  });

  test("loses only the line that a crash cut, wherever it was cut", async () => {
    const line = encodeJson(traces(span({ name: 'a "}{" \\ name' })));
    const cuts = Array.from({ length: line.length - 1 }, (_, index) => line.slice(0, index + 1));
    // Enough of it that the reader's chunks end at many places too.
    const text = cuts
      .map((cut) => `${cut}\n${line}\n`)
      .join("")
      .repeat(4);
    const { lines, warnings } = await read(tempFile("capture", text + cuts[20]));

    expect(lines).toEqual(Array(4 * cuts.length).fill(line));
    expect(warnings.map((warning) => /:(\d+): skipping/.exec(warning)[1])).toEqual(
      Array.from({ length: 4 * cuts.length + 1 }, (_, index) => `${2 * index + 1}`),
    );
  });

  test("loses only the line that a power cut left as zeros", async () => {
    const text = `${LINES[0]}\n`.repeat(50);
    const { lines, warnings } = await read(tempFile("capture", `${text}${"\0".repeat(300)}\n${text}`));

    expect([lines.length, warnings]).toEqual([100, [expect.stringContaining(":51: skipping")]]);
  });

  test("whose lines are broken inside a request is not taken for cut", async () => {
    const wrapped = LINES[0].replace('{"resource":', '\n{"resource":');

    expect([wrapped.includes("\n"), await read(tempFile("capture", wrapped))]).toEqual([
      true,
      { lines: [LINES[0]], warnings: [] },
    ]);
  });

  test("in protobuf loses only a last request that is cut", async () => {
    const content = Buffer.concat([framed(BATCHES[0]), framed(BATCHES[0]).subarray(0, 40)]);

    expect(await read(tempFile("capture", content))).toEqual({
      lines: [LINES[0]],
      warnings: [expect.stringContaining("cut off")],
    });
  });

  test("with a cut line is explained, and fails a check", async () => {
    const line = encodeJson(traces(toolSpan("lookup")));
    const file = tempFile("capture", `${line.slice(0, 50)}\n${line}\n`);
    const explained = await runCommand(["explain", file]);
    const checked = await runCommand(["check", file, "--rules", tempFile("rules.cel", "true")]);

    expect(explained).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("lookup"),
      stderr: expect.stringContaining(":1: skipping"),
    });
    expect(checked).toMatchObject({ code: 1, stderr: expect.stringContaining("evidence may be missing") });
  });

  test("that is empty draws a warning", async () => {
    expect((await read(tempFile("capture", "\n"))).warnings).toEqual([expect.stringContaining("holds no request")]);
  });
});
