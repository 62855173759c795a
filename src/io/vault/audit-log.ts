// Each entry is sealed under its number and holds the hash of the one before. The vault's own record holds the last
// hash, so an entry cannot be changed, moved or removed unnoticed without the key.
import { createHash } from "node:crypto";
import { ordinal, type SealedDatabase } from "../../platform/store/sealed-database.ts";

export interface AuditEvent {
  readonly action: "configure" | "read" | "refuse" | "purge";
  readonly reader?: string | undefined;
  /** The operating system's account. */
  readonly user?: string | undefined;
  readonly ref?: string | undefined;
  readonly reason?: string;
  /** Spans and log records that were read or deleted. */
  readonly items?: number;
  readonly readers?: readonly string[];
}

interface AuditEntry extends AuditEvent {
  readonly number: number;
  readonly time: string;
  readonly previous: string;
}

export interface AuditHead {
  readonly entries: number;
  readonly hash: string;
}

export interface AuditReport {
  readonly entries: AuditEntry[];
  readonly head: AuditHead;
  /** The numbers of the entries that are missing or changed. */
  readonly broken: number[];
}

export const EMPTY_LOG: AuditHead = { entries: 0, hash: "" };

const hashOf = (entry: AuditEntry): string => createHash("sha256").update(JSON.stringify(entry)).digest("hex");
const keyOf = (number: number): string => `audit/${ordinal(number)}`;

export function appendToLog(database: SealedDatabase, head: AuditHead, event: AuditEvent, nowMs: number): AuditHead {
  const entry = { number: head.entries + 1, time: new Date(nowMs).toISOString(), ...event, previous: head.hash };
  database.putJson(keyOf(entry.number), entry);
  return { entries: entry.number, hash: hashOf(entry) };
}

export function readLog(database: SealedDatabase, head: AuditHead): AuditReport {
  const all = Array.from({ length: head.entries }, (_, index) => database.getJson<AuditEntry>(keyOf(index + 1)));
  const broken = all.flatMap((entry, index) => {
    const expected = index + 1 < all.length ? all[index + 1]?.previous : head.hash;
    return entry && (expected === undefined || expected === hashOf(entry)) ? [] : [index + 1];
  });
  // An entry beyond the head means that the head was put back to an older one.
  if (database.has(keyOf(head.entries + 1))) broken.push(head.entries + 1);
  return { entries: all.filter((entry) => entry !== undefined), head, broken };
}
