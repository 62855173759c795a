import { safeName } from "../../base/model/names.ts";
import type { Call } from "../../calls/model/call.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import { decodingsOf } from "./decodings.ts";
import { Fingerprinter } from "./fingerprint.ts";
import type { Flow, Transformation } from "./flow.ts";
import { leavesOf, MAX_PAYLOAD_LENGTH, type Leaf } from "./leaves.ts";
import {
  bounded,
  NUMBERS_PER_RETURNED,
  NUMBERS_PER_SENT,
  type FlowMemory,
  type RememberedCall,
  type Source,
} from "./memory.ts";
import { pack, unpack } from "./packing.ts";
import { Said } from "./said.ts";
import { Sieve } from "./sieve.ts";
import { valueHash } from "./value-hash.ts";
import { ValueTable, type KnownValue, type Origin } from "./value-table.ts";
import { findValues, isIdKey, KINDS, PASSAGE_WORDS } from "./values.ts";
import type { Words } from "./words.ts";

export interface FlowOptions {
  readonly hash: (text: string) => string;
  readonly tools: ToolContracts;
}

/** All that is known of a call before it runs. */
export type ProposedCall = Pick<Call, "id" | "name" | "server" | "startMs" | "arguments">;

interface Match {
  readonly origin: Origin;
  readonly value: KnownValue;
  readonly spelling: string;
  readonly transformation: Transformation;
}

/** SDKs round a span's start to a millisecond, so a call can seem to start just before the one before it ended. */
export const CLOCK_SLACK_MS = 2;
/** `12 345` or `1-23-45` has the digits of 12345 by chance. */
const SHORT_DIGIT_GROUPS = /^[\d\s:/-]{1,8}$/;

/** Follows values from the results of one run's calls into the arguments of later ones. It does no I/O. */
export class FlowTracker {
  readonly #options: FlowOptions;
  readonly #fingerprinter: Fingerprinter;
  readonly #calls = new Map<string, RememberedCall>();
  readonly #values = new ValueTable();
  readonly #sieve = new Sieve();
  readonly #said: Said;
  #firstEndMs = Infinity;

  constructor(memory: FlowMemory, options: FlowOptions) {
    this.#options = options;
    this.#fingerprinter = Fingerprinter.for(options.hash);
    this.#said = new Said(memory.said, this.#fingerprinter);
    for (const call of memory.calls) this.recall(call);
  }

  /** What a later tracker needs in order to carry on. Its size is bounded; this tracker's own is not. */
  snapshot(): FlowMemory {
    return bounded({ calls: [...this.#calls.values()], said: this.#said.snapshot() });
  }

  /** Notes a message of the user's. A value that it holds does not come from a tool that returns it afterwards. */
  hear(text: string, atMs: number): void {
    this.#said.add(this.#fingerprinter.read(text.slice(0, MAX_PAYLOAD_LENGTH)), atMs);
  }

  /** Notes a call that has ended. Doing so twice changes nothing. */
  remember(call: Call, spanId = call.spanId): void {
    const earlier = this.#calls.get(call.id);
    if (!earlier && call.arguments === undefined && call.result === undefined) return;
    const { id, name: tool, startMs, endMs } = call;
    const source = { id, spanId, tool, server: this.#serverOf(call), startMs, endMs };
    if (earlier) this.recall({ ...earlier, source });
    const sent = earlier ? Array.from(unpack(earlier.sent)) : [];
    const returned = earlier ? Array.from(unpack(earlier.returned)) : [];
    const fields = earlier ? earlier.fields.slice() : [];
    this.#noteArguments(leavesOf(call.arguments), source, sent);
    this.#noteResult(leavesOf(call.result), source, returned, fields);
    if (sent.length + returned.length > 0) this.#keep({ source, sent: pack(sent), returned: pack(returned), fields });
  }

  /** Notes a call from another tracker's snapshot. */
  recall(call: RememberedCall): void {
    const { source, fields } = call;
    this.#keep(call);
    const sent = unpack(call.sent);
    for (let at = 0; at < sent.length; at += NUMBERS_PER_SENT) {
      this.#values.findOrAdd(sent[at]!, sent[at + 1]!).noteSent(source);
    }
    const returned = unpack(call.returned);
    for (let at = 0; at < returned.length; at += NUMBERS_PER_RETURNED) {
      const place = returned[at + 4]!;
      const field = fields[Math.floor(place / KINDS.length)]!;
      const origin = { source, field, kind: KINDS[place % KINDS.length]!, spelling: returned[at + 3]! };
      this.#values.findOrAdd(returned[at]!, returned[at + 1]!).noteReturned(origin);
      this.#sieve.add(returned[at + 2]!);
    }
  }

  /** The flows into a call's arguments from the calls that had ended when it started. */
  incoming(call: ProposedCall): Flow[] {
    if (call.startMs + CLOCK_SLACK_MS < this.#firstEndMs) return [];
    const { hash } = this.#options;
    const flows: Flow[] = [];
    let reported: Set<string> | undefined;
    for (const leaf of leavesOf(call.arguments)) {
      for (const { origin, value, spelling, transformation } of this.#matchesInLeaf(leaf, call)) {
        const { source, field, kind } = origin;
        const edge = `${source.id} ${field} ${leaf.path}`;
        // A copied text is one flow, however many passages it has.
        const identity = kind === "passage" ? edge : `${edge} ${value.high} ${value.low}`;
        if ((reported ??= new Set()).has(identity)) continue;
        reported.add(identity).add(edge);
        flows.push({
          sourceServer: source.server,
          sourceTool: source.tool,
          sourceCallId: source.id,
          sourceSpanId: source.spanId,
          sourceField: field,
          transformation,
          destinationServer: this.#serverOf(call),
          destinationArgument: safeName(leaf.path, hash),
          valueHash: valueHash(spelling, hash),
        });
      }
    }
    return flows;
  }

  #serverOf(call: ProposedCall): string | undefined {
    return this.#options.tools.for(call.name).server ?? call.server;
  }

  #keep(call: RememberedCall): void {
    this.#calls.set(call.source.id, call);
    this.#firstEndMs = Math.min(this.#firstEndMs, call.source.endMs);
  }

  #valueAt(words: Words, from: number, to: number): KnownValue {
    const { high, low } = this.#fingerprinter.of(words, from, to);
    return this.#values.findOrAdd(high, low);
  }

  #noteArguments(leaves: readonly Leaf[], source: Source, sent: number[]): void {
    for (const { text, key } of leaves) {
      const words = this.#fingerprinter.read(text);
      findValues(words, key, (from, to) => {
        const value = this.#valueAt(words, from, to);
        if (value.lastSentBy === source) return;
        value.noteSent(source);
        sent.push(value.high, value.low);
      });
    }
  }

  #noteResult(leaves: readonly Leaf[], source: Source, returned: number[], fields: string[]): void {
    const places = new Map<string, number>();
    for (const { text, key, path } of leaves) {
      const words = this.#fingerprinter.read(text);
      let place: number | undefined;
      findValues(words, key, (from, to, kind) => {
        const value = this.#valueAt(words, from, to);
        if (value.lastSentBy === source || value.lastReturnedBy === source) return;
        place ??= places.get(path);
        if (place === undefined) places.set(path, (place = fields.push(safeName(path, this.#options.hash)) - 1));
        const spelling = this.#fingerprinter.spelling(words, from, to);
        value.noteReturned({ source, field: fields[place]!, kind, spelling });
        const sketch = this.#fingerprinter.sketch(words, from, to);
        this.#sieve.add(sketch);
        returned.push(value.high, value.low, sketch, spelling, place * KINDS.length + KINDS.indexOf(kind));
      });
    }
  }

  #matchesInLeaf({ text, key }: Leaf, call: ProposedCall): Match[] {
    const matches = this.#matches(this.#fingerprinter.read(text), key, call);
    for (const decoded of decodingsOf(text)) {
      for (const match of this.#matches(this.#fingerprinter.read(decoded), "", call)) {
        matches.push({ ...match, transformation: "encoded" });
      }
    }
    // Passages come last, so that one is left out where a whole value already shows the same edge.
    return matches.sort((a, b) => Number(a.origin.kind === "passage") - Number(b.origin.kind === "passage"));
  }

  /** Tries the long stretches of words that stand out, and every short one, since a value may stand anywhere. */
  #matches(words: Words, key: string, call: ProposedCall): Match[] {
    const { count } = words;
    const matches: Match[] = [];
    const mayMatch = (from: number, to: number): boolean =>
      this.#sieve.mayHave(this.#fingerprinter.sketch(words, from, to));
    const match = (from: number, to: number): void => {
      const { high, low } = this.#fingerprinter.of(words, from, to);
      const value = this.#values.find(high, low);
      if (!value) return;
      const isWhole = to - from === count;
      for (const origin of this.#originsOf(value, words, from, to, call)) {
        if (origin.kind === "id" && !(isWhole && isIdKey(key))) continue;
        const spelling = words.spelling(from, to);
        const isCopy = origin.spelling === this.#fingerprinter.spelling(words, from, to);
        if (!isCopy && SHORT_DIGIT_GROUPS.test(spelling)) continue;
        const asCopied = isWhole ? "verbatim" : "embedded";
        matches.push({ origin, value, spelling, transformation: isCopy ? asCopied : "reformatted" });
      }
    };
    if (count > PASSAGE_WORDS) {
      findValues(words, "", (from, to) => {
        if (to - from > PASSAGE_WORDS && mayMatch(from, to)) match(from, to);
      });
    }
    for (let from = 0; from < count; from++) {
      for (let to = from + 1; to <= count && to <= from + PASSAGE_WORDS; to++) {
        if (mayMatch(from, to)) match(from, to);
      }
    }
    return matches;
  }

  /** The calls that can have taught the agent this value: they had ended, and the agent did not have it already. */
  #originsOf(value: KnownValue, words: Words, from: number, to: number, call: ProposedCall): Origin[] {
    const hadAtMs = Math.min(call.startMs, value.firstSentBy?.startMs ?? Infinity);
    let saidAtMs: number | undefined;
    return value.origins.filter(
      ({ source: { id, startMs, endMs } }) =>
        id !== call.id &&
        startMs <= hadAtMs &&
        endMs <= hadAtMs + CLOCK_SLACK_MS &&
        endMs < (saidAtMs ??= this.#said.firstAtMs(words, from, to)),
    );
  }
}
