import type { Incident } from "../incidents/incident.ts";
import type { IncidentsView, Status } from "../views/views.ts";
import { api } from "./api.ts";
import { announce, button, h, refresh, type Child } from "./dom.ts";
import { capital, count, plural, words } from "./format.ts";
import { badge, card, heading, note, runLink, sub, table, time, type View } from "./parts.ts";

const MAX_CLOSED_SHOWN = 100;
const MAX_TOOLS_NAMED = 3;
const COLUMNS = ["Agent", "First failed layer", "Impact", "Evidence", "Confidence", "Retries", "Authority", "Verifier"];

const ACTIONS: Record<string, string> = {
  retry_bounded: "Retry, with a limit",
  refresh_discovery: "List the tools again",
  fix_request: "Fix the request",
  refresh_token_once: "Refresh the token once",
  request_scope: "Request the scope; do not retry",
  inspect_tool: "Inspect the tool",
  verify_destination: "Check the destination",
  reconcile_before_retry: "Reconcile before any retry",
  untrusted_destination: "Check the target, and undo the call if it was not wanted",
  secret_sent: "Replace the secret",
  secret_exposed: "Replace the secret",
  loop: "Find what the agent was stuck on",
};
const TONES: Record<string, string> = { waiting: "waiting", finding: "finding", change: "review" };
const USUAL_ACTIONS: Record<string, string> = {
  waiting: "Answer or cancel the call",
  change: "Check that the agent still gets what it needs",
};
const ENDINGS = {
  verified: "Outcome verified",
  result_seen: "Result seen",
  corrected: "Verdict corrected",
  wait_ended: "Wait ended",
};

const HOW_TO_PROVE =
  "A call that returns clears its incident only if its tool is read-only or its outcome is verified. " +
  "Give the tool read_only or verify, under tools in the config.";

const hasActivity = ({ activityMs = 0, evidence }: Incident): boolean => activityMs > evidence.atMs;

function facts({
  agent,
  server,
  layer,
  code,
  calls,
  runs,
  tools,
  retries,
  mayHaveWritten,
  evidence,
  status,
  firstSeenMs,
}: Incident): Child[] {
  const named = tools.slice(0, MAX_TOOLS_NAMED).map(({ name }) => name);
  if (tools.length > named.length) named.push(`${tools.length - named.length} more`);
  return [
    [h("strong", {}, agent), server && sub(`on ${server}`)],
    [
      badge(status !== "open" ? "closed" : (TONES[layer] ?? "failed"), layer),
      code && sub(layer === "finding" ? words(code) : h("code", {}, code)),
      layer === "change" && sub(evidence.fields?.map((field) => `${field}, `).join(""), "since ", time(firstSeenMs)),
    ],
    [
      `${plural(calls, "call")} in ${plural(runs, "run")}`,
      sub(named.join(", "), evidence.sourceTool && `, after ${evidence.sourceTool}`),
      mayHaveWritten > 0 && sub(`${count(mayHaveWritten)} may have written`),
    ],
    runLink(evidence.traceId, time(evidence.atMs)),
    evidence.confidence ?? "–",
    count(retries),
    [words(evidence.authority ?? "–"), evidence.requiredScope && sub(h("code", {}, evidence.requiredScope))],
    badge(evidence.verifier),
  ];
}

function openRow(incident: Incident): Child[] {
  const { id, layer, code, evidence, activityMs = 0 } = incident;
  const dismiss = async () => {
    await api(`incidents/${id}/dismiss`, "POST");
    announce("The incident is dismissed. The next such call opens a new one.");
    refresh();
  };
  const usual = USUAL_ACTIONS[layer] ?? "Add instrumentation";
  const activity =
    hasActivity(incident) && sub("A call returned ", time(activityMs), ", with no proof of its outcome.");
  return [
    ...facts(incident),
    [h("strong", {}, ACTIONS[(layer === "finding" ? code : evidence.nextAction) ?? ""] ?? usual), activity],
    button("Dismiss", dismiss, { class: "quiet", "aria-label": `Dismiss the ${layer} incident of ${incident.agent}` }),
  ];
}

function closedRow(incident: Incident): Child[] {
  const { status, clearedBy, closedMs = 0 } = incident;
  const how = clearedBy && [runLink(clearedBy.traceId, ENDINGS[clearedBy.reason]), ", "];
  return [...facts(incident), [badge(status, capital(status)), sub(how, time(closedMs))]];
}

export async function incidentsPage({ tracksIncidents }: Status): Promise<View> {
  const { items } = await api<IncidentsView>("incidents");
  const open = items.filter(({ status }) => status === "open");
  const closed = items.filter(({ status }) => status !== "open").slice(0, MAX_CLOSED_SHOWN);
  const none = tracksIncidents
    ? "No incident is open."
    : "Incidents are not tracked. Send the logs of a tool_health connector to the dashboard exporter.";
  return {
    title: "Incidents",
    content: [
      heading(
        "Incidents",
        "One row for each cause. It clears when the failed layer passes and the outcome is seen. A finding or a change stays until you dismiss it.",
      ),
      card("Open", open.length > 0 ? table([...COLUMNS, "Next action", ""], open.map(openRow)) : note(none)),
      open.some(hasActivity) && note(HOW_TO_PROVE),
      closed.length > 0 && card("Closed", table([...COLUMNS, "Ending"], closed.map(closedRow))),
    ],
  };
}
