import { CHANGE, FINDING } from "../incidents/rules.ts";
import type { Dashboard } from "../service/dashboard.ts";
import { INCIDENT_ORDERS, incidentView, sortIncidents } from "../views/incident-view.ts";
import type { IncidentsView, IncidentView } from "../views/views.ts";
import { choice, HttpError, keysOf, pageOf } from "./query.ts";

const MAX_URGENT = 5;

const viewsOf = ({ incidents, context }: Dashboard): IncidentView[] =>
  incidents.list().map((incident) => incidentView(incident, context.clock()));

/** The worst that are open and some changes of tools, less the findings that the overview counts by themselves. */
export function urgentIncidents(dashboard: Dashboard, counted: ReadonlyMap<string, number>): IncidentView[] {
  const open = sortIncidents(viewsOf(dashboard), INCIDENT_ORDERS.harm).filter(
    ({ status, layer, code = "" }) => status === "open" && !(layer === FINDING && counted.has(code)),
  );
  const isChange = ({ layer }: IncidentView): boolean => layer === CHANGE;
  return [open.filter((one) => !isChange(one)), open.filter(isChange)].flatMap((some) => some.slice(0, MAX_URGENT));
}

function mentions(incident: IncidentView, words: string[]): boolean {
  const { id, title, agent, service, server, layer, code, reason, tools } = incident;
  const text = [id, title, agent, service, server, layer, code, reason, ...tools.map(({ name }) => name)].join(" ");
  return words.every((word) => text.toLowerCase().includes(word));
}

export function listIncidents(dashboard: Dashboard, query: URLSearchParams): IncidentsView {
  const wanted = choice(query, "status", ["all", "open", "closed"], "all");
  const order = INCIDENT_ORDERS[choice(query, "sort", keysOf(INCIDENT_ORDERS), "harm")];
  const words = query.get("q")?.toLowerCase().match(/\S+/g) ?? [];
  const matching = viewsOf(dashboard).filter(
    (view) => (wanted === "all" || (view.status === "open") === (wanted === "open")) && mentions(view, words),
  );
  return pageOf(sortIncidents(matching, order), query);
}

export function dismiss({ incidents }: Dashboard, _query: URLSearchParams, id: string): object {
  if (!incidents.dismiss(id)) throw new HttpError(404, "No such incident is open.");
  return { dismissed: true };
}

export function reopen({ incidents }: Dashboard, _query: URLSearchParams, id: string): object {
  if (!incidents.reopen(id)) throw new HttpError(409, "This incident is not closed, or its cause has a newer one.");
  return { reopened: true };
}
