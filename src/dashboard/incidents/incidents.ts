import type { LogRecord } from "../../base/model/log.ts";
import { ordinal, type SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { Clock } from "../../sdk/components/context.ts";
import { readAttempt } from "./attempt.ts";
import type { Incident } from "./incident.ts";
import type { RunReport } from "./occurrence.ts";
import { IncidentTracker, type TrackerSettings } from "./tracker.ts";
import type { Webhook } from "./webhook.ts";

const INCIDENTS = "incident/";
const COUNTED = "counted/";
/** Far more events than a queue has in flight, which are the ones that it may deliver again. */
const MAX_COUNTED = 50_000;

/** The tracker, kept on disk. A change, its notices and the ids of the events behind it are committed together. */
export class Incidents {
  readonly #database: SealedDatabase;
  readonly #tracker: IncidentTracker;
  readonly #webhook: Webhook | undefined;
  readonly #counted = new Set<string>();
  /** The keys under which `#counted` is stored, oldest first. */
  readonly #countedKeys: string[];

  constructor(database: SealedDatabase, settings: TrackerSettings, clock: Clock, webhook?: Webhook) {
    this.#database = database;
    this.#webhook = webhook;
    const stored = [...database.keys(INCIDENTS)].flatMap((key) => database.getJson<Incident>(key) ?? []);
    this.#tracker = new IncidentTracker(stored, settings, clock);
    this.#countedKeys = [...database.keys(COUNTED)];
    for (const key of this.#countedKeys) for (const id of this.#idsAt(key)) this.#counted.add(id);
  }

  open(): Incident[] {
    return this.#tracker.open();
  }

  list(): Incident[] {
    return this.#tracker.list();
  }

  addEvents(records: readonly LogRecord[]): void {
    const attempts = records.flatMap((record) => readAttempt(record) ?? []).sort((a, b) => a.call.atMs - b.call.atMs);
    this.#addOnce(attempts, (attempt) => this.#tracker.add(attempt));
  }

  addRuns(reports: readonly RunReport[]): void {
    this.#addOnce(reports, (report) => this.#tracker.addRun(report));
  }

  /** Lets `change` work on the tracker, and stores what it did. */
  change<Result>(change: (tracker: IncidentTracker) => Result): Result {
    const result = change(this.#tracker);
    this.#save([]);
    return result;
  }

  /** `add` returns whether the item counted, and so must not be added again. */
  #addOnce<Item extends { id: string }>(items: readonly Item[], add: (item: Item) => boolean): void {
    const ids: string[] = [];
    for (const item of items) {
      if (this.#counted.has(item.id) || !add(item)) continue;
      this.#counted.add(item.id);
      ids.push(item.id);
    }
    this.#save(ids);
  }

  #idsAt(key: string): string[] {
    return this.#database.getJson<string[]>(key) ?? [];
  }

  /** If the commit fails, the changes stay with the tracker for the next one. */
  #save(ids: readonly string[]): void {
    const { changed, notices } = this.#tracker;
    if (changed.size === 0) return;
    this.#database.transaction(() => {
      for (const [id, incident] of changed) {
        if (incident) this.#database.putJson(INCIDENTS + id, incident);
        else this.#database.remove(INCIDENTS + id);
      }
      this.#webhook?.enqueue(notices);
      if (ids.length > 0) this.#remember(ids);
    });
    changed.clear();
    if (notices.splice(0).length > 0) this.#webhook?.wake();
  }

  #remember(ids: readonly string[]): void {
    const last = this.#countedKeys.at(-1)?.slice(COUNTED.length) ?? "0";
    const key = COUNTED + ordinal(Number.parseInt(last, 16) + 1);
    this.#database.putJson(key, ids);
    this.#countedKeys.push(key);
    while (this.#counted.size > MAX_COUNTED && this.#countedKeys.length > 1) {
      const oldest = this.#countedKeys.shift()!;
      for (const id of this.#idsAt(oldest)) this.#counted.delete(id);
      this.#database.remove(oldest);
    }
  }
}
