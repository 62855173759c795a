// Recall, false alarms and speed of the secret scrubber, beside secretlint on the same input.
import { lintSource } from "@secretlint/core";
import { creator } from "@secretlint/secretlint-rule-preset-recommend";
import { MasterKey } from "../../dist/src/base/keys/key.js";
import { Scrubber } from "../../dist/src/privacy/secrets/scrubber.js";
import { scrubbingStage } from "../../dist/src/privacy/secrets/stage.js";
import { corpusSources } from "../support/corpus.ts";
import { fakeSecrets, HIDING_PLACES, survives } from "../support/fake-secrets.ts";
import { cleanText } from "./secrets/clean-text.ts";
import { HOSTILE_UNITS, repeatTo, RUN_OPENERS } from "./secrets/hostile.ts";

const SEEDS = Array.from({ length: 10 }, (_, index) => 9001 + index);
/** Tests and benchmarks plant passwords of their own, so they are counted apart. */
const PLANTS_SAMPLES = /(?:^|\/)(?:tests?|__tests__|benchmarks?)\/|\.(?:test|spec)\./;

const scrubber = new Scrubber({ hash: new MasterKey("benchmark").hash });
const config = { rules: [{ id: "@secretlint/secretlint-rule-preset-recommend", rule: creator }] };

/** Each gives the text with its findings taken out, and how many there were. */
const TOOLS = {
  spanward(text) {
    let count = 0;
    return { output: scrubber.value(text, undefined, { onScrub: () => count++ }), count };
  },
  async secretlint(content) {
    const source = { content, filePath: "input.txt", ext: ".txt", contentType: "text" };
    const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
    // The peer leaves marks behind at each call, which would slow every later measurement.
    performance.clearMarks();
    performance.clearMeasures();
    const blank = (text, { range: [start, end] }) => text.slice(0, start) + " ".repeat(end - start) + text.slice(end);
    return { output: messages.reduce(blank, content), count: messages.length };
  },
};

async function cpuSeconds(work) {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

async function medianOf(rounds, measure) {
  const results = [];
  for (let round = 0; round < rounds; round++) results.push(await measure());
  return results.sort((a, b) => a - b)[Math.floor(rounds / 2)];
}

const megabytes = (texts) => texts.reduce((total, text) => total + Buffer.byteLength(text), 0) / 1e6;
const percent = (part, whole) => `${((100 * part) / whole).toFixed(2)}%`;

async function printRow(label, measure) {
  const cells = [];
  for (const tool of Object.values(TOOLS)) cells.push(String(await measure(tool)).padStart(14));
  console.log(label.padEnd(58) + cells.join(""));
}

async function recall() {
  const samples = SEEDS.flatMap((seed) => fakeSecrets(seed));
  const places = Object.entries(HIDING_PLACES);
  console.log(
    `\nRecall: ${samples.length / SEEDS.length} kinds x ${places.length} hiding places x ${SEEDS.length} seeds`,
  );
  const totals = new Map();
  for (const [place, hide] of places) {
    await printRow(`  ${place}`, async (tool) => {
      let gone = 0;
      for (const { text, secret } of samples) if (!survives(secret, (await tool(hide(text))).output)) gone++;
      totals.set(tool, (totals.get(tool) ?? 0) + gone);
      return percent(gone, samples.length);
    });
  }
  await printRow("  any finding at all, secret alone", async (tool) => {
    let flagged = 0;
    for (const { text } of samples) if ((await tool(text)).count > 0) flagged++;
    return percent(flagged, samples.length);
  });
  await printRow("  all places", (tool) => percent(totals.get(tool), samples.length * places.length));
}

async function falseAlarms(label, files) {
  const texts = files.map(({ text }) => text);
  await printRow(`  ${label}, ${megabytes(texts).toFixed(1)} MB`, async (tool) => {
    let alarms = 0;
    for (const text of texts) alarms += (await tool(text)).count;
    return `${(alarms / megabytes(texts)).toFixed(2)} (${alarms})`;
  });
}

async function speed(label, texts) {
  await printRow(`  ${label}`, async (tool) => {
    // The peer takes a fixed time for each text, so it gets a sample of a long list.
    const sample = tool === TOOLS.spanward ? texts : texts.slice(0, 2000);
    const all = async () => {
      for (const text of sample)
        if (tool === TOOLS.spanward) tool(text);
        else await tool(text);
    };
    return (megabytes(sample) / (await medianOf(5, () => cpuSeconds(all)))).toFixed(2);
  });
}

function messagesFrom(files) {
  const parts = files.flatMap(({ text }) => text.match(/[^]{900}/g) ?? []);
  const message = (content, index) => ({ role: index % 2 ? "assistant" : "user", parts: [{ type: "text", content }] });
  return Array.from({ length: 3000 }, (_, index) => JSON.stringify(parts.slice(index * 4, index * 4 + 4).map(message)));
}

const corpusSpans = () =>
  corpusSources().flatMap((source) =>
    source.batches().flatMap(({ signal, items }) => (signal === "traces" ? items : [])),
  );

async function speeds(files) {
  console.log("\nMB per CPU-second");
  const values = corpusSpans().flatMap((span) =>
    [...span.attributes.values()].filter((value) => typeof value === "string"),
  );
  const short = values.filter((value) => value.length < 100);
  await speed(
    "READMEs and source",
    files.map(({ text }) => text),
  );
  await speed("4 KB message JSON", messagesFrom(files));
  await speed("captured attribute values, under 100 characters", Array.from({ length: 10 }, () => short).flat());
  await speed(
    "captured attribute values, longer (rich in secrets)",
    values.filter((value) => value.length >= 100),
  );
  const stage = scrubbingStage(scrubber);
  const perSpan = await medianOf(5, async () => {
    const spans = corpusSpans();
    return (await cpuSeconds(() => spans.forEach(stage.span))) / spans.length;
  });
  console.log(`  the whole stage on captured spans: ${(perSpan * 1e6).toFixed(1)} CPU-µs a span`);
}

async function growth() {
  console.log(`\nHostile text: ${HOSTILE_UNITS.length} repeated units with a key at the end. The slowest, in CPU-ms:`);
  const [{ secret }] = fakeSecrets(1);
  const rows = [];
  for (const unit of HOSTILE_UNITS) {
    const row = { unit: JSON.stringify(unit.slice(0, 24)) };
    for (const size of [1, 4]) {
      const text = repeatTo(unit, size * 1e6) + secret;
      let output;
      row[`${size} MB`] = Math.round(1000 * (await cpuSeconds(() => (output = scrubber.text(text)))));
      if (output.includes(secret.slice(-20))) throw new Error(`The key survived after ${row.unit}`);
    }
    rows.push(row);
  }
  console.table(rows.sort((a, b) => b["4 MB"] - a["4 MB"]).slice(0, 8));
  console.log(`  Median for 1 MB: ${rows.map((row) => row["1 MB"]).sort((a, b) => a - b)[rows.length >> 1]} CPU-ms`);
}

async function longRuns() {
  const run = repeatTo("a1B2", 20e6);
  const seconds = [];
  for (const opener of RUN_OPENERS) seconds.push(await cpuSeconds(() => scrubber.text(opener + run)));
  console.log(
    `  One run of 20 MB after each of ${seconds.length} openers: at most ${Math.max(...seconds).toFixed(2)} CPU-s`,
  );
}

const files = cleanText(30);
const clean = files.filter(({ path }) => !PLANTS_SAMPLES.test(path));
console.log(
  "".padEnd(58) +
    Object.keys(TOOLS)
      .map((name) => name.padStart(14))
      .join(""),
);
await speeds(clean);
console.log("\nFalse alarms per MB (count). Sample credentials in the text count as false alarms.");
await falseAlarms("READMEs and source", clean);
await falseAlarms("the same with the packages' tests", files);
await recall();
await growth();
await longRuns();
// The peer's profiler would now match all its marks with each other, which takes many minutes.
process.exit();
