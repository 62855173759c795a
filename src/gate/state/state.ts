import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { StateFolder } from "../../base/keys/state-folder.ts";
import { errorCode, UserError } from "../../base/util/errors.ts";
import type { HashedCall } from "../../judge/calibration/memory.ts";
import type { CallValues } from "../../judge/flow/known-values.ts";
import { currentDataFile } from "../../platform/store/data-files.ts";
import { isSafeToOpen, type Database } from "../../platform/store/database.ts";
import { versionedFolder } from "../../platform/store/format.ts";
import { profileFile } from "../../platform/store/profile-store.ts";
import { SealedDatabase } from "../../platform/store/sealed-database.ts";
import { Sealer } from "../../platform/store/sealed-record.ts";
import type { Clock, Logger } from "../../sdk/components/context.ts";
import type { Halt, Label, Mark, Opinions } from "./records.ts";
import { RunLog } from "./run-log.ts";
import { openShared, SharedDatabase } from "./shared-database.ts";
import { TtlStore } from "./ttl-store.ts";

const FORMAT_VERSION = 1;
const MiB = 2 ** 20;
/** How long labels and opinions are kept. */
export const EVIDENCE_MS = 90 * 864e5;
/** How long the state counts as failing after a fault, and how seldom faults are logged. */
const FAULT_MS = 60_000;

const DATABASES = ["calls", "halts"] as const;
type DatabaseName = (typeof DATABASES)[number];

export interface GateStateOptions {
  /** `dir` is empty where there is none. */
  readonly folder: Pick<StateFolder, "dir" | "key">;
  readonly clock: Clock;
  readonly logger?: Logger;
  /** Set by a gate, which must keep answering: a fault is logged, and it goes on from memory. Otherwise a fault throws. */
  readonly toleratesFaults?: boolean;
  /** What `probeGateFiles` has just answered. */
  readonly isProbed?: boolean;
}

/** All that the gates on one machine share, with each other and with the people who run them. */
export class GateState {
  /** Written on every call, and so not flushed to disk. */
  readonly calls: SharedDatabase;
  /** What each run's results said, to find contradictions. */
  readonly results: RunLog<HashedCall>;
  /** The values that each run's calls held, to find flows. */
  readonly values: RunLog<CallValues>;
  readonly marks: TtlStore<Mark>;
  readonly opinions: TtlStore<Opinions>;
  readonly #decisions: SharedDatabase;
  readonly #halts: TtlStore<Halt>;
  readonly #labels: TtlStore<Label>;
  /** When each database was found damaged. It is kept in the file that took its place. */
  readonly #losses: Record<DatabaseName, TtlStore<number>>;
  readonly #clock: Clock;
  #failingUntilMs: number;

  /** A database is undefined where it could not be opened. */
  constructor(calls: Database | undefined, decisions: Database | undefined, options: GateStateOptions) {
    const { folder, clock, logger, toleratesFaults } = options;
    let loggedAtMs = -Infinity;
    const onFault = (error: unknown): void => {
      const code = errorCode(error);
      const isDamage = code === "DamagedRecord";
      if (!toleratesFaults && !isDamage) {
        throw new UserError(`cannot use the gates' state in ${folder.dir} (${code}). Check its disk and permissions.`);
      }
      // The other records may be sound, and the reader of a damaged one gets a safe stand-in for it.
      if (!isDamage) this.#failingUntilMs = Math.max(this.#failingUntilMs, clock() + FAULT_MS);
      // A full disk fails on every call, and would flood the log.
      if (clock() - loggedAtMs < FAULT_MS) return;
      loggedAtMs = clock();
      logger?.error("the gates' shared state failed; other gates' calls and halts may be missed", { code });
    };
    const sealer = new Sealer([folder.key], "gate");
    this.calls = new SharedDatabase(calls && new SealedDatabase(calls, sealer), onFault);
    this.#decisions = new SharedDatabase(decisions && new SealedDatabase(decisions, sealer), onFault);
    const ofCalls = { database: this.calls, clock };
    const ofDecisions = { database: this.#decisions, clock };
    this.results = new RunLog("results", 32 * MiB, ofCalls);
    this.values = new RunLog("values", 64 * MiB, ofCalls);
    this.marks = new TtlStore("mark", 32 * MiB, ofCalls);
    this.opinions = new TtlStore("opinion", 64 * MiB, ofCalls);
    this.#halts = new TtlStore("halt", 32 * MiB, ofDecisions);
    this.#labels = new TtlStore("label", 32 * MiB, ofDecisions);
    this.#losses = { calls: new TtlStore("loss", MiB, ofCalls), halts: new TtlStore("loss", MiB, ofDecisions) };
    this.#clock = clock;
    this.#failingUntilMs = calls && decisions ? -Infinity : Infinity;
  }

  get isFailing(): boolean {
    return this.#clock() < this.#failingUntilMs;
  }

  noteLoss(database: DatabaseName): void {
    this.#losses[database].put(database, this.#clock(), this.#clock() + EVIDENCE_MS);
  }

  /** Whether a damaged database took records with it that would still count, if they last for `lifetimeMs`. */
  hasLost(database: DatabaseName, lifetimeMs: number): boolean {
    return this.#clock() < (this.#losses[database].get(database, Infinity) ?? -Infinity) + lifetimeMs;
  }

  /** The damaged databases whose loss nobody has accepted. */
  losses(): { database: DatabaseName; atMs: number }[] {
    return DATABASES.flatMap((database) => {
      const atMs = this.#losses[database].get(database, this.#clock());
      return atMs === undefined ? [] : [{ database, atMs }];
    });
  }

  acceptLoss(database: DatabaseName): void {
    this.#losses[database].remove(database);
  }

  halt(halt: Halt): void {
    this.#halts.put(halt.runId, halt, halt.expiresMs);
  }

  /** A run whose record cannot be read counts as halted. */
  haltOf(runId: string): Halt | undefined {
    const atMs = this.#clock();
    return this.#halts.get(runId, { runId, spanId: "", tool: "", rule: "unreadable_state", atMs, expiresMs: atMs });
  }

  /** Latest first. */
  halts(): Halt[] {
    const halts = this.#halts.keys().flatMap((runId) => this.haltOf(runId) ?? []);
    return halts.sort((a, b) => b.atMs - a.atMs);
  }

  /** The writes that went out and whose outcome nobody knows, those still under way included. */
  uncertainWrites(): (Mark & { runId: string })[] {
    return this.marks.keys("write ").flatMap((key) => {
      const mark = this.marks.get(key);
      return mark ? [{ ...mark, runId: key.split(" ")[1]! }] : [];
    });
  }

  /** Lifts a run's halt, frees its uncertain writes and accepts a gap in its values. False where it had none. */
  release(runId: string): boolean {
    if (!/^[\da-f]{32}$/.test(runId)) return false;
    const writes = this.marks.keys(`write ${runId}`).filter((key) => this.marks.get(key));
    for (const key of writes) this.marks.remove(key);
    const wasHalted = this.haltOf(runId) !== undefined;
    if (wasHalted) this.#halts.remove(runId);
    return this.values.acceptGap(runId) || wasHalted || writes.length > 0;
  }

  setLabel(traceId: string, spanId: string, label: Label | undefined): void {
    if (label) this.#labels.put(`${traceId} ${spanId}`, label, this.#clock() + EVIDENCE_MS);
    else this.#labels.remove(`${traceId} ${spanId}`);
  }

  labelOf(traceId: string, spanId: string): Label | undefined {
    return this.#labels.get(`${traceId} ${spanId}`);
  }

  sweep(): void {
    const stores = [this.results, this.values, this.marks, this.opinions, this.#halts, this.#labels];
    for (const store of stores) store.sweep();
  }

  async close(): Promise<void> {
    await Promise.all([this.calls.close(), this.#decisions.close()]);
  }
}

/** Hashes made with two keys never match, so each key has a folder of its own. */
const folderOfKey = ({ dir, key }: GateStateOptions["folder"]): string =>
  join(versionedFolder(dir, "gate", FORMAT_VERSION), key.derive("key id").toString("hex", 0, 4));

/** Whether the gates' files are all sound. One probe is quicker than one for each, which follows only if it fails. */
export async function probeGateFiles(folder: GateStateOptions["folder"], withProfiles = false): Promise<boolean> {
  try {
    const folders = DATABASES.map((name) => join(folderOfKey(folder), name)).filter(existsSync);
    const files = folders.map(currentDataFile).concat(withProfiles ? profileFile(folder.dir) : []);
    return await isSafeToOpen(...files.filter(existsSync));
  } catch {
    // Opening the files meets the same fault, and reports it.
    return false;
  }
}

function prepareFolder({ folder, logger }: GateStateOptions): string {
  const own = folderOfKey(folder);
  if (readdirSync(dirname(own)).some((other) => other !== basename(own))) {
    logger?.warn("gates with another SPANWARD_KEY use this state folder, and share nothing with this process");
  }
  // Version 0.1.0 kept the calls of the last hour in files of their own.
  rmSync(join(own, "steps"), { recursive: true, force: true });
  return own;
}

export async function openGateState(options: GateStateOptions): Promise<GateState> {
  const { folder, logger, toleratesFaults } = options;
  if (folder.dir === "") {
    logger?.error("this gate remembers alone: the calls and halts of other gates and of earlier starts are not seen");
    return new GateState(undefined, undefined, options);
  }
  const isProbed = options.isProbed ?? (await probeGateFiles(folder));
  let root: string | undefined;
  const damaged: DatabaseName[] = [];
  const open = async (name: DatabaseName, flush: boolean, lost: string): Promise<Database | undefined> => {
    try {
      return await openShared(join((root ??= prepareFolder(options)), name), { flush, isProbed }, (file) => {
        damaged.push(name);
        logger?.error(`the gates' state was damaged: ${lost}. Restart any gate that is still running`, { file });
      });
    } catch (error) {
      const problem =
        error instanceof UserError
          ? error.message
          : `cannot open the gates' state in ${folder.dir} (${errorCode(error)})`;
      if (!toleratesFaults) throw new UserError(problem);
      logger?.error(`this gate remembers alone: ${name} of other gates and of earlier starts are not seen`, {
        problem,
      });
      return undefined;
    }
  };
  const [calls, decisions] = await Promise.all([
    open("calls", false, "earlier calls, uncertain writes, idempotency keys and opinions are forgotten"),
    open("halts", true, "halts and labels are lost"),
  ]);
  const state = new GateState(calls, decisions, options);
  for (const name of damaged) state.noteLoss(name);
  return state;
}
