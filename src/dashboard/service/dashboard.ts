import type { Batch } from "../../base/model/batch.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { LearnedTool } from "../../calls/profile/learned-tool.ts";
import type { GateState } from "../../gate/state/state.ts";
import { DiskSpace, PAGE_SLACK } from "../../platform/store/disk-space.ts";
import { ProfileStore } from "../../platform/store/profile-store.ts";
import type { SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { ContentReader, ExtensionContext } from "../../sdk/components/extension.ts";
import { Incidents } from "../incidents/incidents.ts";
import type { Webhook } from "../incidents/webhook.ts";
import { openStore } from "../store/open.ts";
import { RunStore } from "../store/runs.ts";
import { reportOf } from "./run-reports.ts";
import type { DashboardSettings } from "./settings.ts";

const TICK_MS = 1000;

/** What other components lend the dashboard. They may do so after it has opened. */
export interface Offers {
  readContent?: ContentReader;
}

/** The dashboard's data, open. */
export class Dashboard {
  readonly context: ExtensionContext;
  readonly settings: DashboardSettings;
  readonly database: SealedDatabase;
  readonly runs: RunStore;
  readonly incidents: Incidents;
  readonly offers: Offers;
  /** Counts writes, so that a page can tell when to read again. */
  changes = 0;
  readonly #space: DiskSpace;
  readonly #webhook: Webhook | undefined;
  readonly #ticker: NodeJS.Timeout;
  #gate: Promise<GateState> | undefined;
  #profiles: Promise<ProfileStore<LearnedTool>> | undefined;

  static async open(settings: DashboardSettings, context: ExtensionContext, offers: Offers): Promise<Dashboard> {
    const store = await openStore(context.stateDir, context.keys, context.logger);
    const { webhook } = settings.incidents;
    const sender = webhook && new (await import("../incidents/webhook.ts")).Webhook(store, webhook, context);
    return new Dashboard(store, settings, context, offers, sender);
  }

  private constructor(
    store: SealedDatabase,
    settings: DashboardSettings,
    context: ExtensionContext,
    offers: Offers,
    webhook?: Webhook,
  ) {
    const { retention: retentionMs, max_size, incidents } = settings;
    const timing = { stuckAfterMs: incidents.stuck_after, graceMs: incidents.grace, retentionMs };
    this.context = context;
    this.settings = settings;
    this.database = store;
    this.offers = offers;
    this.#space = new DiskSpace(store, context.logger);
    const maxBytes = (): number => Math.min(max_size, this.#space.expendableBytes);
    this.runs = new RunStore(store, { retentionMs, maxBytes }, context.clock);
    this.incidents = new Incidents(store, timing, context.clock, webhook);
    this.#webhook = webhook;
    this.#ticker = setInterval(() => this.tick(), TICK_MS).unref();
    webhook?.wake();
  }

  /** `body` is the batch, encoded. Returns false if it could not be stored. */
  store(batch: Batch, body: Uint8Array): boolean {
    this.changes++;
    return this.#write(() => {
      if (batch.signal === "logs") this.incidents.addEvents(batch.items);
      if (batch.signal !== "traces") return;
      const stored = this.runs.add(batch.items, body);
      this.incidents.addRuns(stored.flatMap((run) => reportOf(run) ?? []));
    });
  }

  /** What the gates on this state folder share: halted runs, and labels. */
  gate(): Promise<GateState> {
    const { stateDir: dir, key, clock, logger } = this.context;
    return (this.#gate ??= import("../../gate/state/state.ts")
      .then(({ openGateState }) => openGateState({ folder: { dir, key }, clock, logger }))
      .catch((error: unknown) => {
        this.#gate = undefined;
        throw error;
      }));
  }

  /** What the collector and the gates on this state folder have learned of tools. */
  profiles(): Promise<ProfileStore<LearnedTool>> {
    return (this.#profiles ??= ProfileStore.open<LearnedTool>(this.context).catch((error: unknown) => {
      this.#profiles = undefined;
      throw error;
    }));
  }

  tick(): void {
    this.#write(() => this.runs.expire());
    this.#write(() => this.runs.reindex());
    this.#write(() => this.incidents.change((tracker) => tracker.tick()));
    void this.#space.compactIfDue(this.runs.size.bytes / PAGE_SLACK, Infinity);
  }

  async close(): Promise<void> {
    clearInterval(this.#ticker);
    await this.#webhook?.close();
    await (await this.#gate?.catch(() => undefined))?.close();
    await (await this.#profiles?.catch(() => undefined))?.close();
    await this.database.close();
  }

  #write(change: () => void): boolean {
    try {
      change();
      return true;
    } catch (error) {
      this.context.logger.error("the dashboard could not write to its store", { error: errorCode(error) });
      return false;
    }
  }
}
