import { LRUCache } from "lru-cache";
import type { Clock } from "../../sdk/components/context.ts";
import type { Attempt } from "./attempt.ts";
import type { Incident, Notice } from "./incident.ts";
import { LiveIncidents } from "./live-incidents.ts";
import { addCall, correctCall, isSameCall, MAX_RECENT, newIncident, removeCall } from "./record.ts";
import {
  causeOf,
  CHANGE,
  concerns,
  FINDING,
  hasFailure,
  isSameAgent,
  isServerWide,
  keyOf,
  mayBeHandshake,
  passesLayer,
  proofIn,
  WAITING,
  type Cause,
} from "./rules.ts";

const MAX_LIVE = 1000;
const MAX_CLOSED = 1000;
const OTHER = "_other";

export interface TrackerSettings {
  readonly stuckAfterMs: number;
  readonly graceMs: number;
  readonly retentionMs: number;
}

/** Turns attempts into incidents. It does no I/O: its owner stores `changed` and sends `notices`, and empties both. */
export class IncidentTracker {
  /** By id. Undefined for one that is gone. */
  readonly changed = new Map<string, Incident | undefined>();
  readonly notices: Notice[] = [];
  readonly #live = new LiveIncidents();
  /** In the order in which they closed. */
  readonly #closed: Incident[];
  /** Each tool's last call that did not fail. A long run's failure can arrive after a short run's later success. */
  readonly #lastAnswers = new LRUCache<string, Attempt>({ max: 1000 });
  /** By trace and service. A late part of a trace, such as a correction, comes without the span that names its agent. */
  readonly #agents = new LRUCache<string, string>({ max: 10_000 });
  /** By incident and run, so that a run counts once however many others fail between its calls. */
  readonly #countedRuns = new LRUCache<string, true>({ max: 50_000 });
  readonly #settings: TrackerSettings;
  readonly #clock: Clock;

  constructor(stored: readonly Incident[], settings: TrackerSettings, clock: Clock) {
    this.#settings = settings;
    this.#clock = clock;
    for (const incident of stored) if (incident.closedMs === undefined) this.#live.add(incident);
    this.#closed = stored.filter(({ closedMs }) => closedMs !== undefined).sort((a, b) => a.closedMs! - b.closedMs!);
  }

  open(): Incident[] {
    return this.#live.all().filter(({ status }) => status === "open");
  }

  /** The open ones by newest evidence, then the closed ones, last closed first. */
  list(): Incident[] {
    return [...this.open().sort((a, b) => b.evidence.atMs - a.evidence.atMs), ...this.#closed.toReversed()];
  }

  /** Returns whether the attempt counted anywhere, so that it must not be added again. */
  add(sent: Attempt): boolean {
    const attempt = this.#withAgent(sent);
    const cause = causeOf(attempt);
    const correctedIn = ({ recent }: Incident) => recent.find((call) => isSameCall(call, attempt.call));
    let counted = cause !== undefined;
    // A correction that keeps the cause is no new failure, even if its incident has closed.
    let isKnown = attempt.isCorrection && this.#closed.some((one) => hasFailure(one, cause) && correctedIn(one));
    for (const incident of attempt.isCorrection ? this.#live.all() : this.#live.near(attempt)) {
      // No later call undoes a finding or a change. Only a person closes its incident.
      if (incident.layer === FINDING || incident.layer === CHANGE) continue;
      const corrected = attempt.isCorrection && correctedIn(incident);
      if (corrected && hasFailure(incident, cause)) {
        isKnown = true;
        correctCall(incident, corrected, attempt);
        this.changed.set(incident.id, incident);
      } else if (corrected) {
        counted = true;
        removeCall(incident, corrected);
        this.changed.set(incident.id, incident);
        if (incident.recent.length === 0) this.#clear(incident, { ...attempt.call, reason: "corrected" });
      } else if (concerns(incident, attempt)) {
        counted = this.#weigh(incident, attempt) || counted;
      }
    }
    const toolKey = `${attempt.service}\n${attempt.call.tool}`;
    const answer = this.#lastAnswers.get(toolKey);
    if (cause && !isKnown) this.#count(cause, attempt, answer);
    else if (!cause && attempt.call.atMs >= (answer?.call.atMs ?? 0)) this.#lastAnswers.set(toolKey, attempt);
    for (const code of attempt.findings) this.#report(FINDING, code, attempt);
    if (attempt.change) this.#report(CHANGE, attempt.change.kind, attempt, attempt.change.sinceMs);
    return counted || attempt.findings.length > 0 || attempt.change !== undefined;
  }

  /** Opens what has been pending for too long, and forgets what closed long ago. */
  tick(): void {
    const nowMs = this.#clock();
    const { stuckAfterMs, graceMs, retentionMs } = this.#settings;
    for (const incident of this.#live.all()) {
      if (incident.status !== "pending") continue;
      const dueMs = incident.layer === WAITING ? incident.recent[0]!.atMs + stuckAfterMs : incident.openedMs + graceMs;
      if (nowMs >= dueMs) this.#open(incident);
    }
    while (this.#closed.length > MAX_CLOSED || (this.#closed[0]?.closedMs ?? Infinity) < nowMs - retentionMs) {
      this.changed.set(this.#closed.shift()!.id, undefined);
    }
  }

  /** A person closes an incident that no evidence will. Returns false if none is open under this id. */
  dismiss(id: string): boolean {
    const incident = this.open().find((one) => one.id === id);
    if (incident) this.#close(incident, "dismissed");
    return incident !== undefined;
  }

  /** Returns false if none is closed under this id, or if its cause has another incident by now. */
  reopen(id: string): boolean {
    const incident = this.#closed.find((one) => one.id === id);
    if (!incident || this.#live.get(incident)) return false;
    this.#closed.splice(this.#closed.indexOf(incident), 1);
    Object.assign(incident, { status: "pending", closedMs: undefined, clearedBy: undefined });
    incident.reopened = (incident.reopened ?? 0) + 1;
    for (const tool of incident.tools) tool.provenMs = undefined;
    this.#live.add(incident);
    this.#open(incident);
    return true;
  }

  #withAgent(attempt: Attempt): Attempt {
    const key = attempt.call.traceId + attempt.service;
    if (attempt.agent === attempt.service) return { ...attempt, agent: this.#agents.get(key) ?? attempt.service };
    this.#agents.set(key, attempt.agent);
    return attempt;
  }

  #count(cause: Cause, attempt: Attempt, lastAnswer: Attempt | undefined): void {
    const incident = this.#addTo(cause, attempt);
    if (incident.status !== "pending" && incident.status !== "open") return;
    const isRepeated = attempt.isRetry || (incident.calls > 1 && !attempt.recovered);
    if (cause.layer !== WAITING && (isRepeated || !mayBeHandshake(attempt.verdict))) this.#open(incident);
    if (lastAnswer && concerns(incident, lastAnswer)) this.#weigh(incident, lastAnswer);
  }

  #report(layer: string, code: string, attempt: Attempt, sinceMs = attempt.call.atMs): void {
    const cause = { agent: attempt.agent, server: attempt.server, layer, code };
    const hasCall = (one: Incident) =>
      hasFailure(one, cause) && one.recent.some((call) => isSameCall(call, attempt.call));
    if (attempt.isCorrection && [...this.#live.all(), ...this.#closed].some(hasCall)) return;
    const incident = this.#addTo(cause, attempt);
    incident.firstSeenMs = Math.min(incident.firstSeenMs, sinceMs);
    this.#open(incident);
  }

  #addTo(cause: Cause, attempt: Attempt): Incident {
    const incident = this.#incidentFor(cause, attempt);
    const run = incident.id + attempt.call.traceId;
    addCall(incident, attempt, this.#countedRuns.has(run));
    this.#countedRuns.set(run, true);
    this.changed.set(incident.id, incident);
    return incident;
  }

  #incidentFor(cause: Cause, attempt: Attempt): Incident {
    const live = this.#live.get(cause) ?? this.#underOtherName(cause, attempt);
    if (live) return live;
    // A failure that arrives late belongs to the incident that a proof, or a person, has closed since. A wait still goes
    // on, and each finding is a harm of its own that nobody has seen yet.
    const canBeLate = cause.layer !== WAITING && cause.layer !== FINDING;
    const { tool, atMs } = attempt.call;
    const coversIt = ({ clearedBy, closedMs, tools }: Incident): boolean =>
      clearedBy ? atMs < clearedBy.atMs && tools.some(({ name }) => name === tool) : atMs < closedMs!;
    const closed = canBeLate && this.#closed.findLast((one) => coversIt(one) && keyOf(one) === keyOf(cause));
    if (closed) return closed;
    const bounded = this.#live.size < MAX_LIVE ? cause : { agent: OTHER, layer: cause.layer };
    return this.#live.get(bounded) ?? this.#live.add(newIncident(bounded, attempt, this.#clock()));
  }

  /** The incident of this cause, where only one of the two names the agent. It takes the name. */
  #underOtherName(cause: Cause, attempt: Attempt): Incident | undefined {
    const incident = this.#live
      .near(attempt)
      .find((one) => hasFailure(one, cause) && one.server === cause.server && isSameAgent(one, attempt));
    if (incident?.agent === attempt.service) {
      this.#live.delete(incident);
      this.#live.add(Object.assign(incident, { agent: cause.agent }));
    }
    return incident;
  }

  /** Takes a call that concerns the incident as evidence that it is over. */
  #weigh(incident: Incident, attempt: Attempt): boolean {
    if (incident.layer === WAITING) return this.#endWait(incident, attempt);
    const { call, verdict } = attempt;
    if (!passesLayer(incident, verdict)) return false;
    const isLatest = call.atMs >= incident.evidence.atMs;
    if (incident.status === "pending") {
      if (isLatest) this.#clear(incident);
      return false;
    }
    const proof = proofIn(verdict);
    const covered = incident.tools.filter(
      ({ name, readOnly, lastFailedMs }) =>
        call.atMs >= lastFailedMs && (name === call.tool || (readOnly && isServerWide(incident))),
    );
    if (covered.length === 0) return false;
    if (proof) for (const tool of covered) tool.provenMs = Math.max(tool.provenMs ?? 0, call.atMs);
    else if (!verdict.failed) incident.activityMs = Math.max(incident.activityMs ?? 0, call.atMs);
    this.changed.set(incident.id, incident);
    if (proof && incident.tools.every(({ provenMs = -1, lastFailedMs }) => provenMs >= lastFailedMs)) {
      this.#clear(incident, { ...call, reason: proof });
    }
    return false;
  }

  /** A call resumes in its own trace or, as after an approval, in a new one. There it ends the oldest wait. */
  #endWait(incident: Incident, { call, verdict }: Attempt): boolean {
    const waits = incident.recent.filter(({ tool, atMs }) => tool === call.tool && atMs <= call.atMs);
    const ended = waits.find(({ traceId }) => traceId === call.traceId) ?? waits[0];
    if (verdict.state === "waiting" || !ended) return false;
    this.changed.set(incident.id, incident);
    if (incident.calls === 1) this.#clear(incident, { ...call, reason: "wait_ended" });
    else if (incident.recent.length > 1) removeCall(incident, ended);
    // More calls wait than are remembered, and the last one stands for them all.
    else incident.calls--;
    return true;
  }

  #open(incident: Incident): void {
    if (incident.status !== "pending") return;
    incident.status = "open";
    incident.openedMs = this.#clock();
    this.#announce("opened", incident);
  }

  #clear(incident: Incident, by?: Incident["clearedBy"]): void {
    if (incident.status === "open") return this.#close(Object.assign(incident, { clearedBy: by }), "cleared");
    this.#live.delete(incident);
    this.changed.set(incident.id, undefined);
  }

  #close(incident: Incident, status: "cleared" | "dismissed"): void {
    this.#live.delete(incident);
    this.#closed.push(Object.assign(incident, { status, closedMs: this.#clock() }));
    this.#announce(status, incident);
  }

  #announce(event: Notice["event"], incident: Incident): void {
    this.changed.set(incident.id, incident);
    this.notices.push({
      event,
      incident: structuredClone({ ...incident, recent: incident.recent.slice(-MAX_RECENT) }),
    });
  }
}
