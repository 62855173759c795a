import { isJsonObject, type Json, type JsonObject } from "../../src/base/json/json.ts";
import { walkJson } from "../../src/base/json/walk.ts";
import { isScrubbed } from "../../src/base/text/secret-marker.ts";
import { append } from "../../src/base/util/group-by.ts";
import { fieldName } from "../../src/calls/fields/field-names.ts";
import type { Call, TracedCall } from "../../src/calls/model/call.ts";
import { isEmptyAnswer } from "../../src/judge/calibration/empty-answer.ts";
import { findField } from "../../src/judge/calibration/find-field.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";
import type { ToolContracts } from "../../src/sdk/tools/contracts.ts";
import { fill, toText, valueAtPath } from "../../src/sdk/tools/template.ts";
import type { ReadBackSettings } from "../../src/sdk/tools/verify-settings.ts";
import { needsVerifying } from "./verdict.ts";
import type { Observation } from "./verification.ts";
import { valuesNamedBy } from "./overwrites.ts";

/** A write that no call has read back yet. It holds hashes and no content, as it is stored with the trace's memory. */
export interface AwaitedWrite {
  /** A hash of the call's id. */
  readonly call: string;
  readonly spanId: string;
  readonly tool: string;
  readonly server: string | undefined;
  readonly startMs: number;
  readonly endMs: number;
  verdict: LayerVerdict;
  /** Hashes of the whole key, of its last value, and of each expected value. */
  readonly key: string;
  readonly subject: string;
  readonly expected: readonly (readonly [field: string, hash: string])[];
  overtaken?: true;
}

/** JavaScript SDKs round a span's start down to the millisecond, and not its end. */
const START_ROUNDING_MS = 1;

/** Letter case does not count, and neither does `"5.0"` against `5`. */
function normalized(text: string): string {
  const plain = text.trim().toLowerCase();
  return /^-?\d{1,32}\.\d{1,32}$/.test(plain) ? plain.replace(/\.?0+$/, "") : plain;
}

function recordsIn(result: Json | undefined): JsonObject[] {
  const records: JsonObject[] = [];
  walkJson(result, ({ value }) => {
    if (isJsonObject(value)) records.push(value);
  });
  return records;
}

/** A field of the record itself, in any spelling. One nested in it may belong to another record. */
function ownField(record: JsonObject, field: string): Json | undefined {
  const { key } = fieldName(field);
  return Object.entries(record).find(([written]) => fieldName(written).key === key)?.[1];
}

/** Pairs writes with the later calls that read their records. Give it a trace's calls in start order. */
export class ReadBacks {
  readonly #tools: ToolContracts;
  readonly #hash: (text: string) => string;
  readonly #byKey = new Map<string, AwaitedWrite>();
  readonly #byCall = new Map<string, AwaitedWrite>();
  readonly #bySubject = new Map<string, AwaitedWrite[]>();
  readonly #settingsInUse = new Set<ReadBackSettings>();

  constructor(tools: ToolContracts, hash: (text: string) => string, remembered: readonly AwaitedWrite[]) {
    this.#tools = tools;
    this.#hash = hash;
    for (const write of remembered) this.#add(write);
  }

  awaited(): AwaitedWrite[] {
    return [...this.#byKey.values()];
  }

  /** Awaits a read of what this call wrote. False when the call lacks a value that the read-back needs. */
  expectRead(call: TracedCall, verdict: LayerVerdict, settings: ReadBackSettings): boolean {
    const key = Object.values(settings.key).map((source) => fill(source, call)?.text);
    const keyHash = this.#keyOf(settings, key);
    if (keyHash === undefined) return false;
    const expected: [string, string][] = [];
    for (const [field, source] of Object.entries(settings.expect)) {
      const value = fill(source, call)?.text;
      if (value === undefined) return false;
      expected.push([field, this.#valueHash(value)]);
    }
    const { name: tool, startMs, endMs } = call;
    const spanId = call.supersedes ?? call.spanId;
    const server = this.#tools.for(tool).server ?? call.server;
    const hashes = { call: this.#hash(call.id), key: keyHash, subject: this.#valueHash(key.at(-1) ?? ""), expected };
    this.#add({ ...hashes, spanId, tool, server, startMs, endMs, verdict });
    return true;
  }

  /** Gives a write that is already awaited its corrected verdict. False when it is not awaited. */
  revise(callHash: string, verdict: LayerVerdict): boolean {
    const write = this.#byCall.get(callHash);
    if (!write || this.#byKey.get(write.key) !== write) return false;
    write.verdict = verdict;
    if (!needsVerifying(verdict)) this.settle(write);
    return true;
  }

  /** Marks the earlier writes to the records that this call names. A record that then differs proves nothing of them. */
  noteOverwrite(call: Call): void {
    if (this.#bySubject.size === 0) return;
    for (const value of valuesNamedBy(call)) {
      const subject = this.#valueHash(value);
      const writes = this.#bySubject.get(subject) ?? [];
      for (const write of writes) if (write.startMs < call.startMs) write.overtaken = true;
      const latest = writes.filter((write) => !write.overtaken);
      this.#bySubject.set(subject, latest);
    }
  }

  /** What this call shows about earlier writes. They stay awaited until `settle` is called. */
  read(call: Call): Map<AwaitedWrite, Observation> {
    const answers = new Map<AwaitedWrite, Observation>();
    for (const settings of this.#settingsInUse) {
      if (settings.tool !== call.name) continue;
      const fields = Object.keys(settings.key);
      const writeFor = (values: (Json | undefined)[]): AwaitedWrite | undefined => {
        const write = this.#byKey.get(this.#keyOf(settings, values) ?? "");
        const isBefore = write && write.startMs < call.startMs && write.endMs <= call.startMs + START_ROUNDING_MS;
        return isBefore && !answers.has(write) && this.#settingsOf(write) === settings ? write : undefined;
      };
      const asked = writeFor(fields.map((field) => findField(call.arguments ?? null, field)[0]));
      if (asked && isEmptyRead(call, settings)) answers.set(asked, missing(settings));
      for (const record of recordsIn(call.ending === "returned" ? call.result : undefined)) {
        const write = writeFor(fields.map((field) => valueAtPath(record, field) ?? ownField(record, field)));
        if (write) answers.set(write, settings.deleted ? { reason: "mismatch" } : this.#compare(write, record));
      }
      if (!asked || answers.has(asked) || call.ending !== "returned" || call.result === undefined) continue;
      // The result does not repeat the key, so only the expected fields can show that it is the record at all.
      const result = call.result;
      const showsOthers = fields.some((field) => findField(result, field).some((value) => value !== undefined));
      const canCompare = !showsOthers && !settings.deleted && asked.expected.length > 0;
      answers.set(asked, canCompare ? this.#compare(asked, result) : { reason: "inconclusive" });
    }
    return answers;
  }

  settle(write: AwaitedWrite): void {
    this.#byKey.delete(write.key);
  }

  #compare({ expected }: AwaitedWrite, record: Json): Observation {
    let reason: Observation["reason"] = "confirmed";
    for (const [field, hash] of expected) {
      const found = findField(record, field)
        .filter((value) => value !== undefined)
        .map(toText);
      if (found.length === 0 || found.some(isScrubbed)) reason = "inconclusive";
      else if (!found.some((value) => this.#valueHash(value) === hash)) return { reason: "mismatch" };
    }
    return { reason };
  }

  /** Only the latest write to a record can be read back. */
  #add(write: AwaitedWrite): void {
    const settings = this.#settingsOf(write);
    if (!settings || (this.#byKey.get(write.key)?.startMs ?? -Infinity) > write.startMs) return;
    this.#settingsInUse.add(settings);
    this.#byKey.set(write.key, write);
    this.#byCall.set(write.call, write);
    append(this.#bySubject, write.subject, write);
  }

  #settingsOf(write: AwaitedWrite): ReadBackSettings | undefined {
    return this.#tools.for(write.tool).verify?.read_back;
  }

  #keyOf({ tool, key }: ReadBackSettings, values: (Json | undefined)[]): string | undefined {
    if (values.some((value) => value == null || value === "")) return undefined;
    return this.#hash(
      JSON.stringify([tool, Object.keys(key), values.map((value) => normalized(toText(value ?? null)))]),
    );
  }

  #valueHash(value: string): string {
    return this.#hash(normalized(value));
  }
}

function isEmptyRead(call: Call, { expect }: ReadBackSettings): boolean {
  const { ending, evidence, result } = call;
  if (ending === "failed") return evidence.some(({ cause }) => cause === "not_found");
  if (ending !== "returned" || result === undefined) return false;
  return (
    result === null || (isJsonObject(result) && result.found === false) || isEmptyAnswer(call, Object.keys(expect))
  );
}

/** The confidence is low, because "not found" is also what a reader without access gets. */
const missing = ({ deleted }: ReadBackSettings): Observation => ({
  reason: deleted ? "confirmed" : "not_found",
  confidence: "low",
});
