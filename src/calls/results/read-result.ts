import { isJsonObject, type Json } from "../../base/json/json.ts";
import { ownWordsOf } from "../profile/verbs.ts";
import { leadingExitCode } from "./exit-codes.ts";
import type { ToolRequest } from "./object-fields.ts";
import { readingOfData } from "./read-object.ts";
import { errorInText } from "./read-text.ts";
import type { ResultReading } from "./reading.ts";

/** A tool that reads one of these returns what others wrote, and that may be any error. */
const CONTENT = /^(?:cat|tail|head|grep|file|logs?|errors|exceptions?|stacktrace|console|clipboard)$/;
/** A tool with one of these in its name is asked how something else went. */
const REPORTS = /^(?:status|state|health|check|validate|verify|lint|jobs?|builds?|tests?)$/;
const PATH_ARGUMENT = /^(?:file_?)?(?:path|name)$|^file$/i;
const QUESTION_ARGUMENT = /^(?:q|query|text|term|topic|title|word)$/i;
/** One command that only prints a file. */
const PRINTS_FILE = /^(?:cat|tail|head) [^;&|<>\n]+$/;
/** How the reading of a file or a log itself goes wrong. */
const OWN_TROUBLE =
  /\b(?:file|path|director|log group|read(?:ing)?\b|denied|ENOENT|EACCES|EISDIR)|^\W*(?:error [a-z]+ing|failed to (?:get|fetch|retrieve|list|search|query|open))/i;

function returnsContent(words: readonly string[], { arguments: sent, writes }: ToolRequest): boolean {
  if (writes) return false;
  if (words[0] === "read" && words.includes("files")) return true;
  const takesPath = isJsonObject(sent) && Object.keys(sent).some((key) => key !== "name" && PATH_ARGUMENT.test(key));
  return words.some((word) => CONTENT.test(word)) || (takesPath && /^(?:read|view|open)$/.test(words[0] ?? ""));
}

const textArguments = (sent: Json | undefined, key: RegExp): string[] =>
  Object.entries(isJsonObject(sent) ? sent : {}).flatMap(([name, value]) =>
    key.test(name) && typeof value === "string" ? [value] : [],
  );

/** To look up or translate an error, or "heart failure", gives text that opens as the question did. */
const asksAboutError = ({ arguments: sent, writes }: ToolRequest): boolean =>
  !writes && textArguments(sent, QUESTION_ARGUMENT).some((question) => errorInText(`${question.slice(0, 200)}: text`));

/** Whether an error is about this very call: it speaks of the reading, or names the path that was asked for. */
function isAboutCall(message: string, sent: Json | undefined): boolean {
  const [line = ""] = message.slice(0, 500).split("\n", 1);
  return (
    OWN_TROUBLE.test(line) || textArguments(sent, PATH_ARGUMENT).some((path) => path.length > 2 && line.includes(path))
  );
}

/** What a result's content says of the call that returned it. Undefined for plain data. */
export function readingOfResult(
  result: Json,
  toolName: string | undefined,
  request: ToolRequest,
): ResultReading | undefined {
  const reading = readingOfData(result, request);
  if (reading?.says !== "failed") return reading;
  // A tool that gives back what it was given, as a final answer does, says nothing of its own.
  if (isJsonObject(request.arguments) && Object.values(request.arguments).includes(result)) return undefined;
  const isText = typeof result === "string";
  if (reading.exitCode !== undefined && (!isText || leadingExitCode(result) !== undefined)) return reading;
  if (isText && asksAboutError(request)) return { says: "unclear" };
  const words = ownWordsOf(toolName ?? "");
  const printsFile =
    reading.exitCode === undefined &&
    textArguments(request.arguments, /^(?:command|cmd)$/).some((line) => PRINTS_FILE.test(line));
  const mayBeContent =
    (printsFile || returnsContent(words, request)) && !isAboutCall(reading.message ?? "", request.arguments);
  const mayBeReport = reading.isState && !request.writes && words.some((word) => REPORTS.test(word));
  return mayBeContent || mayBeReport ? { says: "unclear" } : reading;
}
