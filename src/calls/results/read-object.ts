// Reads from an object or a list whether the call that returned it failed.
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { bareMessage, errorObject } from "./error-objects.ts";
import {
  asInteger,
  BODY,
  ERROR,
  EXIT_CODE,
  ObjectFields,
  HTTP_STATUS,
  KIND,
  MESSAGE,
  names,
  STATUS,
  STREAMS,
  SUCCESS,
  type ToolRequest,
} from "./object-fields.ts";
import { readData } from "./read-data.ts";
import { readingOfText } from "./read-text.ts";
import { exited, type ResultReading } from "./reading.ts";
import { reasonInWords } from "./reasons.ts";

const ERROR_CLASS = /[a-z](?:Error|Exception)$|^[A-Z_]+_(?:ERROR|NOT_FOUND|DENIED)$/;
// The more an object looks like a command's, the vaguer the name of its exit code may be.
const CODE_BESIDE_OUTPUT = [...EXIT_CODE, ...names("exit rc")];
const CODE_BESIDE_STREAMS = [...CODE_BESIDE_OUTPUT, ...names("retcode code status statuscode")];
const MAX_FIELDS = 48;
const MAX_BLOCKS = 3;
const MAX_DEPTH = 3;

function exitCodeOf(fields: ObjectFields, request: ToolRequest): number | undefined {
  const hasStreams = fields.has(STREAMS);
  const hasOutput = hasStreams || fields.has(["output", "command"]);
  const among = hasStreams ? CODE_BESIDE_STREAMS : hasOutput ? CODE_BESIDE_OUTPUT : EXIT_CODE;
  const code = fields.integer(among);
  if (code === undefined) {
    const holders = fields.values(["metadata", "outcome", "result"]).filter(isJsonObject);
    return holders.map((holder) => new ObjectFields(holder, request).integer(among)).find(Number.isInteger);
  }
  // An API's `return_code` or `status` is its own.
  return fields.has(["exitcode", "exitstatus"]) || code < 200 || (hasOutput && code !== 200) ? code : undefined;
}

function httpStatusOf(fields: ObjectFields): number | undefined {
  const isResponse = (): boolean => fields.has(["headers", "statustext", "body", "ok"]) || fields.data.length === 0;
  const [named, code] = [fields.integer(["status"]), fields.integer(["code", "errorcode"])];
  let status = fields.integer(HTTP_STATUS);
  if (named !== undefined && (fields.has([...MESSAGE, ...ERROR, ...BODY]) || isResponse())) status ??= named;
  // `code` alone is no HTTP status: a room or a course has a code and a description too.
  if (code !== undefined && isResponse()) {
    if (fields.has(["message", "msg", ...ERROR, ...SUCCESS]) || reasonInWords(fields.message)) status ??= code;
  }
  return status !== undefined && status >= 100 && status < 600 ? status : undefined;
}

function readingOfObject(object: JsonObject, request: ToolRequest, depth: number): ResultReading | undefined {
  if (Object.keys(object).length > MAX_FIELDS) return undefined;
  const fields = new ObjectFields(object, request);
  // The record of a job or a request holds its exit code or status too.
  const isAboutOther =
    fields.isRecord &&
    !request.writes &&
    !fields.has([...STREAMS, "headers"]) &&
    (request.writes === false || fields.hasTimes);

  const exitCode = exitCodeOf(fields, request);
  if (exitCode !== undefined) {
    if (isAboutOther && !fields.has(["command", "output"])) return undefined;
    // A reader that gives an exit code and no output may be describing a process.
    const isState = request.writes === false && !fields.has([...STREAMS, "output", "command", "result"]);
    return exitCode !== 0 && (isState || (isAboutOther && request.writes === false))
      ? { says: "unclear" }
      : exited(exitCode);
  }
  const [signal] = fields.has(STREAMS) ? fields.values(["signal"]) : [];
  if (typeof signal === "string" && signal.startsWith("SIG")) return { says: "failed", message: signal };
  const [inError] = fields.values(["error"]);
  const httpStatus =
    httpStatusOf(fields) ?? (isJsonObject(inError) ? httpStatusOf(new ObjectFields(inError, request)) : undefined);
  if (httpStatus !== undefined && httpStatus >= 400 && !(isAboutOther && fields.data.length > 0)) {
    const message = fields.message;
    // With neither a body nor a message, the status may be a finding about a URL.
    return { says: "failed", httpStatus, message, isState: message === "" && fields.has(["url"]) && !fields.has(BODY) };
  }
  const [body] = httpStatus === undefined ? [] : fields.values(BODY).map(readData);
  if (isJsonObject(body)) return readingOfData(body, request, depth + 1);

  // A proxy's `success` says only that it got an answer, so one beside a nested result does not settle it.
  const isSuccess = fields.values(SUCCESS).includes(true);
  const error = isSuccess ? undefined : errorObject(fields, request);
  if (error || fields.isRecord) return error;
  const [only, other] = fields.data;
  if (other) return undefined;
  // An exception as data, such as `{"name": "TypeError", "message": …}`.
  const errorClass = fields.texts(KIND).find((kind) => ERROR_CLASS.test(kind));
  if (errorClass && fields.has(["message"])) return { says: "failed", message: `${errorClass}: ${fields.message}` };
  // One number beside a message is its code, under whatever name.
  if (!only || (asInteger(only[1]) ?? 0) >= 400) return isSuccess ? undefined : bareMessage(fields);
  const [name, value] = only;
  const isWrapper = [...BODY, "output", "stderr"].includes(name);
  const inner =
    typeof value === "object" || (isWrapper && !isSuccess)
      ? readingOfData(readData(value), request, depth + 1)
      : undefined;
  return isWrapper || !inner?.isState ? inner : undefined;
}

/** Whether an item of a list tells how one request of a batch went, and is not a row of data. */
function isOutcome(fields: ObjectFields): boolean {
  if (fields.has([...SUCCESS, ...STREAMS])) return true;
  const mayBeError = fields.has([...ERROR, "text"]) || (fields.has(MESSAGE) && fields.has(["code", ...STATUS]));
  return mayBeError && !fields.isRecord && fields.data.every(([name]) => name === "text");
}

/** A batch has failed when each of its items has. Rows that merely have a status are data. */
function readingOfList(items: readonly Json[], request: ToolRequest, depth: number): ResultReading | undefined {
  const [first] = items;
  if (first === undefined) return undefined;
  // An MCP result's blocks of text: the first says how it went.
  if (typeof first === "string") {
    const reading = depth === 0 && items.length <= MAX_BLOCKS ? readingOfText(first) : undefined;
    return reading?.isState && items.length > 1 && !first.includes(":") ? undefined : reading;
  }
  const failureOf = (item: Json): ResultReading | undefined => {
    if (!isJsonObject(item) || !isOutcome(new ObjectFields(item, request))) return undefined;
    const reading = readingOfData(item, request, depth + 1);
    return reading?.says === "failed" && !reading.isState ? reading : undefined;
  };
  return items.every(failureOf) ? failureOf(first) : undefined;
}

/** Looks for an exit code, an HTTP response, an error object, and a text that opens as an error does, in that order. */
export function readingOfData(value: Json, request: ToolRequest, depth = 0): ResultReading | undefined {
  if (typeof value === "string") return readingOfText(value);
  if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return undefined;
  return Array.isArray(value) ? readingOfList(value, request, depth) : readingOfObject(value, request, depth);
}
