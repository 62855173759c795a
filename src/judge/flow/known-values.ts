// What is remembered of the values that calls were given and returned. It holds fingerprints and names, never content.
import { z } from "zod";

/**
 * Only the first three make flows.
 * - `value`: distinctive wherever it stands, such as an address, a long number or a field that holds a name.
 * - `id`: distinctive only because its key says that it is an id, such as `user_id: 417`.
 * - `passage`: a piece of a longer text.
 * - `secret`: what the marker of a scrubbed secret stands for.
 * - `term`, and `quote` for one in quotation marks: too plain to follow, but a later call may take it as its target.
 */
const kind = z.enum(["value", "id", "passage", "secret", "term", "quote"]);
export type ValueKind = z.output<typeof kind>;

/**
 * Where in a result a value stood.
 * - `field`: in data that the tool's own system fills in.
 * - `text`: in free text, which an outsider may have written.
 * - `link`: in free text too, but as a URL that is offered for the task at hand.
 */
const place = z.enum(["field", "text", "link"]);
export type Place = z.output<typeof place>;

/** The call that a value came from. */
const source = z.object({
  id: z.string(),
  spanId: z.string(),
  tool: z.string(),
  server: z.string().optional(),
  startMs: z.number(),
  endMs: z.number(),
});

const position = z.object({
  /** A path such as `rows[].id`, already safe to export. */
  field: z.string(),
  kind,
  place,
  /** True if the value was in the arguments too, so that the result only repeated it. */
  isEcho: z.boolean(),
});
export type Position = z.output<typeof position>;

export const callValues = z.object({
  source,
  /** The fingerprints of the values in the arguments. */
  sent: z.array(z.number()),
  /** Each of the result's values is a fingerprint and a checksum of its spelling, which is 0 where that is not known. */
  returned: z.array(position.extend({ values: z.array(z.tuple([z.number(), z.number()])) })),
});
/** The values of one call. */
export type CallValues = z.output<typeof callValues>;

/** Where a value stood in one call's result. */
export interface Origin extends Position {
  readonly source: CallValues["source"];
}

/** What a run knows of one value. */
export interface KnownValue {
  /** Oldest first. */
  readonly origins: readonly Origin[];
  /** When the agent first put it into a call. */
  readonly firstSentMs?: number;
}

/** How many origins of a value are kept for each kind and place. Many mentions in free text thus never push out a field. */
export const MAX_ORIGINS = 4;

/**
 * One entry in a value's linked list of origins. A run may hold a million values, so those of one field share their
 * `Origin`.
 */
interface Occurrence {
  readonly origin: Origin;
  readonly spelling: number;
  readonly earlier: Occurrence | undefined;
}

/** A run's values, by fingerprint. */
export class KnownValues {
  readonly #latest = new Map<number, Occurrence>();
  readonly #firstSentMs = new Map<number, number>();

  /** Adds a call that has ended. Doing so twice changes nothing. */
  add({ source, sent, returned }: CallValues): void {
    for (const value of sent) {
      if (source.startMs < (this.#firstSentMs.get(value) ?? Infinity)) this.#firstSentMs.set(value, source.startMs);
    }
    for (const { field, kind, place, isEcho, values } of returned) {
      const origin = { source, field, kind, place, isEcho };
      for (const [value, spelling] of values) {
        const earlier = this.#latest.get(value);
        if (isWorthKeeping(origin, earlier)) this.#latest.set(value, { origin, spelling, earlier });
      }
    }
  }

  /** Whether any result held the value. */
  has(fingerprint: number): boolean {
    return this.#latest.has(fingerprint);
  }

  get(fingerprint: number): KnownValue {
    const origins = [];
    for (let one = this.#latest.get(fingerprint); one; one = one.earlier) origins.unshift(one.origin);
    return { origins, firstSentMs: this.#firstSentMs.get(fingerprint) };
  }

  /** The checksum of how the value was spelled at one of its origins. */
  spellingAt(fingerprint: number, origin: Origin): number | undefined {
    let one = this.#latest.get(fingerprint);
    while (one && one.origin !== origin) one = one.earlier;
    return one?.spelling;
  }
}

/** An origin is not kept if the same tool returned the value before, or enough other tools did. */
function isWorthKeeping({ source, kind, place, isEcho }: Origin, latest: Occurrence | undefined): boolean {
  let alike = 0;
  for (let one = latest; one; one = one.earlier) {
    const other = one.origin;
    if (other.kind !== kind || other.place !== place || other.isEcho !== isEcho) continue;
    const isSameTool = other.source.tool === source.tool && other.source.server === source.server;
    if (++alike === MAX_ORIGINS || (isSameTool && other.source.endMs <= source.endMs)) return false;
  }
  return true;
}
