// What has been learned of each tool, as the API gives it.
import { differsOrdinarily, isSameFact } from "../../calls/profile/agreements.ts";
import { movingFields, SURE_RUNS, type LearnedTool } from "../../calls/profile/learned-tool.ts";
import { guessedWrites, parseToolKey } from "../../calls/profile/profile.ts";
import { isAlwaysGiven } from "../../calls/profile/shape.ts";
import { suggestionsFor } from "../../calls/profile/suggestion.ts";
import { NO_SERVER, type ToolSummary, type ToolView } from "./types.ts";

/** A key that came in fewer runs may be somebody's data. */
const MIN_RUNS_SHOWN = 3;

/** The tool, its health and its suggested contract. */
export function summaryOf(tool: LearnedTool): ToolSummary {
  const { server, name, shape, failures, durationsMs } = tool;
  const calls = failures.yes + failures.no;
  const sorted = durationsMs.toSorted((a, b) => a - b);
  const [medianMs, p95Ms] = [0.5, 0.95].map((share) => sorted[Math.floor(sorted.length * share)]);
  return {
    server: server || NO_SERVER,
    name,
    runs: shape.runs,
    learned: shape.runs >= SURE_RUNS,
    writes: guessedWrites(name, tool),
    health: { calls, errorRate: calls > 0 ? failures.yes / calls : undefined, medianMs, p95Ms },
    contract: Object.fromEntries(suggestionsFor(tool).map(({ key, value }) => [key, value])),
  };
}

/** The summary, and the evidence behind it. */
export function detailsOf(tool: LearnedTool): Omit<ToolView, "failures" | "changes"> {
  const fields = tool.shape.fields.filter(({ runs }) => runs >= MIN_RUNS_SHOWN);
  const agreements = tool.agreements.filter((one) => isSameFact(one) || differsOrdinarily(one));
  return {
    ...summaryOf(tool),
    evidence: Object.fromEntries(suggestionsFor(tool).map(({ key, evidence }) => [key, evidence])),
    fields: fields.map((one) => ({ path: one.path, types: one.types, runs: one.runs, always: isAlwaysGiven(one) })),
    movingFields: movingFields(tool),
    agreements: agreements.map((agreement) => {
      const { own, other, yes: agreed, no: differed } = agreement;
      const [server, name] = parseToolKey(other.tool);
      const otherField = { server: server || NO_SERVER, name, record: other.record, field: other.field };
      const sameFact = isSameFact(agreement);
      return { record: own.record, field: own.field, other: otherField, agreed, differed, sameFact };
    }),
    definitions: tool.definitions.map(({ part, hash }) => ({ part, hash })),
  };
}
