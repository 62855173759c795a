import type { Change } from "../../sdk/components/context.ts";
import type { KeyRule } from "./key-rules.ts";
import { isWrittenBySender } from "./own-attributes.ts";
import { safePath, type Hash } from "./words.ts";

function reasonFor({ source, shape, content, fit }: KeyRule, action: Change["action"]): string {
  switch (source) {
    case "allow":
      return action === "kept" ? "listed in allow" : "listed in allow, with identifiers replaced by pseudonyms";
    case "allowlist":
      if (action === "kept") return "on the allowlist";
      return shape === "hash" ? "only its hash may leave" : `the value does not fit the shape "${shape}"`;
    case "own":
      if (action === "kept") return "defined by spanward";
      return fit ? "the value does not fit its definition" : "under spanward's name, but not written by spanward";
    case "none":
      if (!content) return "not on the allowlist";
      return `content (${content.kind}), ${action === "masked" ? "reduced to its shape" : "replaced by a hash and a size"}`;
  }
}

/** The key, or where it holds an index or text that must not be printed, a pattern for all keys with its safe head. */
function allowEntry(key: string, printed: string): string | undefined {
  const parts = key.split(".");
  const printedParts = printed.split(".");
  const cut = parts.findIndex((part, index) => part !== printedParts[index] || /^\d+$/.test(part));
  if (cut === -1) return key;
  return cut === 0 ? undefined : `${parts.slice(0, cut).join(".")}.*`;
}

/** What happened to one attribute, in words for `spanward explain`. */
export function describeAttribute(
  key: string,
  rule: KeyRule,
  action: Change["action"],
  hash: Hash,
): Omit<Change, "on" | "place"> {
  const printed = rule.source === "allowlist" ? key : safePath(key, hash);
  const canAllow = action !== "kept" && rule.source !== "allow" && (rule.source !== "own" || isWrittenBySender(key));
  return {
    key: printed,
    action,
    reason: reasonFor(rule, action),
    allow: canAllow ? allowEntry(key, printed) : undefined,
  };
}
