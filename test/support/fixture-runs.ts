// Recorded requests through the default pipelines, read back as runs.
import { finishedRuns, isAgentRun } from "../../src/judge/verdicts/finished-run.ts";
import { corpusSources } from "./corpus.ts";
import { runPipeline } from "./pipeline.ts";

export const fixture = (set, name) => corpusSources(set).find((source) => source.name === name);

export const runDefaults = (batches, config = {}) => runPipeline({ config, batches });

export const runsIn = (spans) => finishedRuns(spans).filter(isAgentRun);

/** Each call as its tool and, unless it simply returned, the layer that failed or its state. */
export const callsIn = (run) =>
  run.calls.map(({ tool, verdict }) => {
    const outcome = verdict.get("spanward.call.state");
    if (outcome === "unverified") return tool;
    return `${tool} ${outcome === "failed" ? verdict.get("spanward.layer.failed") : outcome}`;
  });
