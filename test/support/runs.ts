// Reading what `summarize_run` wrote.
import { valueToJson } from "../../src/base/json/json.ts";
import { registry } from "../../src/cli/registry/registry.ts";
import { finishedRuns, isAgentRun } from "../../src/judge/verdicts/finished-run.ts";
import { latestSummary } from "../../src/sdk/attributes/run.ts";

/** The attributes under a prefix as plain JSON, without the prefix. */
export const under = (prefix, attributes = new Map()) =>
  Object.fromEntries(
    [...attributes]
      .filter(([key]) => key.startsWith(prefix))
      .map(([key, value]) => [key.slice(prefix.length), valueToJson(value)]),
  );

export const summaryOf = (spans) => under("spanward.run.", latestSummary(spans));

/** The default chain without the stages that scrub and redact, which take most of a pipeline's time to start. */
export const JUDGING_CHAIN = registry.defaultChain.filter(({ type }) => !["scrub_secrets", "redact"].includes(type));

export const runsIn = (spans) => finishedRuns(spans).filter(isAgentRun);

/** Each call as its tool and, unless it simply returned, the layer that failed or its state. */
export const callsIn = (run) =>
  run.calls.map(({ tool, verdict }) => {
    const outcome = verdict.get("spanward.call.state");
    if (outcome === "unverified") return tool;
    return `${tool} ${outcome === "failed" ? verdict.get("spanward.layer.failed") : outcome}`;
  });
