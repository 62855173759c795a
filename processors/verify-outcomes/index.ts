import { existsSync } from "node:fs";
import { sep } from "node:path";
import { z } from "zod";
import type { Attributes } from "../../src/base/model/common.ts";
import { newEvent } from "../../src/base/model/span.ts";
import { callsOf } from "../../src/calls/model/calls-of.ts";
import { CALL_EVENT } from "../../src/sdk/attributes/judged-calls.ts";
import { recordVerdict, writeVerdict, type CallVerdict } from "../../src/sdk/attributes/call-verdict.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";
import { OUTCOME_REASON } from "../../src/sdk/attributes/outcome.ts";
import type { ConfigView, Problem } from "../../src/sdk/components/definition.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { duration } from "../../src/sdk/settings/values.ts";
import { destinationsOf } from "./destinations.ts";
import { withVerification } from "./verdict.ts";
import type { Verification } from "./verification.ts";
import { OUTCOME_MEMORY, verifyCalls } from "./verify.ts";

const wait = duration.refine((ms) => ms >= 1 && ms <= 60_000, "expected a duration from 1ms to 1m");

function missingRoots(view: ConfigView): Problem[] {
  return [...view.tools.entries]
    .filter(([, { verify }]) => verify?.file && !existsSync(view.resolvePath(verify.file.root) + sep))
    .map(([tool]) => ({
      path: [],
      problem: `tools.${tool}.verify.file.root is not a folder`,
      fix: "Create it, or correct the path, which is relative to the config file.",
    }));
}

const afterVerifying = (layer: LayerVerdict, found: Verification | "no_value"): CallVerdict =>
  found === "no_value"
    ? { outcomeReason: found }
    : { layer: withVerification(layer, found), outcomeReason: found.reason };

export const verifyOutcomes = defineProcessor({
  type: "verify_outcomes",
  description:
    "Checks at the destination that a call did what its result says, as declared under `tools.<name>.verify`.",
  signals: ["traces"],
  config: z.strictObject({
    timeout: wait.prefault("2s").describe("How long one file or HTTP lookup may take."),
    max_wait: wait.prefault("5s").describe("How long a trace waits for all of its lookups, queueing included."),
    concurrency: z.int().min(1).max(256).default(8).describe("Lookups at once for each origin. Files take at most 2."),
  }),
  needs: {
    group_by_trace: "a read-back needs the calls of a trace together",
    classify_layers: "the outcome is the last layer, and counts only where the others did not fail",
  },
  before: {
    calibrate: "a call whose outcome failed must not be scored",
    summarize_run: "a failed outcome fails the run",
    redact: "verifiers need the call's arguments and result",
  },
  onError: "mark",
  writes: [OUTCOME_REASON],
  check: (_config, view) => missingRoots(view),
  create({ timeout, max_wait, concurrency }, context) {
    const { tools, clock, key } = context;
    if (![...tools.entries.values()].some(({ verify }) => verify)) return {};
    const destinations = destinationsOf(context, timeout, concurrency);
    const options = { tools, clock, hash: key.hash, destinations, maxWaitMs: max_wait };
    const count = context.counter("spanward_outcome_checks", "Outcome checks, by what the verifier found.", ["reason"]);
    return {
      start: () => destinations.open(),
      shutdown: () => destinations.close(),
      async trace(trace) {
        const calls = callsOf(trace, tools).flatMap((call) => {
          const verdict = call.verdict.layer;
          return verdict ? [{ call, verdict }] : [];
        });
        if (calls.length === 0) return;
        const memory = trace.memory.open(OUTCOME_MEMORY);
        const { verifications, corrections } = await verifyCalls(calls, memory, options);
        for (const [{ call, verdict }, found] of verifications) {
          recordVerdict(call, afterVerifying(verdict, found));
          count({ reason: found === "no_value" ? found : found.reason });
        }
        for (const { write, verification, reader } of corrections) {
          const attributes: Attributes = new Map([["gen_ai.tool.name", write.tool]]);
          const corrected = afterVerifying(write.verdict, verification);
          writeVerdict(attributes, { identity: { server: write.server, supersedes: write.spanId }, ...corrected });
          const correction = { spanId: write.spanId, tool: write.tool, verdict: corrected };
          recordVerdict(reader, { corrects: [...(reader.verdict.corrects ?? []), correction] });
          count({ reason: verification.reason });
          reader.span.events.push(newEvent(CALL_EVENT, reader.span.endTimeUnixNano, attributes));
        }
      },
    };
  },
});
