import type { Value } from "../../base/model/common.ts";
import type { AttributeSpec, AttributeType } from "../../sdk/attributes/attribute-spec.ts";
import { GATE_PREFIX } from "../../sdk/attributes/gate.ts";
import { fitList, isSmallNumber, isTime, type Fit, type ShapeName, type Shapes } from "./shapes.ts";

const HINT_PREFIX = "spanward.hint.";

/**
 * Our stages copy names from spans and payloads, so a name that they wrote is held to the shape of its source. The shape
 * is `name` for a key that is not listed.
 */
const COPIED_NAMES: readonly [key: RegExp, shape: ShapeName][] = [
  [/(?:findings|fields?|argument|path)$/, "field"],
  [/servers?$|clients$/, "server"],
  [/tool$/, "label"],
  [/error\.code$/, "code"],
  [/version$/, "version"],
  [/method$/, "word"],
  [/scope$/, "scopes"],
  [/\.rule(?:_error)?$/, "known"],
];

/** The names of rules come from the config and from our tables, never from a sender. */
const FROM_CONFIG = /\.rules?$/;

const matches = (pattern: RegExp) => (value: Value) => typeof value === "string" && pattern.test(value);

const CLOSED_SHAPES: Record<Exclude<AttributeType, "name" | readonly string[]>, (value: Value) => boolean> = {
  boolean: (value) => typeof value === "boolean",
  // JavaScript SDKs send a whole double as an int, and JSON cannot tell the two apart.
  int: isSmallNumber,
  double: isSmallNumber,
  span_id: matches(/^[0-9a-f]{16}$/),
  trace_id: matches(/^[0-9a-f]{32}$/),
  hash: matches(/^(?:[0-9a-f]{16}|[0-9a-f]{64})$/),
  time: isTime,
};

const isHint = (key: string): boolean => key.startsWith(HINT_PREFIX);

/** The keys of ours that a sender writes, and so the only ones that `allow` applies to. */
export const isWrittenBySender = (key: string): boolean => isHint(key) || key.startsWith(GATE_PREFIX);

/** How one of our attributes is checked. Undefined where nothing says that we wrote it, and it could hold any text. */
export function ownFit(spec: AttributeSpec, isWritten: boolean, shapes: Shapes): Fit | undefined {
  const { key, shape } = spec;
  if (shape === "name") {
    if (isHint(key)) return shapes.hash;
    // A gate is a sender like any other, so its rule names need known words.
    const isFromGate = key.startsWith(GATE_PREFIX);
    if (!isWritten && !isFromGate) return undefined;
    if (FROM_CONFIG.test(key) && !isFromGate) return (value) => value;
    return shapes[COPIED_NAMES.find(([pattern]) => pattern.test(key))?.[1] ?? "name"];
  }
  const fits =
    typeof shape === "string"
      ? CLOSED_SHAPES[shape]
      : (value: Value) => typeof value === "string" && shape.includes(value);
  const fit: Fit = (value) => (fits(value) ? value : undefined);
  return spec.list ? (value) => (Array.isArray(value) ? fitList(value, fit) : undefined) : fit;
}
