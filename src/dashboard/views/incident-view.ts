import type { Incident } from "../incidents/incident.ts";
import { CHANGE, describeRun, FINDING, RUN, WAITING } from "../incidents/rules.ts";
import type { IncidentView } from "./types.ts";
import {
  ADVICE,
  CHANGES,
  failureWords,
  FINDING_WORDS,
  NO_ADVICE,
  WAIT_ADVICE,
  wordIn,
} from "../../judge/verdicts/wording.ts";

const QUIET_AFTER_MS = 3_600_000;
const RECENT_CALLS = 3;
const MAX_TOOLS_NAMED = 3;

/** An incident whose only call was corrected has no tools left. */
function subjectOf({ tools, evidence }: Incident): string {
  const named = tools.slice(0, MAX_TOOLS_NAMED).map(({ name }) => name);
  if (tools.length > named.length) named.push(`${tools.length - named.length} more`);
  return named.join(", ") || evidence.tool;
}

export function wordsOf(incident: Incident): Pick<IncidentView, "title" | "advice"> {
  const { layer, code, reason, evidence } = incident;
  const subject = subjectOf(incident);
  const finding = layer === FINDING && wordIn(FINDING_WORDS, code);
  if (finding) {
    const source = evidence.sourceTool ? `, after ${evidence.sourceTool}` : "";
    return { title: `${finding.title} at ${subject}${source}`, advice: finding.advice };
  }
  if (layer === CHANGE) {
    const fields = evidence.fields?.length ? ` (${evidence.fields.join(", ")})` : "";
    return {
      title: `${subject} ${wordIn(CHANGES, code) ?? "has changed"}${fields}`,
      advice: "Check that the agent still gets what it needs.",
    };
  }
  if (layer === RUN) return { title: `A run ${describeRun(incident)}`, advice: evidence.explanation ?? "" };
  if (layer === WAITING) return { title: `${subject} has waited too long`, advice: WAIT_ADVICE };
  const scope = evidence.requiredScope ? ` The scope is ${evidence.requiredScope}.` : "";
  return {
    title: `${subject} failed: ${failureWords(layer, reason)}${code ? ` (${code})` : ""}`,
    advice: (wordIn(ADVICE, evidence.nextAction) ?? NO_ADVICE) + scope,
  };
}

function isQuiet({ status, layer, evidence, openedMs }: Incident, nowMs: number): boolean {
  // Silence says nothing about a wait, a finding or a change.
  const canGoQuiet = status === "open" && ![WAITING, FINDING, CHANGE].includes(layer);
  return canGoQuiet && nowMs - Math.max(evidence.atMs, openedMs) > QUIET_AFTER_MS;
}

export const incidentView = (incident: Incident, nowMs: number): IncidentView => ({
  ...incident,
  ...wordsOf(incident),
  isQuiet: isQuiet(incident, nowMs),
  recent: incident.recent.slice(-RECENT_CALLS),
});

/** An attack or a leak, then data that may be wrong, then an agent that is stopped, and then the rest. */
function harmOf({ layer, code, mayHaveWritten }: Incident): number {
  if (layer === FINDING && code !== "loop") return code === "secret_exposed" ? 3 : 4;
  if (mayHaveWritten > 0 || layer === "outcome" || (layer === RUN && code === "blocked")) return 2;
  return Number(
    layer === RUN ? code === "failed" : ["transport", "protocol", "authorization", WAITING].includes(layer),
  );
}

type Order = (a: Incident, b: Incident) => number;

/** For open incidents. Those that have gone quiet come last in any order. */
export const INCIDENT_ORDERS = {
  harm: (a, b) => harmOf(b) - harmOf(a) || b.runs - a.runs,
  newest: (a, b) => b.evidence.atMs - a.evidence.atMs,
  oldest: (a, b) => a.firstSeenMs - b.firstSeenMs,
  calls: (a, b) => b.calls - a.calls,
} satisfies Record<string, Order>;

/** The open ones in the given order, and then the closed ones as they came. */
export function sortIncidents(incidents: readonly Incident[], order: Order, nowMs: number): Incident[] {
  const open = incidents.filter(({ status }) => status === "open");
  open.sort((a, b) => Number(isQuiet(a, nowMs)) - Number(isQuiet(b, nowMs)) || order(a, b));
  return [...open, ...incidents.filter(({ status }) => status !== "open")];
}
