import { stringifyJson, valueToJson } from "../../base/json/json.ts";
import { stringAt, type Attributes } from "../../base/model/common.ts";
import { IDENTITY } from "../../sdk/attributes/redaction.ts";
import type { Change, StageContext } from "../../sdk/components/context.ts";
import type { ContentDigests } from "./content-digests.ts";
import type { ContentRecord } from "./content-record.ts";
import type { KeyRules } from "./key-rules.ts";
import { describeAttribute } from "./report.ts";
import type { Reduce } from "./structured.ts";
import type { Hash } from "./words.ts";

/** Anything with attributes. Data points and exemplars have no count of those dropped. */
interface Holder {
  attributes: Attributes;
  droppedAttributesCount?: number;
}

interface Options {
  readonly rules: KeyRules;
  /** Set at tier `structured`. */
  readonly reduce: Reduce | undefined;
  readonly hash: Hash;
  readonly digests: ContentDigests;
  readonly observe: StageContext["observe"];
  readonly countRemoved: (amount: number) => void;
}

/** Applies the allowlist to one map of attributes. */
export class AttributeFilter {
  readonly #options: Options;

  constructor(options: Options) {
    this.#options = options;
  }

  /** For a span, an event or a log record, where content leaves a hash and a size, and at `structured` its shape. */
  withContent(holder: Holder, on: Change["on"], place: string, content: ContentRecord, event?: string): void {
    this.#filter(holder, on, place, content, event);
    content.writeTo(holder.attributes, this.#options.digests);
  }

  plain(holder: Holder, on: Change["on"], place: string): void {
    this.#filter(holder, on, place);
  }

  /**
   * For attributes that say which series a point belongs to. Two series that became equal would overwrite each other,
   * and their points may come in different requests, so they are kept apart instead of being merged.
   */
  identifying(holder: Holder, on: Change["on"], place: string): void {
    const before = holder.attributes;
    holder.attributes = new Map(before);
    if (!this.#filter(holder, on, place)) return;
    holder.attributes.set(IDENTITY, this.#options.hash(stringifyJson(valueToJson(before), true)));
  }

  /** Tells whether anything was lost. */
  #filter(holder: Holder, on: Change["on"], place: string, content?: ContentRecord, event?: string): boolean {
    const { attributes } = holder;
    const { size } = attributes;
    if (size === 0) return false;
    const { rules, reduce, hash, observe, countRemoved } = this.#options;
    const tool = reduce && stringAt(attributes, "gen_ai.tool.name");
    let isChanged = false;
    for (const [key, value] of attributes) {
      const rule = rules(key, event);
      let safe = rule.fit?.(value);
      if (rule.content && content) {
        content.add(rule.content.kind, value, rule.content.isStandard);
        if (!rule.fit) safe = reduce?.(value, rule.content.kind, tool);
      }
      const action = safe === undefined ? "removed" : safe === value || Object.is(safe, value) ? "kept" : "masked";
      if (safe === undefined) attributes.delete(key);
      else if (action === "masked") attributes.set(key, safe);
      isChanged ||= action !== "kept";
      observe?.({ on, place, ...describeAttribute(key, rule, action, hash) });
    }
    const removed = size - attributes.size;
    if (removed > 0) countRemoved(removed);
    if (holder.droppedAttributesCount !== undefined) holder.droppedAttributesCount += removed;
    return isChanged;
  }
}
