// The real programs' requests, through the default pipelines.
import { beforeAll, describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { encodeJson } from "../../../src/base/otlp/codec.ts";
import { recordsOf } from "../../../src/io/kafka/records.ts";
import { logs, traces } from "../../support/builders.ts";
import { startCollector } from "../../support/collector.ts";
import { runCommand } from "../../support/command.ts";
import { ANY_PORTS, defaultConfig } from "../../support/configs.ts";
import { corpusSource } from "../../support/corpus.ts";
import { eventually } from "../../support/eventually.ts";
import { openPipeline, runDefaults, runPipeline } from "../../support/pipeline.ts";
import { callsIn, runsIn } from "../../support/runs.ts";

const claude = (ticket) => [
  ["Bash execution", "Bash", "Bash"],
  [`${ticket} execution`, ticket, "Bash cancelled", "Agent", "Bash"],
];
const GEMINI = [
  ["run_shell_command execution", "run_shell_command", "drop_everything protocol", "run_shell_command"],
  [
    "mcp_tracker_get_ticket execution",
    "mcp_tracker_get_ticket",
    "run_shell_command cancelled",
    "invoke_agent",
    "run_shell_command",
    "complete_task",
  ],
];
/** Each prompt's calls. Claude Code records nothing of an invented tool, and a sub-agent of Codex is a session of its own. */
const RUNS = {
  "claude-code": claude("mcp_tool"),
  "claude-code-traces": claude("get_ticket"),
  codex: [
    ["exec_command execution", "exec_command", "drop_everything protocol", "exec_command"],
    ["get_ticket execution", "get_ticket", "exec_command cancelled", "spawn_agent", "exec_command"],
    ["exec_command"],
  ],
  "gemini-cli": GEMINI,
  "gemini-cli-traces": GEMINI,
};
const SOURCES = Object.keys(RUNS);

const batchesOf = (source, signal = undefined) =>
  corpusSource("coding-agents", source)
    .batches()
    .filter((batch) => !signal || batch.signal === signal);
const callsByRun = (spans) => runsIn(spans).map(callsIn);
const inputTokens = (spans) => spans.filter(({ attributes }) => attributes.has("gen_ai.usage.input_tokens")).length;
const tokensByRun = (spans) => runsIn(spans).map(({ summary }) => Number(summary.get("input_tokens")));
const countsByRun = (spans) =>
  runsIn(spans).map(({ summary }) => ["calls", "input_tokens"].map((key) => Number(summary.get(key))));

/** All that must not depend on how the requests came. */
const resultOf = (spans) =>
  runsIn(spans).map((run) => ({
    id: run.traceId,
    verdict: run.summary.get("verdict"),
    calls: callsIn(run),
    spanIds: run.spans.map(({ spanId }) => spanId).sort(),
  }));

describe.each(SOURCES)("%s", (source) => {
  let out;
  beforeAll(async () => void (out = await runDefaults(batchesOf(source))));

  test("gives a run for each prompt, with each call once and a summary on its root", async () => {
    expect(callsByRun(out.spans)).toEqual(RUNS[source]);
    for (const run of runsIn(out.spans)) {
      expect(Number(run.root.attributes.get("spanward.run.calls"))).toBe(run.calls.length);
      expect(new Set(run.spans.map(({ attributes }) => attributes.get("spanward.run.id")))).toEqual(
        new Set([run.traceId]),
      );
    }
  });

  test("keeps the sender's ids and logs, counts each model call once, and lets no canary leave", async () => {
    const sent = (signal) => batchesOf(source, signal).flatMap(({ items }) => items);
    const idsOf = (spans) => spans.map(({ traceId, spanId, parentSpanId }) => `${traceId} ${spanId} ${parentSpanId}`);
    expect(idsOf(out.spans)).toEqual(expect.arrayContaining(idsOf(sent("traces"))));
    expect(out.logs).toHaveLength(sent("logs").length);
    const logged = sent("logs").filter(
      ({ attributes }) => attributes.has("input_tokens") || attributes.has("input_token_count"),
    );
    expect(inputTokens(out.spans)).toBe(logged.length);
    expect(tokensByRun(out.spans).reduce((sum, count) => sum + count)).toBe(logged.length * 100);

    const output = encodeJson({ signal: "traces", items: out.spans }) + encodeJson({ signal: "logs", items: out.logs });
    const { content, secrets } = corpusSource("coding-agents", source).manifest.canaries;
    expect([...content, ...secrets].filter((canary) => output.includes(canary))).toEqual([]);
  });

  test("gives the same runs however its requests are split, shuffled and repeated", async () => {
    const expected = resultOf(out.spans);
    const items = batchesOf(source).flatMap(({ signal, items }) => items.map((item) => ({ signal, item })));
    const order = fc.shuffledSubarray(items, { minLength: items.length });
    const repeats = fc.shuffledSubarray(items, { maxLength: 20 });
    const property = fc.asyncProperty(order, repeats, fc.integer({ min: 1, max: 30 }), async (all, again, size) => {
      const pipeline = await openPipeline({ config: {} });
      const queue = [...again.slice(0, 10), ...all, ...again.slice(10)];
      while (queue.length > 0) {
        const request = queue.splice(0, size);
        for (const signal of ["logs", "traces"]) {
          await pipeline.send({
            signal,
            items: request.filter((each) => each.signal === signal).map(({ item }) => item),
          });
        }
        await pipeline.advance(20);
      }
      await pipeline.advance(6000);
      expect(resultOf(pipeline.spans)).toEqual(expected);
    });
    await fc.assert(property, { numRuns: 4, seed: 17, endOnFailure: true });
  });

  test("gives the same calls when its prompts take many minutes, and leave in parts", async () => {
    const pipeline = await openPipeline({ config: {} });
    const endOf = (item) => item.endTimeUnixNano ?? (item.timeUnixNano || item.observedTimeUnixNano);
    const items = batchesOf(source).flatMap(({ signal, items }) => items.map((item) => ({ signal, item })));
    for (const { signal, item } of items.sort((a, b) => Number(endOf(a.item) - endOf(b.item)))) {
      await pipeline.send({ signal, items: [item] });
      await pipeline.advance(5500);
    }
    await pipeline.advance(120_000);
    expect(callsByRun(pipeline.spans)).toEqual(RUNS[source]);
    expect(runsIn(pipeline.spans).map(({ summary }) => Number(summary.get("calls")))).toEqual(
      RUNS[source].map(({ length }) => length),
    );
    expect(tokensByRun(pipeline.spans)).toEqual(tokensByRun(out.spans));
  });

  test.each(["metadata", "full"])(
    "has the same runs and spans after a second collector, behind tier %s",
    async (tier) => {
      const first = tier === "full" ? await runDefaults(batchesOf(source), { processors: { redact: { tier } } }) : out;
      const again = await runDefaults([traces(first.spans), logs(first.logs)]);
      const idsOf = (spans) => resultOf(spans).map(({ id, spanIds, calls }) => [id, spanIds, calls.length]);
      expect(idsOf(again.spans)).toEqual(idsOf(out.spans));
    },
  );

  test("counts no call twice when all of it is sent again after it has left", async () => {
    const pipeline = await openPipeline({ config: {} });
    for (let round = 0; round < 2; round++) {
      await pipeline.send(batchesOf(source));
      await pipeline.advance(6000);
    }
    await pipeline.finish();
    expect(callsByRun(pipeline.spans)).toEqual(RUNS[source]);
  });
});

describe.each(["claude-code-traces", "gemini-cli", "gemini-cli-traces"])("%s", (source) => {
  test("gives the same calls from its logs alone", async () => {
    expect(callsByRun((await runDefaults(batchesOf(source, "logs"))).spans)).toEqual(RUNS[source]);
  });

  test("counts each call once when its spans come after its logs have left", async () => {
    const pipeline = await openPipeline({ config: {} });
    await pipeline.send(batchesOf(source, "logs"));
    await pipeline.advance(6000);
    await pipeline.send(batchesOf(source, "traces"));
    await pipeline.finish();
    expect(callsByRun(pipeline.spans)).toEqual(RUNS[source]);
  });

  test("counts each call and its tokens once when its logs come after its spans have left, and both come again", async () => {
    const pipeline = await openPipeline({ config: {} });
    for (const signal of ["traces", "logs", "traces", "logs"]) {
      await pipeline.send(batchesOf(source, signal));
      await pipeline.advance(120_000);
    }
    const atOnce = await runDefaults(batchesOf(source));
    expect(callsByRun(pipeline.spans)).toEqual(RUNS[source]);
    expect(countsByRun(pipeline.spans)).toEqual(countsByRun(atOnce.spans));
    expect(inputTokens(pipeline.spans)).toBe(inputTokens(atOnce.spans));
  });

  test("has all of a run's spans under one Kafka key, and gives the same runs beyond it", async () => {
    const config = {
      receivers: { otlp: ANY_PORTS },
      connectors: { log_calls: {} },
      exporters: { nop: {} },
      service: {
        pipelines: {
          traces: { receivers: ["otlp", "log_calls"], exporters: ["nop"] },
          logs: { receivers: ["otlp"], exporters: ["log_calls"] },
        },
      },
    };
    const edge = await runPipeline({ config, batches: batchesOf(source) });
    const records = recordsOf({ signal: "traces", items: edge.spans }, true, "otlp_proto", 2 ** 20);
    const runs = [];
    for (const { batch } of records) runs.push(...runsIn((await runDefaults([batch])).spans));
    runs.sort((a, b) => Number(a.root.startTimeUnixNano - b.root.startTimeUnixNano));
    expect(runs.map(callsIn)).toEqual(RUNS[source]);
  });
});

test("Gemini CLI's spans alone give a run for each prompt, soon after its answer", async () => {
  const pipeline = await openPipeline({ config: {} });
  await pipeline.send(batchesOf("gemini-cli-traces", "traces"));
  await pipeline.advance(6000);
  expect(callsByRun(pipeline.spans)).toEqual(GEMINI);
});

test("Gemini CLI's calls keep their verdicts where it cuts a long attribute short", async () => {
  const batches = batchesOf("gemini-cli-traces");
  for (const { attributes } of batches.flatMap(({ signal, items }) => (signal === "traces" ? items : []))) {
    for (const key of ["gen_ai.input.messages", "gen_ai.output.messages"]) {
      if (attributes.has(key)) attributes.set(key, attributes.get(key).slice(0, 400));
    }
  }
  expect(callsByRun((await runDefaults(batches)).spans)).toEqual(GEMINI);
});

test("an MCP call has its server, and a command its exit code", async () => {
  for (const source of ["claude-code-traces", "codex", "gemini-cli"]) {
    const [first, second] = runsIn((await runDefaults(batchesOf(source))).spans);
    expect(second.calls[0].verdict.get("spanward.call.server")).toBe("tracker");
    expect(first.calls[0].verdict.get("spanward.error.reason")).toBe("command_failed");
    // Claude Code records none.
    if (source !== "claude-code-traces") expect(Number(first.calls[0].verdict.get("spanward.call.exit_code"))).toBe(1);
  }
});

test("a joined run stays whole for a stage after redact", async () => {
  const config = {
    receivers: { otlp: ANY_PORTS },
    processors: { group_by_trace: {}, classify_layers: {}, redact: {}, sample: { sampling_percentage: 100 } },
    connectors: { log_calls: {}, forward: {} },
    exporters: { nop: {} },
    service: {
      pipelines: {
        logs: { receivers: ["otlp"], exporters: ["log_calls"] },
        traces: {
          receivers: ["otlp", "log_calls"],
          processors: ["group_by_trace", "classify_layers", "redact"],
          exporters: ["forward"],
        },
        "traces/sampled": { receivers: ["forward"], processors: ["sample"], exporters: ["nop"] },
      },
    },
  };
  expect(callsByRun((await runPipeline({ config, batches: batchesOf("gemini-cli-traces") })).spans)).toEqual(GEMINI);
});

test("a running collector and explain find the same runs", async () => {
  const { requests } = corpusSource("coding-agents", "codex");
  const collector = await startCollector(defaultConfig("300ms"));
  const items = batchesOf("codex").flatMap((batch) => batch.items);
  expect((await collector.post({ signal: "logs", items })).status).toBe(200);
  const idsIn = (text) => [...new Set(text.match(/\b[0-9a-f]{32}\b/g))].sort();
  await eventually(() => idsIn(collector.printed()).length >= 3);
  const explained = await runCommand(["explain", "--brief", ...requests.map(({ path }) => path)]);
  expect(idsIn(collector.printed())).toEqual(idsIn(explained.stdout));
  expect(collector.printed()).toContain("4 calls");
  await collector.stop();
});
