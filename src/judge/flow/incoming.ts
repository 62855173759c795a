import { safeName } from "../../base/model/names.ts";
import { profileOf } from "../../calls/profile/profile.ts";
import { spellingChecksum } from "./call-values.ts";
import { decodingsOf } from "./decodings.ts";
import type { Flow, Transformation } from "./flow.ts";
import { MAX_ORIGINS, type ValueKind, type Origin } from "./known-values.ts";
import { leavesOf } from "./leaves.ts";
import { serverOf, sourcesOf, type ProposedCall, type RunValues } from "./run-values.ts";
import { valueHash } from "./value-hash.ts";
import { PASSAGE_WORDS, tokensIn } from "./values.ts";
import { tidied, Words } from "./words.ts";

export interface Match {
  readonly origin: Origin;
  readonly fingerprint: number;
  readonly spelling: string;
  readonly transformation: Transformation;
}

/**
 * Short groups of digits match only as exact copies, since `12 345` or `1-23-45` may have the digits of 12345 by
 * chance.
 */
const SHORT_DIGIT_GROUPS = /^[\d\s:/-]{1,8}$/;

/** The flows into a call's arguments from the calls that had ended when it started. */
export function incomingFlows(call: ProposedCall, run: RunValues): Flow[] {
  const profile = profileOf(call, run.tools.for(call.name));
  const flows: Flow[] = [];
  const reported = new Set<string>();
  for (const { text, key, path } of leavesOf(call.arguments)) {
    const matches = matchesIn(text, call, run, profile.isId(key));
    // Passages come last, so that one is left out where a whole value already shows the same edge.
    matches.sort((a, b) => Number(a.origin.kind === "passage") - Number(b.origin.kind === "passage"));
    for (const { origin, fingerprint, spelling, transformation } of matches) {
      const { source, field, kind } = origin;
      const edge = `${source.id} ${field} ${path}`;
      // A copied text is one flow, however many passages it has.
      const identity = kind === "passage" ? edge : `${edge} ${fingerprint}`;
      if (reported.has(identity)) continue;
      reported.add(identity).add(edge);
      flows.push({
        sourceServer: source.server,
        sourceTool: source.tool,
        sourceCallId: source.id,
        sourceSpanId: source.spanId,
        sourceField: field,
        transformation,
        destinationServer: serverOf(call, run),
        destinationArgument: safeName(path, run.hash),
        valueHash: valueHash(spelling, run.hash),
      });
    }
  }
  return flows;
}

/** The values of earlier results that a text holds, plainly or encoded. */
export function matchesIn(text: string, call: ProposedCall, run: RunValues, isId = false): Match[] {
  const encoded = decodingsOf(text).flatMap((decoded) => plainMatchesIn(decoded, call, run, false));
  return plainMatchesIn(text, call, run, isId).concat(
    encoded.map((match) => ({ ...match, transformation: "encoded" })),
  );
}

function plainMatchesIn(written: string, call: ProposedCall, run: RunValues, isId: boolean): Match[] {
  const text = tidied(written);
  const all = new Words(text);
  const known = run.known();
  const matches: Match[] = [];
  const tried = new Set<number>();
  const match = (fingerprint: number, words: Words, from = 0, to = words.count): void => {
    if (tried.has(fingerprint)) return;
    tried.add(fingerprint);
    const isWhole = to - from === all.count;
    const isFollowed = (kind: ValueKind): boolean =>
      kind === "value" || kind === "passage" || (kind === "id" && isWhole && isId);
    const origins = onePerTool(sourcesOf(known.get(fingerprint), call, run).filter(({ kind }) => isFollowed(kind)));
    if (origins.length === 0) return;
    const spelling = words.spelling(from, to);
    const saidAtMs = run.user.phraseSaidAtMs(words.slice(from, to));
    for (const origin of origins) {
      const checksum = known.spellingAt(fingerprint, origin);
      const isCopy = !checksum || checksum === spellingChecksum(run.fingerprint(spelling));
      if (origin.source.endMs >= saidAtMs || (!isCopy && SHORT_DIGIT_GROUPS.test(spelling))) continue;
      const asCopied = isWhole ? "verbatim" : "embedded";
      matches.push({ origin, fingerprint, spelling, transformation: isCopy ? asCopied : "reformatted" });
    }
  };

  // A value may stand anywhere, so every phrase of up to `PASSAGE_WORDS` words is tried. Of longer phrases, only the
  // whole text and its tokens, such as URLs, are tried.
  if (all.count > PASSAGE_WORDS) {
    const tokens = tokensIn(text).filter((token) => token.length > 2 * PASSAGE_WORDS);
    for (const words of [all, ...tokens.map((token) => new Words(token))]) {
      if (words.count > PASSAGE_WORDS) match(words.addTo(run.fingerprint()).value, words);
    }
  }
  for (let from = 0; from < all.count; from++) {
    const fingerprint = run.fingerprint();
    for (let to = from + 1; to <= Math.min(all.count, from + PASSAGE_WORDS); to++) {
      const { value } = all.addTo(fingerprint, to - 1, to);
      if (known.has(value)) match(value, all, from, to);
    }
  }
  return matches;
}

/** A value that one tool returned in several places is one flow, from the first of them. */
function onePerTool(origins: readonly Origin[]): Origin[] {
  const isFirst = ({ source }: Origin, at: number): boolean =>
    origins.findIndex(({ source: { tool, server } }) => tool === source.tool && server === source.server) === at;
  return origins.filter(isFirst).slice(0, MAX_ORIGINS);
}
