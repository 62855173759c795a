import type { Incident } from "../incidents/incident.ts";
import { CHANGE, FINDING } from "../incidents/rules.ts";
import type { Dashboard } from "../service/dashboard.ts";
import { INCIDENT_ORDERS, incidentView, sortIncidents, wordsOf } from "../views/incident-view.ts";
import type { IncidentsView, IncidentView } from "../views/types.ts";
import { choice, HttpError, keysOf, pageOf } from "./query.ts";

const MAX_URGENT = 5;

/** The worst open incidents, and the worst changes of tools. Findings that the overview counts apart are left out. */
export function urgentIncidents(
  { incidents, context }: Dashboard,
  counted: ReadonlyMap<string, number>,
): IncidentView[] {
  const nowMs = context.clock();
  const open = sortIncidents(incidents.list(), INCIDENT_ORDERS.harm, nowMs).filter(
    ({ status, layer, code = "" }) => status === "open" && !(layer === FINDING && counted.has(code)),
  );
  const isChange = ({ layer }: Incident): boolean => layer === CHANGE;
  return [open.filter((one) => !isChange(one)), open.filter(isChange)]
    .flatMap((some) => some.slice(0, MAX_URGENT))
    .map((incident) => incidentView(incident, nowMs));
}

function mentions(incident: Incident, words: string[]): boolean {
  if (words.length === 0) return true;
  const { id, agent, service, server, layer, code, reason, tools } = incident;
  const parts = [id, wordsOf(incident).title, agent, service, server, layer, code, reason];
  const text = [...parts, ...tools.map(({ name }) => name)].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

export function listIncidents({ incidents, context }: Dashboard, query: URLSearchParams): IncidentsView {
  const nowMs = context.clock();
  const wanted = choice(query, "status", ["all", "open", "closed"], "all");
  const order = INCIDENT_ORDERS[choice(query, "sort", keysOf(INCIDENT_ORDERS), "harm")];
  const words = query.get("q")?.toLowerCase().match(/\S+/g) ?? [];
  const matching = incidents
    .list()
    .filter((one) => (wanted === "all" || (one.status === "open") === (wanted === "open")) && mentions(one, words));
  const page = pageOf(sortIncidents(matching, order, nowMs), query);
  return { ...page, items: page.items.map((incident) => incidentView(incident, nowMs)) };
}

export function dismiss({ incidents }: Dashboard, _query: URLSearchParams, id: string): object {
  if (!incidents.change((tracker) => tracker.dismiss(id))) throw new HttpError(404, "No such incident is open.");
  return { dismissed: true };
}

export function reopen({ incidents }: Dashboard, _query: URLSearchParams, id: string): object {
  if (!incidents.change((tracker) => tracker.reopen(id)))
    throw new HttpError(409, "This incident is not closed, or its cause has a newer one.");
  return { reopened: true };
}
