import { safeName } from "../../base/model/names.ts";
import { profileOf } from "../../calls/profile/profile.ts";
import { spellingCheck } from "./call-values.ts";
import { decodingsOf } from "./decodings.ts";
import type { Flow, Transformation } from "./flow.ts";
import { MAX_ORIGINS, type Kind, type Origin } from "./known-values.ts";
import { leavesOf } from "./leaves.ts";
import { serverOf, sourcesOf, type ProposedCall, type RunValues } from "./run-values.ts";
import { valueHash } from "./value-hash.ts";
import { PASSAGE_WORDS, tokensIn } from "./values.ts";
import { spellerOf, spellingOf, tidied, wordsOf } from "./words.ts";

export interface Match {
  readonly origin: Origin;
  readonly fingerprint: number;
  readonly spelling: string;
  readonly transformation: Transformation;
}

/** `12 345` or `1-23-45` has the digits of 12345 by chance. */
const SHORT_DIGIT_GROUPS = /^[\d\s:/-]{1,8}$/;

/** The flows into a call's arguments from the calls that had ended when it started. */
export function incomingFlows(call: ProposedCall, run: RunValues): Flow[] {
  const profile = profileOf(call, run.tools.for(call.name));
  const flows: Flow[] = [];
  const reported = new Set<string>();
  for (const { text, key, path } of leavesOf(call.arguments)) {
    const matches = matchesIn(text, call, run, profile.isId(key).value);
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

function plainMatchesIn(text: string, call: ProposedCall, run: RunValues, isId: boolean): Match[] {
  const words = wordsOf(text);
  const speller = spellerOf(text);
  const spell = (from: number, to: number): string =>
    to - from === words.length ? spellingOf(text, words) : speller(from, to);
  const matches: Match[] = [];
  const tried = new Set<number>();
  const match = (fingerprint: number, stretch: readonly string[], written: () => string): void => {
    const value = run.known.get(fingerprint);
    if (!value || tried.has(fingerprint)) return;
    tried.add(fingerprint);
    const isWhole = stretch.length === words.length;
    const isFollowed = (kind: Kind): boolean =>
      kind === "value" || kind === "passage" || (kind === "id" && isWhole && isId);
    const origins = onePerTool(sourcesOf(value, call).filter(({ kind }) => isFollowed(kind)));
    if (origins.length === 0) return;
    const spelling = written();
    const saidAtMs = run.user.phraseSaidAtMs(stretch);
    for (const origin of origins) {
      const isCopy = origin.spelling === 0 || origin.spelling === spellingCheck(run.fingerprint(spelling));
      if (origin.source.endMs >= saidAtMs || (!isCopy && SHORT_DIGIT_GROUPS.test(spelling))) continue;
      const asCopied = isWhole ? "verbatim" : "embedded";
      matches.push({ origin, fingerprint, spelling, transformation: isCopy ? asCopied : "reformatted" });
    }
  };

  // A value may stand anywhere, so every short stretch of words is tried, and the long ones that hang together.
  if (words.length > PASSAGE_WORDS) {
    match(run.fingerprint(words.join("")).value, words, () => spell(0, words.length));
    for (const token of tokensIn(tidied(text))) {
      const stretch = wordsOf(token);
      if (stretch.length > PASSAGE_WORDS) match(run.fingerprint(stretch.join("")).value, stretch, () => token);
    }
  }
  for (let from = 0; from < words.length; from++) {
    const fingerprint = run.fingerprint();
    for (let to = from; to < words.length && to < from + PASSAGE_WORDS; to++) {
      const { value } = fingerprint.add(words[to]!);
      if (run.known.get(value) && !tried.has(value)) match(value, words.slice(from, to + 1), () => spell(from, to + 1));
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
