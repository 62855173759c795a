// Turns a call into the hashes that its run remembers, so that later results can be compared with it.
import { hash } from "node:crypto";
import type { MasterKey } from "../../base/keys/key.ts";
import { safeName } from "../../base/model/names.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { fieldKey, fieldName } from "../../calls/fields/field-names.ts";
import { IN_PROGRESS, ONLY_BEGUN, RUNNING } from "../../calls/fields/vocabulary.ts";
import type { Call } from "../../calls/model/call.ts";
import type { LearnedTool } from "../../calls/profile/learned-tool.ts";
import type { ToolProfile } from "../../calls/profile/profile.ts";
import { entitiesOf, type ToolContract, type ToolContracts } from "../../sdk/tools/contracts.ts";
import { isWrite, writeTargetsOf, type Effect } from "./effect.ts";
import type { HashedCall, HashedFact, HashedRecord } from "./memory.ts";
import { sipHash } from "./memory-v1.ts";
import { isOneWord, isQualifier, type RecordFact, type ResultRecord } from "./positions.ts";
import { recordsOf } from "./records.ts";

const ADDRESS = /[.:]/;
const PROGRESS_FIELD =
  /(?:^|_)(?:progress|percent_(?:complete|done)|(?:completion|complete)_(?:percent|percentage|pct))(?:_|$)/;

/** One call, and what is known of its tool. */
export interface CallWithTool {
  readonly call: Call;
  readonly contract: ToolContract;
  /** As `toolKey` gives it. */
  readonly tool: string;
  readonly learned: LearnedTool | undefined;
  readonly profile: ToolProfile;
  readonly effect: Effect;
}

/** Finds the records in results, and hashes them. */
export class ResultHasher {
  /** These hashes never leave the collector. */
  readonly #hash: (text: string) => string;
  readonly safeName: (text: string) => string;
  readonly #hashName = memoizeByName((name) => this.#hash(name).slice(0, 8));
  readonly #safePath = memoizeByName((path) => path.replace(/[^.,#*[\]]+/g, this.safeName));
  /** The values of the result that is being hashed, since its records share many. It is emptied after each result. */
  readonly #hashes = new Map<string, string>();
  readonly #idFields: ReadonlySet<string>;

  constructor(tools: ToolContracts, key: MasterKey, usesSipHash = false) {
    const secret = key.derive("calibration memory");
    const prefix = secret.toString("base64url");
    this.#hash = (text) =>
      usesSipHash ? sipHash(secret, text) : hash("sha256", prefix + text, "base64url").slice(0, 11);
    this.safeName = memoizeByName((text) => safeName(text, key.hash));
    this.#idFields = new Set([...tools.entries.values()].flatMap(entitiesOf).flat().map(fieldKey));
  }

  /** `isCut` says that the result held more than is read. */
  hash(subject: CallWithTool, isAnswered: boolean): { hashed: HashedCall; isCut: boolean } {
    const { call, contract, tool, profile, effect } = subject;
    const entities = entitiesOf(contract).map((fields) => fields.map(fieldKey));
    const declared = { entities, fields: this.#idFields };
    const read = isAnswered && typeof call.result === "object" ? recordsOf(call, declared) : undefined;
    const found = read?.records ?? [];
    const records = found
      .filter(({ facts }) => facts.size > 0)
      .map((record) => this.#record(record, subject))
      .filter(({ facts }) => facts.length > 0);
    this.#hashes.clear();

    const named = effect === "read" ? undefined : writeTargetsOf(call, contract, profile);
    // A write reaches what its result names too: a refund of an order moves its customer's balance.
    if (named) for (const { ids } of found) for (const { value } of ids) named.add(value);
    const targets = named && [...named].map(this.#hash);
    const size = records.reduce(
      (sum, { facts, ids, qualifiers }) =>
        sum + 1 + facts.length + (Object.keys(ids).length + Object.keys(qualifiers).length) / 2,
      3 + (targets?.length ?? 0) / 4,
    );
    const { id, spanId, startMs, endMs } = call;
    const name = this.#hashName(call.name);
    const server = call.server === undefined || ADDRESS.test(call.server) ? undefined : this.#hashName(call.server);
    const hashed = { id, spanId, tool, name, server, startMs, endMs, effect, targets, records, size, outcome: {} };
    return { hashed, isCut: read?.isCut ?? false };
  }

  #hashValue(value: string): string {
    const hashed = this.#hashes.get(value) ?? this.#hash(value);
    this.#hashes.set(value, hashed);
    return hashed;
  }

  #record({ kinds, identity, at, ids, qualifiers, facts }: ResultRecord, subject: CallWithTool): HashedRecord {
    const hashAll = (values: Iterable<readonly [string, string]>): Record<string, string> => {
      const byName: Record<string, string> = {};
      for (const [key, value] of values) byName[this.#hashName(key)] = this.#hashValue(value);
      return byName;
    };
    const fields = identity.ids.map(({ field, written }) => (isOneWord(written) ? field : "*")).sort();
    const inOrder = identity.ids.toSorted((a, b) => (this.#hashName(a.field) < this.#hashName(b.field) ? -1 : 1));
    const isRunning = [...facts.values()].some((fact) => fact && !fact.part && RUNNING.has(fact.value.slice(1)));
    return {
      id: inOrder.map(({ value }) => this.#hashValue(value)).join(),
      kinds: kinds.map((keys) => keys.map(this.#hashName).sort().join()),
      standing: identity.standing,
      at: this.#safePath(`${at}#${fields.join()}`),
      ids: hashAll(ids.map(({ key, value }) => [key, value])),
      qualifiers: hashAll(qualifiers),
      qualifiedBy: [...qualifiers.keys()].filter(isQualifier),
      facts: [...facts]
        .map(([name, fact]) => fact && this.#fact(name, fact, isRunning, subject))
        .filter((fact) => !!fact),
    };
  }

  #fact(name: string, fact: RecordFact, isRunning: boolean, subject: CallWithTool): HashedFact | undefined {
    const { call, contract, effect } = subject;
    const isListed = (fields: readonly string[] | undefined): boolean | undefined =>
      fields?.some((field) => fieldName(field).key === name || fieldKey(field) === fieldKey(fact.path));
    if (isListed(contract.may_change)) return undefined;
    const [numeric, word] = [fact.value.startsWith("n"), fact.value.slice(1)];
    const isPercentage = typeof fact.written === "string" && fact.written.trimEnd().endsWith("%");
    const inProgress = numeric
      ? isRunning || isPercentage || PROGRESS_FIELD.test(name)
      : IN_PROGRESS.has(word) || (isWrite(effect) && ONLY_BEGUN.has(word));
    return {
      name: this.#hashName(name),
      path: this.safeName(fact.path),
      value: this.#hashValue(fact.value),
      numeric: numeric || undefined,
      generic: fact.isGeneric || undefined,
      requested: isListed(call.hints.fieldsRequested) || undefined,
      inProgress: inProgress || undefined,
      part: fact.part && this.#hashValue(fact.part),
    };
  }
}
