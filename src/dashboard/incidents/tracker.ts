import { LRUCache } from "lru-cache";
import { RUN_VERDICTS } from "../../sdk/attributes/run.ts";
import type { Clock } from "../../sdk/components/context.ts";
import type { Attempt } from "./attempt.ts";
import type { CallRef, Incident, Notice } from "./incident.ts";
import {
  addCall,
  correctCall,
  isSameCall,
  MAX_RECENT,
  newIncident,
  occurrenceOf,
  removeCall,
  type Occurrence,
  type RunReport,
} from "./occurrence.ts";
import {
  causeOf,
  CHANGE,
  concerns,
  FINDING,
  hasCause,
  isReported,
  isSameAgent,
  isServerWide,
  keyOf,
  mayBeHandshake,
  passesLayer,
  proofIn,
  RUN,
  WAITING,
  type IncidentCause,
} from "./rules.ts";

const MAX_LIVE = 1000;
const MAX_CLOSED = 1000;
const OTHER = "_other";

export interface TrackerSettings {
  readonly stuckAfterMs: number;
  readonly graceMs: number;
  readonly retentionMs: number;
}

const isMilder = (verdict: string, than = ""): boolean =>
  RUN_VERDICTS.findIndex((one) => one === verdict) > RUN_VERDICTS.findIndex((one) => one === than);

/** Turns calls and runs into incidents. It does no I/O: its owner stores `changed` and sends `notices`, and empties both. */
export class IncidentTracker {
  /** By id. Undefined for one that is gone. */
  readonly changed = new Map<string, Incident | undefined>();
  readonly notices: Notice[] = [];
  /** Those that are pending or open, by `keyOf`: at most one for each cause. */
  readonly #live = new Map<string, Incident>();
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
    for (const incident of stored) if (incident.closedMs === undefined) this.#live.set(keyOf(incident), incident);
    this.#closed = stored.filter(({ closedMs }) => closedMs !== undefined).sort((a, b) => a.closedMs! - b.closedMs!);
  }

  open(): Incident[] {
    return [...this.#live.values()].filter(({ status }) => status === "open");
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
    let isKnown = attempt.isCorrection && this.#closed.some((one) => hasCause(one, cause) && correctedIn(one));
    for (const incident of this.#live.values()) {
      if (isReported(incident)) continue;
      const corrected = attempt.isCorrection && correctedIn(incident);
      if (corrected && hasCause(incident, cause)) {
        isKnown = true;
        correctCall(incident, corrected, attempt);
        this.changed.set(incident.id, incident);
      } else if (corrected) {
        counted = true;
        this.#takeBack(incident, corrected, attempt.call);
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

  /** Returns whether the run counted anywhere. A revised verdict that is milder takes the run out of its incident. */
  addRun({ traceId, verdict, isRevised, mayGoOn, occurrences }: RunReport): boolean {
    const ofRun = (call: CallRef): boolean => call.traceId === traceId;
    const earlier = isRevised ? this.#all().filter(({ layer, recent }) => layer === RUN && recent.some(ofRun)) : [];
    for (const incident of earlier) {
      if (incident.closedMs !== undefined || !isMilder(verdict, incident.code)) continue;
      this.#takeBack(incident, incident.recent.find(ofRun)!);
    }
    for (const occurrence of occurrences) {
      const known = earlier.find((one) => hasCause(one, occurrence.cause) && !one.clearedBy);
      const incident = known ?? this.#addTo(occurrence);
      if (!mayGoOn || incident.code !== "failed") this.#open(incident);
    }
    return occurrences.length > 0;
  }

  /** Opens what has been pending for too long, and forgets what closed long ago. */
  tick(): void {
    const nowMs = this.#clock();
    const { stuckAfterMs, graceMs, retentionMs } = this.#settings;
    for (const incident of this.#live.values()) {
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
    if (!incident || this.#live.has(keyOf(incident))) return false;
    this.#closed.splice(this.#closed.indexOf(incident), 1);
    Object.assign(incident, { status: "pending", closedMs: undefined, clearedBy: undefined });
    incident.reopened = (incident.reopened ?? 0) + 1;
    for (const tool of incident.tools) tool.provenMs = undefined;
    this.#live.set(keyOf(incident), incident);
    this.#open(incident);
    return true;
  }

  #all(): Incident[] {
    return [...this.#live.values(), ...this.#closed];
  }

  #withAgent(attempt: Attempt): Attempt {
    const key = attempt.call.traceId + attempt.service;
    if (attempt.agent === attempt.service) return { ...attempt, agent: this.#agents.get(key) ?? attempt.service };
    this.#agents.set(key, attempt.agent);
    return attempt;
  }

  #count(cause: IncidentCause, attempt: Attempt, lastAnswer: Attempt | undefined): void {
    const incident = this.#addTo(occurrenceOf(attempt, cause));
    if (incident.status !== "pending" && incident.status !== "open") return;
    const isRepeated = attempt.isRetry || (incident.calls > 1 && !attempt.recovered);
    if (cause.layer !== WAITING && (isRepeated || !mayBeHandshake(attempt.verdict))) this.#open(incident);
    if (lastAnswer && concerns(incident, lastAnswer)) this.#weigh(incident, lastAnswer);
  }

  #report(layer: string, code: string, attempt: Attempt, sinceMs = attempt.call.atMs): void {
    const cause = { agent: attempt.agent, server: attempt.server, layer, code };
    const hasCall = (one: Incident) =>
      hasCause(one, cause) && one.recent.some((call) => isSameCall(call, attempt.call));
    if (attempt.isCorrection && this.#all().some(hasCall)) return;
    const incident = this.#addTo(occurrenceOf(attempt, cause));
    incident.firstSeenMs = Math.min(incident.firstSeenMs, sinceMs);
    this.#open(incident);
  }

  #addTo(occurrence: Occurrence): Incident {
    const incident = this.#incidentFor(occurrence);
    const run = incident.id + occurrence.evidence.traceId;
    addCall(incident, occurrence, this.#countedRuns.has(run));
    this.#countedRuns.set(run, true);
    this.changed.set(incident.id, incident);
    return incident;
  }

  #takeBack(incident: Incident, call: CallRef, correction = call): void {
    removeCall(incident, call);
    this.changed.set(incident.id, incident);
    if (incident.recent.length === 0) this.#clear(incident, { ...correction, reason: "corrected" });
  }

  #incidentFor(occurrence: Occurrence): Incident {
    const { cause } = occurrence;
    const live = this.#live.get(keyOf(cause)) ?? this.#underOtherName(occurrence);
    if (live) return live;
    // A failure that arrives late belongs to the incident that a proof, or a person, has closed since. A wait still goes
    // on, and each finding is a harm of its own that nobody has seen yet.
    const canBeLate = cause.layer !== WAITING && cause.layer !== FINDING;
    const { tool, atMs } = occurrence.evidence;
    const coversIt = ({ clearedBy, closedMs, tools }: Incident): boolean =>
      clearedBy ? atMs < clearedBy.atMs && tools.some(({ name }) => name === tool) : atMs < closedMs!;
    const closed = canBeLate && this.#closed.findLast((one) => coversIt(one) && keyOf(one) === keyOf(cause));
    if (closed) return closed;
    const overflow = { agent: OTHER, layer: cause.layer, code: isReported(cause) ? cause.code : undefined };
    const bounded = this.#live.size < MAX_LIVE ? cause : overflow;
    const incident = this.#live.get(keyOf(bounded)) ?? newIncident(bounded, occurrence, this.#clock());
    this.#live.set(keyOf(bounded), incident);
    return incident;
  }

  /** Finds the incident of this cause where only one of the two names the agent, and gives it that name. */
  #underOtherName({ cause, service }: Occurrence): Incident | undefined {
    const incident = [...this.#live.values()].find(
      (one) => hasCause(one, cause) && one.server === cause.server && isSameAgent(one, cause.agent, service),
    );
    if (incident?.agent === service) {
      this.#live.delete(keyOf(incident));
      incident.agent = cause.agent;
      this.#live.set(keyOf(incident), incident);
    }
    return incident;
  }

  /** Takes a call that concerns the incident as evidence that it is over. Returns whether the call ended a wait. */
  #weigh(incident: Incident, attempt: Attempt): boolean {
    if (incident.layer === WAITING) return this.#endWait(incident, attempt);
    if (!passesLayer(incident, attempt.verdict)) return false;
    if (incident.status === "open") this.#notePass(incident, attempt);
    else if (attempt.call.atMs >= incident.evidence.atMs) this.#clear(incident);
    return false;
  }

  /** Clears the incident once each of its tools has proven its outcome since it last failed. */
  #notePass(incident: Incident, { call, verdict }: Attempt): void {
    const proof = proofIn(verdict);
    const covered = incident.tools.filter(
      ({ name, readOnly, lastFailedMs }) =>
        call.atMs >= lastFailedMs && (name === call.tool || (readOnly && isServerWide(incident))),
    );
    if (covered.length === 0) return;
    if (proof) for (const tool of covered) tool.provenMs = Math.max(tool.provenMs ?? 0, call.atMs);
    else if (!verdict.failed) incident.activityMs = Math.max(incident.activityMs ?? 0, call.atMs);
    this.changed.set(incident.id, incident);
    if (proof && incident.tools.every(({ provenMs = -1, lastFailedMs }) => provenMs >= lastFailedMs)) {
      this.#clear(incident, { ...call, reason: proof });
    }
  }

  /** A call resumes in its own trace or, as after an approval, in a new one. There it ends the oldest wait. */
  #endWait(incident: Incident, { call, verdict }: Attempt): boolean {
    const waits = incident.recent.filter(({ tool, atMs }) => tool === call.tool && atMs <= call.atMs);
    const ended = waits.find(({ traceId }) => traceId === call.traceId) ?? waits[0];
    if (verdict.state === "waiting" || !ended) return false;
    this.changed.set(incident.id, incident);
    if (incident.calls === 1) this.#clear(incident, { ...call, reason: "wait_ended" });
    else if (incident.recent.length > 1) removeCall(incident, ended);
    // More calls wait than `recent` holds, so its last entry must stay until the count reaches one.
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
    this.#live.delete(keyOf(incident));
    this.changed.set(incident.id, undefined);
  }

  #close(incident: Incident, status: "cleared" | "dismissed"): void {
    this.#live.delete(keyOf(incident));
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
