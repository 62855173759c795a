import type { Decoding } from "./decoding.ts";
import { Wire, type Scalar } from "./scalars.ts";

/** A model object, as the table-driven codecs see it. */
export type ModelObject = Record<string, unknown>;

/** How one protobuf field maps onto the model. */
export type Layout =
  /**
   * A field with `present` is written whenever that test passes, even if it is zero. It serves optional fields and
   * oneofs.
   */
  | { kind: "scalar"; scalar: Scalar; present?: (value: unknown) => boolean }
  | { kind: "scalars"; scalar: Scalar }
  | { kind: "value" }
  | { kind: "attributes" }
  | { kind: "message"; message: Message }
  | { kind: "messages"; message: Message }
  /**
   * A nested message whose fields the model keeps on the parent. For a oneof, `variant` is stored as the parent's
   * `type`.
   */
  | { kind: "inline"; message: Message; variant?: string }
  | { kind: "retired"; warning: string };

export interface Field {
  readonly number: number;
  readonly jsonName: string;
  /** The model's property. */
  readonly key: string;
  readonly layout: Layout;
}

/** Describes one protobuf message type. The protobuf and JSON codecs both work from these. */
export interface Message {
  readonly fields: readonly Field[];
  /**
   * The fields by tag, which includes the wire type. A known number with another wire type is skipped like an unknown
   * field.
   */
  readonly byTag: readonly (Field | undefined)[];
  readonly byJsonName: ReadonlyMap<string, Field>;
  create(): ModelObject;
  /** Runs after decoding. Throws `BadData`, or repairs the object. */
  check: ((target: ModelObject, decoding: Decoding) => void) | undefined;
  /** Set on the messages that OTLP counts. A bad one is rejected alone, under this name. */
  readonly itemName: string | undefined;
}

export type Row = [number: number, jsonName: string, layout: Layout, key?: string];

interface Options<T> {
  create?: () => T;
  check?: (target: T, decoding: Decoding) => void;
  itemName?: string;
}

export const tagOf = (number: number, wire: number): number => (number << 3) | wire;

export function message<T extends object>(rows: Row[], options: Options<T> = {}): Message {
  const fields = rows.map(([number, jsonName, layout, key = jsonName]) => ({ number, jsonName, key, layout }));
  const byTag: Field[] = [];
  const byJsonName = new Map<string, Field>();
  for (const field of fields) {
    const { layout, number, jsonName } = field;
    if (layout.kind === "scalar" || layout.kind === "scalars") byTag[tagOf(number, layout.scalar.wire)] = field;
    if (layout.kind !== "scalar") byTag[tagOf(number, Wire.delimited)] = field;
    byJsonName.set(jsonName, field).set(snakeCase(jsonName), field);
  }
  return {
    fields,
    byTag,
    byJsonName,
    create: (options.create ?? (() => ({}))) as () => ModelObject,
    check: options.check as Message["check"],
    itemName: options.itemName,
  };
}

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);

/** Starts a oneof member. As in protobuf, the last one on the wire wins. */
export function selectVariant(target: ModelObject, variant: string | undefined): void {
  if (variant === undefined || target.type === variant) return;
  Object.assign(target, { type: variant, points: [], temporality: 0, isMonotonic: false });
}

/** How many items count as rejected when this object is: one, or for a metric all its points. */
export const itemsIn = (target: ModelObject): number => (Array.isArray(target.points) ? target.points.length || 1 : 1);

export const isWritten = (layout: Layout & { kind: "scalar" }, value: unknown): boolean =>
  layout.present ? layout.present(value) : value !== undefined && !Object.is(value, layout.scalar.zero);
