import type { Batch } from "../../base/model/batch.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { LearnedTool } from "../../calls/profile/learned-tool.ts";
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

/** A vault that lets the dashboard show content sets this, perhaps after the dashboard has opened. */
export interface VaultLink {
  readContent?: ContentReader;
}

/** Opens a store when it is first asked for, and again at the next request if that failed. */
function lazyStore<Store extends { close(): Promise<void> }>(open: () => Promise<Store>) {
  let opening: Promise<Store> | undefined;
  const get = (): Promise<Store> =>
    (opening ??= open().catch((error: unknown) => {
      opening = undefined;
      throw error;
    }));
  return { get, close: async () => (await opening?.catch(() => undefined))?.close() };
}

/** The dashboard's stores, and the work that keeps them current. */
export class Dashboard {
  readonly context: ExtensionContext;
  readonly settings: DashboardSettings;
  readonly database: SealedDatabase;
  readonly runs: RunStore;
  readonly incidents: Incidents;
  readonly vault: VaultLink;
  /** What the gates on this state folder share: halted runs, and labels. */
  readonly gates = lazyStore(async () => {
    const { stateDir: dir, key, clock, logger } = this.context;
    return (await import("../../gate/state/state.ts")).openGateState({ folder: { dir, key }, clock, logger });
  });
  /** What the collector and the gates on this state folder have learned of tools. */
  readonly profiles = lazyStore(() => ProfileStore.open<LearnedTool>(this.context));
  /** Counts writes, so that a page can tell when to read again. */
  changes = 0;
  readonly #space: DiskSpace;
  readonly #webhook: Webhook | undefined;
  readonly #ticker: NodeJS.Timeout;

  static async open(settings: DashboardSettings, context: ExtensionContext, vault: VaultLink): Promise<Dashboard> {
    const store = await openStore(context.stateDir, context.keys, context.logger);
    const { webhook } = settings.incidents;
    const sender = webhook && new (await import("../incidents/webhook.ts")).Webhook(store, webhook, context);
    return new Dashboard(store, settings, context, vault, sender);
  }

  private constructor(
    store: SealedDatabase,
    settings: DashboardSettings,
    context: ExtensionContext,
    vault: VaultLink,
    webhook?: Webhook,
  ) {
    const { retention: retentionMs, max_size, incidents } = settings;
    const timing = { stuckAfterMs: incidents.stuck_after, graceMs: incidents.grace, retentionMs };
    this.context = context;
    this.settings = settings;
    this.database = store;
    this.vault = vault;
    this.#space = new DiskSpace(store, context.logger);
    const maxBytes = (): number => Math.min(max_size, this.#space.expendableBytes);
    this.runs = new RunStore(store, { retentionMs, maxBytes }, context.clock);
    this.incidents = new Incidents(store, timing, context.clock, webhook);
    this.#webhook = webhook;
    this.#ticker = setInterval(() => this.#tick(), TICK_MS).unref();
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

  #tick(): void {
    this.#write(() => this.runs.expire());
    this.#write(() => this.runs.reindex());
    this.#write(() => this.incidents.change((tracker) => tracker.tick()));
    void this.#space.compactIfDue(this.runs.size.bytes / PAGE_SLACK, Infinity);
  }

  async close(): Promise<void> {
    clearInterval(this.#ticker);
    await this.#webhook?.close();
    await this.gates.close();
    await this.profiles.close();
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
