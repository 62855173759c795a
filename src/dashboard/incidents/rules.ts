// What counts as one cause, and what counts as its end.
import type { Layer, LayerVerdict } from "../../sdk/attributes/layers.ts";
import type { Attempt } from "./attempt.ts";
import type { Incident } from "./incident.ts";

export const WAITING = "waiting";
export const FINDING = "finding";
export const CHANGE = "change";
export const RUN = "run";
const UNSUPPORTED_VERSION = "-32022";

const RUN_WORDS = new Map([
  ["blocked", "had a result blocked"],
  ["review", "had a call to review"],
  ["degraded", "had a failed turn"],
]);

/** What happened to a run in an incident of the layer `run`, such as "failed at search (not_found)". */
export function describeRun({ code = "", tool, reason }: Incident): string {
  return `${RUN_WORDS.get(code) ?? "failed"}${tool ? ` at ${tool} (${reason})` : ""}`;
}

export type IncidentCause = Pick<Incident, "agent" | "server" | "layer" | "code" | "reason" | "tool">;

/** At these layers the fault lies in the tool itself. At the others it lies in a connection or a credential, which tools share. */
const TOOL_LAYERS = ["execution", "outcome", "undetermined"];

/** Undefined for a call that neither failed nor waits, and for an ordinary answer such as a missing file. */
export function causeOf({ agent, server, verdict, call }: Attempt): IncidentCause | undefined {
  if (verdict.state === "waiting") return { agent, server, layer: WAITING };
  if (!verdict.failed || verdict.expected) return undefined;
  const tool = server === undefined && TOOL_LAYERS.includes(verdict.failed) ? call.tool : undefined;
  return { agent, server, layer: verdict.failed, code: verdict.errorCode, reason: verdict.reason, tool };
}

/** Findings, changes and verdicts are told by their code, and no later call undoes one. */
export const isReported = ({ layer }: IncidentCause): boolean => layer === FINDING || layer === CHANGE || layer === RUN;

export const keyOf = ({ agent, server, layer, code, reason, tool }: IncidentCause): string =>
  JSON.stringify([agent, server, layer, code, reason, tool]);

/** A client meets these once in the ordinary course of signing in, or of agreeing on a protocol version. */
export const mayBeHandshake = ({ failed, errorCode, rule }: LayerVerdict): boolean =>
  failed === "authorization"
    ? rule === "http_unauthorized" || rule === "invalid_token"
    : failed === "protocol" && errorCode === UNSUPPORTED_VERSION;

export const isReadOnly = ({ sideEffect, changeBasis }: LayerVerdict): boolean =>
  sideEffect === "none" && (changeBasis === "declared" || changeBasis === "hint");

export const mayHaveWritten = ({ state, sideEffect }: LayerVerdict): boolean =>
  state === "uncertain" || sideEffect === "partial" || sideEffect === "committed";

/** Where a part of a trace does not name its agent, the service's name is used, and matches any agent of that service. */
export const isSameAgent = (incident: Incident, agent: string, service: string): boolean =>
  agent === incident.agent || (service === incident.service && (agent === service || incident.agent === service));

/** Whether the incident is of this cause, whatever its agent and server. One with no reason or tool stands for any. */
export const hasCause = ({ layer, code, reason, tool }: Incident, cause: IncidentCause | undefined): boolean =>
  cause?.layer === layer &&
  cause.code === code &&
  (reason ?? cause.reason) === cause.reason &&
  (tool ?? cause.tool) === cause.tool;

const isAddress = (server: string): boolean => /[.:]|^localhost$/.test(server);

/**
 * Whether the attempt is by the incident's agent, on its server, with one of its tools. A tool that never failed shows
 * nothing: it may need no credential, or run on another back end.
 */
export function concerns(incident: Incident, attempt: Attempt): boolean {
  const { agent, service, server, call } = attempt;
  if (!isSameAgent(incident, agent, service) || !incident.tools.some(({ name }) => name === call.tool)) return false;
  // A server that gave no answer is known by its address or not at all, and one that did by its name.
  return server === incident.server || !server || !incident.server || isAddress(server) !== isAddress(incident.server);
}

/** Whether the failure hits all of the server's tools, as a broken connection or credential does, and a missing scope does not. */
export const isServerWide = ({ layer, evidence }: Incident): boolean =>
  layer === "transport" || (layer === "authorization" && evidence.nextAction !== "request_scope");

export const passesLayer = ({ layer }: Incident, { layers }: LayerVerdict): boolean =>
  layers[layer === "undetermined" ? "execution" : (layer as Layer)] === "passed";

/** How the call shows its intended outcome, if it does. */
export function proofIn(verdict: LayerVerdict): "verified" | "result_seen" | undefined {
  if (verdict.state === "verified") return "verified";
  const gaveResult = verdict.state === "unverified" && verdict.layers.execution === "passed";
  return gaveResult && isReadOnly(verdict) ? "result_seen" : undefined;
}
