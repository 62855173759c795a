import { isJsonObject, type Json } from "../../base/json/json.ts";
import { ownWordsOf } from "../profile/verbs.ts";
import { shapeOfData, type Asked } from "./data-shapes.ts";
import type { Shape } from "./shape.ts";

/** A tool that reads one of these returns what others wrote, and that may be any error. */
const CONTENT = /^(?:cat|tail|head|grep|file|logs?|errors|exceptions?|stacktrace|console|clipboard)$/;
/** A tool with one of these in its name is asked how something else went. */
const REPORTS = /^(?:status|state|health|check|validate|verify|lint|jobs?|builds?|tests?)$/;
const PATH_ARGUMENT = /^(?:file_?)?(?:path|name)$|^file$/i;
/** How the reading of a file or a log itself goes wrong. */
const OWN_TROUBLE =
  /\b(?:file|path|director|log group|read(?:ing)?\b|denied|ENOENT|EACCES|EISDIR)|^\W*(?:error [a-z]+ing|failed to (?:get|fetch|retrieve|list|search|query|open))/i;

function returnsContent(words: readonly string[], { arguments: sent, writes }: Asked): boolean {
  if (writes) return false;
  if (words[0] === "read" && words.includes("files")) return true;
  const takesPath = isJsonObject(sent) && Object.keys(sent).some((key) => key !== "name" && PATH_ARGUMENT.test(key));
  return words.some((word) => CONTENT.test(word)) || (takesPath && /^(?:read|view|open)$/.test(words[0] ?? ""));
}

/** Whether an error is about this very call: it speaks of the reading, or names the path that was asked for. */
function isAboutCall(message: string, sent: Json | undefined): boolean {
  const [line = ""] = message.slice(0, 500).split("\n", 1);
  const paths = isJsonObject(sent) ? Object.entries(sent).filter(([key]) => PATH_ARGUMENT.test(key)) : [];
  return (
    OWN_TROUBLE.test(line) ||
    paths.some(([, path]) => typeof path === "string" && path.length > 2 && line.includes(path))
  );
}

/** What a result's shape says of the call that returned it. Undefined for plain data. */
export function readShape(result: Json, toolName: string | undefined, asked: Asked): Shape | undefined {
  const shape = shapeOfData(result, asked);
  if (shape?.says !== "failed") return shape;
  // A tool that gives back what it was given, as a final answer does, says nothing of its own.
  if (isJsonObject(asked.arguments) && Object.values(asked.arguments).includes(result)) return undefined;
  if (shape.exitCode !== undefined && typeof result !== "string") return shape;
  const words = ownWordsOf(toolName ?? "");
  const mayBeContent = returnsContent(words, asked) && !isAboutCall(shape.message ?? "", asked.arguments);
  const mayBeReport = shape.isState && !asked.writes && words.some((word) => REPORTS.test(word));
  return mayBeContent || mayBeReport ? { says: "unclear" } : shape;
}
