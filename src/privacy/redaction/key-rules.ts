import { globMatcher } from "../../base/text/glob.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import type { AttributeSpec } from "../../sdk/attributes/attribute-spec.ts";
import { CONTENT_KINDS, type ContentKind } from "../../sdk/attributes/redaction.ts";
import type { StageContext } from "../../sdk/components/context.ts";
import { ALLOWLIST } from "./allowlist.ts";
import { CONTENT_KEYS } from "./content-keys.ts";
import { holdsIdentifier } from "./identifiers.ts";
import { keysOf, keyTable } from "./key-table.ts";
import { isWrittenBySender, ownFit } from "./own-attributes.ts";
import type { Pseudonyms } from "./pseudonyms.ts";
import type { Fit, ShapeName, Shapes } from "./shapes.ts";
import { MAX_NAME_LENGTH } from "./words.ts";

const OWN_PREFIX = "spanward.";

/** What becomes of an attribute, as far as its key says. */
export interface KeyRule {
  readonly source: "allowlist" | "allow" | "own" | "none";
  /** Undefined for a key that goes whatever its value. */
  readonly fit?: Fit;
  /** Set for a key that holds content of a known kind. */
  readonly content?: { readonly kind: ContentKind; readonly isStandard: boolean };
  /** The value may stand in the span's name too. */
  readonly isName?: boolean;
  readonly shape?: ShapeName;
}

const NAME_SHAPES = new Set(keysOf("word name label agent slug chosen_id summary route host"));

export const listedShape = keyTable(ALLOWLIST);

const listedContent = keyTable(
  CONTENT_KINDS.flatMap((kind) =>
    keysOf(CONTENT_KEYS[kind]).map((key, index) => [key, { kind, isStandard: index === 0 }] as const),
  ),
);

/** The rules for the attributes that spanward defines, by event and key. Those under our prefix have the event "". */
function ownRules(known: readonly AttributeSpec[], written: readonly AttributeSpec[], shapes: Shapes) {
  const byEvent = new Map<string, Map<string, KeyRule>>();
  // A written attribute comes later, so its rule replaces that of the known one.
  for (const spec of [...known, ...written]) {
    const event = spec.key.startsWith(OWN_PREFIX) ? "" : spec.event;
    // A standard key that a stage fills in stays under the allowlist's rule.
    if (event === undefined || listedShape(spec.key)) continue;
    const rule: KeyRule = { source: "own", fit: ownFit(spec, written.includes(spec), shapes) };
    byEvent.set(event, (byEvent.get(event) ?? new Map<string, KeyRule>()).set(spec.key, rule));
  }
  return byEvent;
}

export type KeyRules = (key: string, event?: string) => KeyRule;

export function createKeyRules(
  allow: readonly string[],
  { knownAttributes, writtenAttributes }: Pick<StageContext, "knownAttributes" | "writtenAttributes">,
  shapes: Shapes,
  pseudonyms: Pseudonyms,
): KeyRules {
  const own = ownRules(knownAttributes, writtenAttributes, shapes);
  const patterns = allow.map(globMatcher);
  const isAllowed = (key: string): boolean =>
    allow.includes(key) ||
    (key.length <= MAX_NAME_LENGTH && patterns.some((matches) => matches(key)) && !holdsIdentifier(key));

  const decide = memoizeByName((key): KeyRule => {
    if (key.startsWith(OWN_PREFIX) && !(isWrittenBySender(key) && isAllowed(key))) {
      return own.get("")?.get(key) ?? { source: "own" };
    }
    const shape = listedShape(key);
    const content = shape ? undefined : listedContent(key);
    if (isAllowed(key))
      return { source: "allow", fit: (value) => pseudonyms.inValue(value, key), content, isName: !content };
    if (shape) return { source: "allowlist", fit: shapes[shape], shape, isName: NAME_SHAPES.has(shape) };
    return { source: "none", content };
  });
  return (key, event) => (event ? own.get(event)?.get(key) : undefined) ?? decide(key);
}
