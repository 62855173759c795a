// The changes that the gate makes to messages that it passes on.
import { isJsonObject, stringifyJson, type Json, type JsonObject } from "../../base/json/json.ts";
import type { Handling } from "../gated-call.ts";
import { objectAt, denialResult, withMember } from "./messages.ts";

const FLAG_KEY = "spanward/verdict";

/** `path` leads to the tool's result. */
export function withHandling(text: string, path: string[], { withheld, flag }: Handling): string {
  if (withheld) return withMember(text, path, stringifyJson(denialResult(withheld.text)));
  return flag ? withMember(text, [...path, "_meta", FLAG_KEY], JSON.stringify(flag)) : text;
}

/** Where a reply holds what a model will read. Its other members include cursors and states, which must stay whole. */
const READABLE_PATHS = [["result"], ["result", "result"], ["params", "result"]]
  .flatMap((result) => ["content", "structuredContent", "contents", "messages"].map((key) => [...result, key]))
  .concat([["error"], ["result", "error"], ["params", "error"]]);

/** An image, a sound or a file in base64, which a marker would make undecodable. */
const isBinary = (block: Json): boolean =>
  isJsonObject(block) &&
  (block.type === "image" ||
    block.type === "audio" ||
    "blob" in block ||
    isBinary(block.resource ?? block.content ?? null));

/** `message` is the value of `text`. `scrub` returns the value that it was given where that holds no secret. */
export function withoutSecrets(text: string, message: JsonObject, scrub: (value: Json) => Json): string {
  return READABLE_PATHS.reduce((written, path) => {
    const key = path.at(-1)!;
    const value = path.slice(0, -1).reduce(objectAt, message)[key];
    if (value === undefined) return written;
    const isBlockList = Array.isArray(value) && key !== "structuredContent";
    const parts = isBlockList ? value : [value];
    const scrubbed = parts.map((part) => (isBlockList && isBinary(part) ? part : scrub(part)));
    if (scrubbed.every((part, index) => part === parts[index])) return written;
    return withMember(written, path, stringifyJson(isBlockList ? scrubbed : scrubbed[0]!));
  }, text);
}
