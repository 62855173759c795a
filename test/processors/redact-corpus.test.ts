import { beforeAll, describe, expect, test } from "@jest/globals";
import { corpusSources } from "../support/corpus.ts";
import { exported, redactedBatches } from "../support/redaction.ts";

/** What a person looks for in a trace viewer. */
const LANDMARKS = [
  "gen_ai.operation.name",
  "gen_ai.agent.name",
  "gen_ai.request.model",
  "gen_ai.tool.name",
  "gen_ai.usage.input_tokens",
  "mcp.method.name",
  "server.address",
  "http.request.method",
  "http.response.status_code",
  "error.type",
  "tool.name",
  "llm.model_name",
  "ai.toolCall.name",
  "traceloop.entity.name",
];

const spansOf = (batches) => batches.filter(({ signal }) => signal === "traces").flatMap(({ items }) => items);
/** Names of secret rules do not count: intake removes them from a file. */
const linesOf = (batches) =>
  batches.flatMap(({ items }) =>
    items.map((item) => exported(item).replace(/,\["spanward.secrets.rules",.*?\]\]/, "")),
  );
/** The first line that differs, if one does. */
function difference(before, after) {
  const index = before.findIndex((line, position) => line !== after[position]);
  return index === -1 ? [] : [before[index], after[index]];
}
const landmarksOf = (span) => [
  span.resource.attributes.get("service.name"),
  ...LANDMARKS.map((key) => span.attributes.get(key)),
];

async function redacted(batches, tier) {
  const out = await redactedBatches(batches, [{ tier }]);
  return { batches: out, lines: linesOf(out) };
}

const foundIn = (lines, canaries) => canaries.filter((canary) => lines.some((line) => line.includes(canary)));

describe.each(corpusSources())("$name", ({ manifest, batches }) => {
  const { content, secrets } = manifest.canaries;
  let sent, structured;
  beforeAll(async () => {
    sent = batches();
    structured = await redacted(sent, "structured");
  });

  test("tier metadata lets no canary out, stays readable, and is the same after any earlier tier", async () => {
    const out = await redacted(sent, "metadata");

    expect(foundIn(out.lines, [...content, ...secrets])).toEqual([]);
    const [before, after] = [spansOf(sent), spansOf(out.batches)];
    expect(after.map(landmarksOf)).toEqual(before.map(landmarksOf));
    const names = after.map(({ name }) => name);
    expect(names.filter((name) => name.startsWith("h_"))).toEqual([]);
    expect(names.filter((name, index) => name === before[index].name).length).toBeGreaterThan(0.7 * before.length);
    for (const earlier of [structured, out]) {
      expect(difference(out.lines, (await redacted(earlier.batches, "metadata")).lines)).toEqual([]);
    }
  });

  test("tier structured lets no canary out, and a second pass changes nothing", async () => {
    expect(foundIn(structured.lines, [...content, ...secrets])).toEqual([]);
    expect(difference(structured.lines, (await redacted(structured.batches, "structured")).lines)).toEqual([]);
  });

  test("tier full keeps the content and no secret", async () => {
    const { lines } = await redacted(sent, "full");

    expect(foundIn(lines, secrets)).toEqual([]);
    expect(foundIn(lines, content)).toEqual(foundIn(linesOf(sent), content));
  });
});
