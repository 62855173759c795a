import { createHash } from "node:crypto";
import type { LogRecord } from "../../base/model/log.ts";
import type { Span } from "../../base/model/span.ts";
import { decodeOwn, encodeProto } from "../../base/otlp/codec.ts";
import { UserError } from "../../base/util/errors.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { ordinal, type SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { Clock } from "../../sdk/components/context.ts";
import { appendToLog, EMPTY_LOG, readLog, type AuditEvent, type AuditHead, type AuditReport } from "./audit-log.ts";
import type { RecordKeys } from "./record-keys.ts";

export const STATE_KEY = "state";
/** Where log records that belong to no trace are filed. */
const NO_TRACE = "0".repeat(32);
/** What a record costs beyond its body: its key, its two seals and its index entry. */
const RECORD_OVERHEAD_BYTES = 400;
/** A full vault frees a tenth, so that it does not write an audit entry for every batch. */
const FILL_AFTER_EVICTION = 0.9;

export type VaultBatch = { signal: "traces"; items: Span[] } | { signal: "logs"; items: LogRecord[] };

export interface VaultPolicy {
  readonly retentionMs: number;
  readonly maxBytes: number;
  readonly readers: readonly { name: string; tokenHash: string; mayPurge: boolean }[];
}

/** Who asks, and for what: a trace id, `<trace id>/<span id>`, or nothing for the whole vault. */
export interface VaultRequest {
  readonly token: string | undefined;
  readonly user: string | undefined;
  readonly ref: string | undefined;
}

interface State {
  policy: VaultPolicy;
  sequence: number;
  bytes: number;
  audit: AuditHead;
}

/** Under `index/<sequence>`, oldest first. An erasure is one too, with no body, so that it expires like the rest. */
interface IndexEntry {
  readonly sequence: number;
  readonly traceId: string;
  readonly signal: VaultBatch["signal"] | "erased";
  readonly storedAtMs: number;
  readonly items: number;
  readonly bytes: number;
}

export const hashToken = (token: string): string => createHash("sha256").update(token).digest("hex");

const bodyKey = ({ traceId, signal, sequence }: IndexEntry): string =>
  signal === "erased" ? `erased/${traceId}` : `trace/${traceId}/${ordinal(sequence)}`;

/** Full payloads by trace id. Every operation is one transaction, with its audit entry. */
export class Vault {
  readonly #database: SealedDatabase;
  readonly #keys: RecordKeys;
  readonly #clock: Clock;

  constructor(database: SealedDatabase, keys: RecordKeys, clock: Clock) {
    this.#database = database;
    this.#keys = keys;
    this.#clock = clock;
  }

  /** The collector stores its config's policy, so that a reader cannot bring a config of their own. */
  configure(policy: VaultPolicy): void {
    this.#database.transaction(() => {
      const state = this.#database.getJson<State>(STATE_KEY);
      if (JSON.stringify(state?.policy) === JSON.stringify(policy)) return;
      const next = { sequence: 0, bytes: 0, audit: EMPTY_LOG, ...state, policy };
      this.#audit(next, { action: "configure", readers: policy.readers.map(({ name }) => name) });
      this.#database.putJson(STATE_KEY, next);
    });
  }

  /** Returns how many items were left out because their trace has been erased. */
  store({ signal, items }: VaultBatch): number {
    return this.#change((state) => {
      const byTrace = groupBy<Span | LogRecord, string>(items, ({ traceId }) => traceId || NO_TRACE);
      const groups = [...byTrace].filter(([traceId]) => !this.#database.has(`erased/${traceId}`));
      const bodies = groups.map(([, members]) => encodeProto({ signal, items: members } as VaultBatch));
      const encrypted = this.#keys.encrypt(state.sequence, bodies);
      groups.forEach(([traceId, members], index) =>
        this.#add(state, traceId, signal, members.length, encrypted[index]!),
      );
      if (state.bytes > state.policy.maxBytes) {
        let excess = state.bytes - state.policy.maxBytes * FILL_AFTER_EVICTION;
        const oldest = this.#oldestWhile(({ bytes }) => (excess -= bytes) + bytes > 0);
        this.#audit(state, { action: "purge", reason: "size", items: this.#delete(state, oldest) });
      }
      return items.length - groups.reduce((stored, [, members]) => stored + members.length, 0);
    });
  }

  /** Deletes what is past the retention, and returns the number of items. */
  expire(): number {
    return this.#change((state) => {
      const cutoffMs = this.#clock() - state.policy.retentionMs;
      const items = this.#delete(
        state,
        this.#oldestWhile(({ storedAtMs }) => storedAtMs <= cutoffMs),
      );
      if (items > 0) this.#audit(state, { action: "purge", reason: "retention", items });
      return items;
    });
  }

  /** The read is in the audit log before anything is returned. */
  read(request: VaultRequest & { ref: string }): VaultBatch[] {
    return this.readAs(this.#admit(request, "read"), { user: request.user, ref: request.ref });
  }

  /** For a reader in the collector's own process, which has checked who asks. */
  readAs(reader: string, about: Pick<AuditEvent, "user" | "reason"> & { ref: string }): VaultBatch[] {
    this.expire();
    const [traceId = "", spanId] = about.ref.split("/");
    return this.#change((state) => {
      const batches = this.#entriesOf(traceId).flatMap((entry) => {
        const encrypted = this.#database.get(bodyKey(entry));
        if (!encrypted) throw new UserError("a record of this trace is damaged or was tampered with");
        const body = this.#keys.decrypt(entry.sequence, encrypted);
        if (!body || entry.signal === "erased") return [];
        const batch = decodeOwn(entry.signal, body) as VaultBatch;
        const items = batch.items.filter((item) => spanId === undefined || item.spanId === spanId);
        return items.length > 0 ? [{ ...batch, items } as VaultBatch] : [];
      });
      const items = batches.reduce((total, batch) => total + batch.items.length, 0);
      this.#audit(state, { action: "read", reader, ...about, items });
      return batches;
    });
  }

  /** Deletes one trace, and its spans that are still on their way, or with no `ref` everything. */
  erase(request: VaultRequest): number {
    const reader = this.#admit(request, "purge");
    const { ref, user } = request;
    return this.#change((state) => {
      const entries = ref === undefined ? this.#oldestWhile(() => true) : this.#entriesOf(ref);
      const items = this.#delete(
        state,
        entries.filter(({ signal }) => signal !== "erased"),
      );
      if (ref !== undefined && ref !== NO_TRACE && !this.#database.has(`erased/${ref}`)) {
        this.#add(state, ref, "erased", 0, Buffer.alloc(0));
      }
      this.#audit(state, { action: "purge", reason: "request", reader, user, ref, items });
      return items;
    });
  }

  auditLog(): AuditReport {
    return this.#change((state) => readLog(this.#database, state.audit));
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  /** Returns the reader's name. A refusal is committed to the audit log before it is thrown. */
  #admit({ token, user, ref }: VaultRequest, action: "read" | "purge"): string {
    const outcome = this.#change((state) => {
      const reader = token ? state.policy.readers.find(({ tokenHash }) => tokenHash === hashToken(token)) : undefined;
      if (reader && (action === "read" || reader.mayPurge)) return reader.name;
      const reason = reader ? "this reader may not purge" : token ? "the token is no reader's" : "no token was given";
      this.#audit(state, { action: "refuse", reason: `${action}: ${reason}`, reader: reader?.name, user, ref });
      const fix = reader ? "Give it `purge: true` in the config." : "Put a reader's token in SPANWARD_VAULT_TOKEN.";
      return new UserError(`refused: ${reason}. ${fix}`);
    });
    if (outcome instanceof UserError) throw outcome;
    return outcome;
  }

  #change<T>(change: (state: State) => T): T {
    return this.#database.transaction(() => {
      const state = this.#database.getJson<State>(STATE_KEY);
      if (!state)
        throw new UserError("the vault has not been set up. Run the collector with the vault exporter first.");
      const before = JSON.stringify(state);
      const result = change(state);
      if (JSON.stringify(state) !== before) this.#database.putJson(STATE_KEY, state);
      return result;
    });
  }

  #audit(state: State, event: AuditEvent): void {
    state.audit = appendToLog(this.#database, state.audit, event, this.#clock());
  }

  #add(state: State, traceId: string, signal: IndexEntry["signal"], items: number, body: Buffer): void {
    const bytes = body.length + RECORD_OVERHEAD_BYTES;
    const entry = { sequence: state.sequence++, traceId, signal, storedAtMs: this.#clock(), items, bytes };
    this.#database.putJson(`index/${ordinal(entry.sequence)}`, entry);
    this.#database.put(bodyKey(entry), body);
    state.bytes += bytes;
  }

  #entriesOf(traceId: string): IndexEntry[] {
    return [...this.#database.keys(`trace/${traceId}/`)].map((key) => this.#entry(`index/${key.split("/")[2]}`));
  }

  #oldestWhile(isWanted: (entry: IndexEntry) => boolean): IndexEntry[] {
    const entries: IndexEntry[] = [];
    for (const key of this.#database.keys("index/")) {
      const entry = this.#entry(key);
      if (!isWanted(entry)) break;
      entries.push(entry);
    }
    return entries;
  }

  #entry(key: string): IndexEntry {
    const entry = this.#database.getJson<IndexEntry>(key);
    if (!entry) throw new UserError("the vault's index is damaged or was tampered with");
    return entry;
  }

  #delete(state: State, entries: readonly IndexEntry[]): number {
    if (entries.length === 0) return 0;
    this.#keys.wipe(entries.map(({ sequence }) => sequence));
    for (const entry of entries) {
      this.#database.remove(`index/${ordinal(entry.sequence)}`);
      this.#database.remove(bodyKey(entry));
      state.bytes -= entry.bytes;
    }
    const [oldest] = this.#database.keys("index/");
    this.#keys.removeBefore(oldest === undefined ? state.sequence : this.#entry(oldest).sequence);
    return entries.reduce((total, { items }) => total + items, 0);
  }
}
