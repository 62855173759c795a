import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { StateFolder } from "../../base/keys/state-folder.ts";
import { errorCode, UserError } from "../../base/util/errors.ts";
import type { Database } from "../../platform/store/database.ts";
import { versionedFolder } from "../../platform/store/format.ts";
import { Sealer } from "../../platform/store/sealed-record.ts";
import type { Clock, Logger } from "../../sdk/components/context.ts";
import { openShared } from "./files.ts";
import { SharedLog } from "./log.ts";
import type { Halt, Label, Mark, Opinions, Step } from "./records.ts";
import { Shelf } from "./shelf.ts";

const FORMAT_VERSION = 1;
const MiB = 2 ** 20;
/** How long labels and opinions are kept. */
export const EVIDENCE_MS = 90 * 864e5;
const FAULT_SHOWS_MS = 60_000;

export interface GateStateOptions {
  /** `dir` is empty where there is none. */
  readonly folder: Pick<StateFolder, "dir" | "key">;
  readonly clock: Clock;
  readonly logger?: Logger;
  /** For a gate, which must go on: a fault is logged, and this process remembers alone. Otherwise a fault throws. */
  readonly carriesOn?: boolean;
}

/** Each is missing where it could not be opened. */
interface Places {
  readonly memory?: Database;
  readonly decisions?: Database;
  readonly stepsFolder?: string;
}

/** All that the gates on one machine share, with each other and with the people who run them. */
export class GateState {
  /** By run. It is written on every call, before the reply, and an append costs far less than a transaction. */
  readonly steps: SharedLog<Step>;
  readonly marks: Shelf<Mark>;
  readonly opinions: Shelf<Opinions>;
  /** The `tools` lines that would adopt an inferred block, by their hash. */
  readonly advice: Shelf<string>;
  readonly #halts: Shelf<Halt>;
  readonly #labels: Shelf<Label>;
  readonly #databases: (Database | undefined)[];
  readonly #clock: Clock;
  #faultAtMs: number | undefined;

  /** Only `decisions` is flushed to disk: the others may be written on every call. */
  constructor({ memory, decisions, stepsFolder }: Places, options: GateStateOptions) {
    const { folder, clock, logger, carriesOn } = options;
    let loggedAtMs = -Infinity;
    const onFault = (error: unknown): void => {
      const code = errorCode(error);
      if (!carriesOn && code !== "DamagedRecord") {
        throw new UserError(`cannot use the gates' state in ${folder.dir} (${code}). Check its disk and permissions.`);
      }
      this.#faultAtMs = clock();
      // A full disk fails on every call.
      if (this.#faultAtMs - loggedAtMs < FAULT_SHOWS_MS) return;
      loggedAtMs = this.#faultAtMs;
      logger?.error("the gates' shared state failed; other gates' calls and halts may be missed", { code });
    };
    const sealer = new Sealer([folder.key], "gate");
    const shelf = <T>(name: string, maxBytes: number, database: Database | undefined): Shelf<T> =>
      new Shelf(name, maxBytes, { database, sealer, clock, onFault });
    this.steps = new SharedLog(32 * MiB, { folder: stepsFolder, sealer, clock, onFault });
    this.marks = shelf("mark", 32 * MiB, memory);
    this.opinions = shelf("opinion", 64 * MiB, memory);
    this.advice = shelf("advice", MiB, memory);
    this.#halts = shelf("halt", 32 * MiB, decisions);
    this.#labels = shelf("label", 32 * MiB, decisions);
    this.#databases = [memory, decisions];
    this.#clock = clock;
  }

  get isFailing(): boolean {
    if (this.#databases.includes(undefined)) return true;
    return this.#faultAtMs !== undefined && this.#clock() - this.#faultAtMs < FAULT_SHOWS_MS;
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

  /** Lifts a run's halt, and lets its uncertain writes be repeated. False where it had neither. */
  release(runId: string): boolean {
    if (!/^[\da-f]{32}$/.test(runId)) return false;
    const writes = this.marks.keys(`write ${runId}`).filter((key) => this.marks.get(key));
    for (const key of writes) this.marks.remove(key);
    const wasHalted = this.haltOf(runId) !== undefined;
    if (wasHalted) this.#halts.remove(runId);
    return wasHalted || writes.length > 0;
  }

  setLabel(traceId: string, spanId: string, label: Label | undefined): void {
    if (label) this.#labels.put(`${traceId} ${spanId}`, label, this.#clock() + EVIDENCE_MS);
    else this.#labels.remove(`${traceId} ${spanId}`);
  }

  labelOf(traceId: string, spanId: string): Label | undefined {
    return this.#labels.get(`${traceId} ${spanId}`);
  }

  sweep(): void {
    for (const shelf of [this.marks, this.opinions, this.advice, this.#halts, this.#labels]) shelf.sweep();
  }

  async close(): Promise<void> {
    this.steps.close();
    this.opinions.fileAppended();
    await Promise.all(this.#databases.map(async (database) => database?.close()));
  }
}

/** Hashes made with two keys never match, so each key has a folder of its own. */
function folderFor({ folder: { dir, key }, logger }: GateStateOptions): string {
  const root = versionedFolder(dir, "gate", FORMAT_VERSION);
  const name = key.derive("key id").toString("hex", 0, 4);
  if (readdirSync(root).some((other) => other !== name)) {
    logger?.warn("gates with another SPANWARD_KEY use this state folder, and share nothing with this process");
  }
  return join(root, name);
}

export async function openGateState(options: GateStateOptions): Promise<GateState> {
  const { folder, logger, carriesOn } = options;
  if (folder.dir === "") {
    logger?.error("this gate remembers alone: the calls and halts of other gates and of earlier starts are not seen");
    return new GateState({}, options);
  }
  let root: string | undefined;
  const open = async (name: string, flush: boolean, lost: string): Promise<Database | undefined> => {
    try {
      return await openShared(join((root ??= folderFor(options)), name), flush, (file) =>
        logger?.error(`the gates' state was damaged: ${lost}. Restart any gate that is still running`, { file }),
      );
    } catch (error) {
      const problem =
        error instanceof UserError
          ? error.message
          : `cannot open the gates' state in ${folder.dir} (${errorCode(error)})`;
      if (!carriesOn) throw new UserError(problem);
      logger?.error(`this gate remembers alone: ${name} of other gates and of earlier starts are not seen`, {
        problem,
      });
      return undefined;
    }
  };
  const [memory, decisions] = await Promise.all([
    open("calls", false, "uncertain writes, idempotency keys and opinions are forgotten"),
    open("halts", true, "halted runs are no longer halted, and labels are lost"),
  ]);
  return new GateState({ memory, decisions, stepsFolder: memory && join(root!, "steps") }, options);
}
