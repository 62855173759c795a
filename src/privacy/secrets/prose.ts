// Searches text that is not JSON. One pass of the prefilter finds the literals, and each calls for the rule in its row.
import type { Finder } from "./finder.ts";
import { findAssignment } from "./rules/assignments.ts";
import { findInBracketTables, mayBeListedHeading } from "./rules/bracket-tables.ts";
import { HEADING_LITERALS } from "./rules/columns.ts";
import { compileFormat } from "./rules/format-rule.ts";
import { FORMATS } from "./rules/formats.ts";
import { findInHtmlTable, HTML_LITERALS } from "./rules/html-tables.ts";
import { findKubernetesData } from "./rules/kubernetes.ts";
import { NAME_LITERALS, NAME_STEMS } from "./rules/names.ts";
import { findAfterScheme, findByNearbyWords } from "./rules/nearby.ts";
import { findPrivateKey, findPrivateKeyTail } from "./rules/private-keys.ts";
import { findInTextbox } from "./rules/records.ts";
import { SYNTAXES } from "./rules/syntaxes.ts";
import { findInTable } from "./rules/tables.ts";
import { TRANSLATED_LITERALS } from "./rules/translations.ts";
import { ROLE_LITERALS } from "./structure.ts";
import { addShifted, detectionAt, mergeOverlaps, type Detection } from "./text/detection.ts";
import { decodeRun, endOfEncoded } from "./text/encoded.ts";
import { ANY_ESCAPE, ESCAPE_LITERALS, followsEscapeSign, placeInEscaped, unescape } from "./text/escapes.ts";
import { Prefilter, type Check } from "./text/prefilter.ts";

/** How many layers of JSON strings, escapes and base64 are undone, one inside the other. */
export const MAX_DEPTH = 8;

/** The state of the scan of one text. */
export interface Scan {
  readonly finder: Finder;
  readonly found: Detection[];
  readonly depth: number;
  /** Kept by `findByNearbyWords`. */
  tokenEnd: number;
}

const MATCHERS = [...FORMATS, ...SYNTAXES].map((rule) => ({ prefixes: rule.prefixes, match: compileFormat(rule) }));
const UNPREFIXED = MATCHERS.filter(({ prefixes }) => prefixes.length === 0);

/** As `auth` is in "author", and `sig` in "signal". */
function isInsideWord(text: string, end: number): boolean {
  const next = text.charCodeAt(end);
  return next >= 0x61 && next <= 0x7a && text[end - 1] !== "=";
}

const atListedHeading: Check<Scan> = (text, at, end, { finder, found }) => {
  if (!mayBeListedHeading(text, end)) return at;
  findInBracketTables(text, finder.kindOfItem, found);
  return text.length;
};

const atEscape: Check<Scan> = (text, at, _end, { finder, found, depth }) => {
  if (depth >= MAX_DEPTH) return text.length;
  const start = text.lastIndexOf("\n", at) + 1;
  // Elsewhere only the line is decoded, but UTF-16 runs through the whole text.
  const lineBreak = text[at] === "\0" ? -1 : text.indexOf("\n", at);
  const end = lineBreak === -1 ? text.length : lineBreak;
  const line = text.slice(start, end);
  const plain = unescape(line, ANY_ESCAPE);
  const inner = plain.length < line.length ? finder.inText(plain, undefined, depth + 1) : [];
  // How a quote would be spelled here is unknown, and a bare one could end the string around it.
  for (const detection of inner) detection.quote = "";
  addShifted(found, placeInEscaped(inner, line, ANY_ESCAPE), start);
  return end;
};

/** A long run of base64 characters may be a secret itself, or encode a text that holds one. */
const atRun: Check<Scan> = (text, start, runEnd, scan) => {
  const { finder, found, depth } = scan;
  for (const { match } of UNPREFIXED) match(text, start, found);
  findByNearbyWords(text, start, runEnd, scan, found);
  if (depth >= MAX_DEPTH || followsEscapeSign(text, start)) return runEnd;
  const end = endOfEncoded(text, start, runEnd);
  const decoded = decodeRun(text, start, end);
  const [first] = decoded === undefined ? [] : mergeOverlaps(finder.inText(decoded, undefined, depth + 1));
  if (first) found.push(detectionAt(text, start, end, first.rule, first.rank));
  return end;
};

function build(ownNames: readonly string[]): Prefilter<Scan> {
  const on = (texts: readonly string[], check?: Check<Scan>, isExact = false) =>
    texts.map((text) => ({ text, isExact, check }));
  const headings = [...HEADING_LITERALS, ...TRANSLATED_LITERALS, ...ownNames];
  const literals = [
    on([...NAME_STEMS, ...ROLE_LITERALS]),
    ...MATCHERS.map(({ prefixes, match }) => on(prefixes, (text, at, _, { found }) => match(text, at, found), true)),
    on(NAME_LITERALS, (text, at, end, { finder, found }) =>
      isInsideWord(text, end) ? at : findAssignment(text, at, at, finder.kindOf, found),
    ),
    on(ownNames, (text, at, _, { finder, found }) => findAssignment(text, at, at, finder.kindOf, found)),
    on(TRANSLATED_LITERALS, (text, at, end, { finder, found }) => findAssignment(text, at, end, finder.kindOf, found)),
    on(headings, (text, at, end, { finder, found }) => findInTable(text, at, end, finder.kindOfItem, found)),
    on(headings, atListedHeading),
    on(HTML_LITERALS, (text, at, _, { finder, found }) => findInHtmlTable(text, at, finder.kindOfItem, found)),
    on(["textbox"], (text, at, _, { finder, found }) => findInTextbox(text, at, finder.kindOf, found), true),
    on(["bearer ", "bearer+", "basic "], (text, at, _, { found }) => findAfterScheme(text, at, found)),
    on(["-----BEGIN "], (text, at, _, { found }) => findPrivateKey(text, at, found)),
    on(["-----END "], (text, at, _, { found }) => findPrivateKeyTail(text, at, found)),
    on(["kind: Secret"], (text, _at, _end, { found }) => findKubernetesData(text, found)),
    on(ESCAPE_LITERALS, atEscape),
  ];
  return new Prefilter(literals.flat(), atRun);
}

let builtIn: Prefilter<Scan> | undefined;

/** `ownNames` are more words that a credential's name may hold. Without any, one prefilter serves the whole process. */
export const prefilterFor = (ownNames: readonly string[]): Prefilter<Scan> =>
  ownNames.length > 0 ? build(ownNames) : (builtIn ??= build([]));
