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
export type Kind = z.output<typeof kind>;

/** `text` is free text that an outsider may have written. So is `link`, where it offers a URL for the task at hand. */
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
  /** The call was given the value, and only repeated it. */
  isEcho: z.boolean(),
});
export type Position = z.output<typeof position>;

export const callValues = z.object({
  source,
  /** The fingerprints of the values in the arguments. */
  sent: z.array(z.number()),
  /** Each value of the result is its fingerprint and a check of its spelling, which is 0 where that is not known. */
  returned: z.array(position.extend({ values: z.array(z.tuple([z.number(), z.number()])) })),
});
/** The values of one call. */
export type CallValues = z.output<typeof callValues>;

/** Where a value stood in one call's result. */
export interface Origin extends Position {
  readonly source: CallValues["source"];
  readonly spelling: number;
}

/** What a run knows of one value. It survives `JSON.stringify`. */
export interface KnownValue {
  readonly origins: readonly Origin[];
  /** When the agent first put it into a call. */
  readonly firstSentMs?: number;
}

/** A run's values by fingerprint. A `Map` is one, and the gate keeps one in its store. */
export interface KnownValues {
  get(fingerprint: number): KnownValue | undefined;
  set(fingerprint: number, value: KnownValue): unknown;
}

/** For each kind and place, so that many mentions in text never crowd out the field that vouches for a value. */
export const MAX_ORIGINS = 4;

/** Adds a call that has ended. Doing so twice changes nothing. */
export function addCall(known: KnownValues, { source, sent, returned }: CallValues): void {
  for (const fingerprint of sent) {
    const { origins = [], firstSentMs = Infinity } = known.get(fingerprint) ?? {};
    if (source.startMs < firstSentMs) known.set(fingerprint, { origins, firstSentMs: source.startMs });
  }
  for (const { field, kind, place, isEcho, values } of returned) {
    for (const [fingerprint, spelling] of values) {
      const { origins = [], firstSentMs } = known.get(fingerprint) ?? {};
      const origin = { source, field, kind, place, isEcho, spelling };
      if (isNews(origin, origins)) known.set(fingerprint, { origins: [...origins, origin], firstSentMs });
    }
  }
}

/** The same tool adds nothing when it returns a value again. */
function isNews({ source, kind, place, isEcho }: Origin, origins: readonly Origin[]): boolean {
  const alike = origins.filter((other) => other.kind === kind && other.place === place && other.isEcho === isEcho);
  const covers = ({ source: { tool, server, endMs } }: Origin): boolean =>
    tool === source.tool && server === source.server && endMs <= source.endMs;
  return alike.length < MAX_ORIGINS && !alike.some(covers);
}
