import { unescape } from "node:querystring";
import { viewsOf } from "../../calls/profile/learned-tools.ts";
import { toolKey } from "../../calls/profile/profile.ts";
import { ERROR_REASONS } from "../../sdk/attributes/layers.ts";
import type { Incident } from "../incidents/incident.ts";
import { CHANGE } from "../incidents/rules.ts";
import type { Dashboard } from "../service/dashboard.ts";
import { callCounter } from "../store/search-index.ts";
import { incidentView } from "../views/incident-view.ts";
import { detailsOf, summaryOf } from "../views/tool-view.ts";
import { NO_SERVER, type ToolSummary, type ToolsView, type ToolView } from "../views/types.ts";
import { HttpError, pageOf } from "./query.ts";

/** Tools are learned in the state folder of the collector or gate that sees their calls, and no span carries that. */
function whyNone({ context }: Dashboard): string {
  return context.typesInUse.has("calibrate")
    ? "Tools show here a moment after calibrate has learned from their calls, unless its learn setting is false."
    : "This dashboard's collector has no calibrate stage, so it learns no tools. Each collector that has one keeps them in its own state folder: run spanward learn there.";
}

export async function listTools(dashboard: Dashboard, query: URLSearchParams): Promise<ToolsView> {
  const wanted = query.get("q")?.trim().toLowerCase() ?? "";
  const matching = viewsOf((await dashboard.profiles.get()).all(), (tool) =>
    `${tool.server} ${tool.name}`.toLowerCase().includes(wanted) ? summaryOf(tool) : undefined,
  );
  const failuresOf = ({ health: { calls, errorRate = 0 } }: ToolSummary): number => calls * errorRate;
  matching.sort((a, b) => failuresOf(b) - failuresOf(a) || b.runs - a.runs);
  return { ...pageOf(matching, query), whyNone: matching.length === 0 ? whyNone(dashboard) : undefined };
}

export async function showTool(dashboard: Dashboard, _query: URLSearchParams, ...path: string[]): Promise<ToolView> {
  const { runs, incidents, context } = dashboard;
  const [server, name = ""] = path.map((part) => unescape(part));
  const profiles = await dashboard.profiles.get();
  const key = toolKey(server === NO_SERVER ? undefined : server, name);
  const known = (["collector", "gate"] as const).flatMap((owner) => profiles.load(owner, key) ?? []);
  const [details] = viewsOf(known, detailsOf);
  if (!details) throw new HttpError(404, `Nothing has been learned of this tool. ${whyNone(dashboard)}`);
  const ofCall = [`tool=${name}`, ...(server === NO_SERVER ? [] : [`server=${server}`]), "layer=any"];
  const countWith = callCounter(runs.linesWith({ ofRun: [], ofCall }), ofCall);
  const failures = ERROR_REASONS.map((reason): [string, number] => [reason, countWith(`reason=${reason}`)]);
  const isOfTool = (one: Incident): boolean =>
    (one.server ?? NO_SERVER) === server && one.tools.some((changed) => changed.name === name);
  const changes = incidents.list().filter((one) => one.layer === CHANGE && isOfTool(one));
  return {
    ...details,
    failures: failures.filter(([, count]) => count > 0),
    changes: changes.map((change) => incidentView(change, context.clock())),
  };
}
