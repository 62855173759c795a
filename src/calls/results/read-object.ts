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
  messageOf,
  names,
  STATUS,
  STREAMS,
  SUCCESS,
  type CallRequest,
} from "./object-fields.ts";
import { readData } from "./read-data.ts";
import { reasonInWords } from "./reasons.ts";
import { exited, type Reading } from "./reading.ts";
import { readingOfText } from "./read-text.ts";

const ERROR_CLASS = /[a-z](?:Error|Exception)$|^[A-Z_]+_(?:ERROR|NOT_FOUND|DENIED)$/;
// The more an object looks like a command's, the vaguer the name of its exit code may be.
const CODE_BESIDE_OUTPUT = [...EXIT_CODE, ...names("exit rc")];
const CODE_BESIDE_STREAMS = [...CODE_BESIDE_OUTPUT, ...names("retcode code status statuscode")];
const MAX_FIELDS = 48;
const MAX_BLOCKS = 3;
const MAX_DEPTH = 3;

function exitCodeOf(fields: ObjectFields): number | undefined {
  const hasStreams = fields.has(STREAMS);
  const hasOutput = hasStreams || fields.has(["output", "command"]);
  const among = hasStreams ? CODE_BESIDE_STREAMS : hasOutput ? CODE_BESIDE_OUTPUT : EXIT_CODE;
  const code = fields.integer(among);
  if (code === undefined) {
    const holders = fields.values(["metadata", "outcome", "result"]).filter(isJsonObject);
    return holders.map((holder) => new ObjectFields(holder).integer(among)).find(Number.isInteger);
  }
  // An API's `return_code` or `status` is its own.
  return fields.has(["exitcode", "exitstatus"]) || code < 200 || (hasOutput && code !== 200) ? code : undefined;
}

const isResponse = (fields: ObjectFields, request: CallRequest): boolean =>
  fields.has(["headers", "statustext", "body", "ok"]) || fields.data(request).length === 0;

function httpStatusOf(fields: ObjectFields, request: CallRequest): number | undefined {
  const mayBeStatus = (): boolean =>
    [MESSAGE, ERROR, BODY].some((some) => fields.has(some)) || isResponse(fields, request);
  // `code` alone is no HTTP status: a room or a course has a code and a description too.
  const mayBeCode = (): boolean =>
    isResponse(fields, request) &&
    (fields.has(["message", "msg", ...ERROR, ...SUCCESS]) || reasonInWords(messageOf(fields)) !== undefined);
  const [named, code] = [fields.integer(["status"]), fields.integer(["code", "errorcode"])];
  let status = fields.integer(HTTP_STATUS);
  if (named !== undefined && mayBeStatus()) status ??= named;
  if (code !== undefined && mayBeCode()) status ??= code;
  return status !== undefined && status >= 100 && status < 600 ? status : undefined;
}

function readingOfObject(object: JsonObject, request: CallRequest, depth: number): Reading | undefined {
  if (Object.keys(object).length > MAX_FIELDS) return undefined;
  const fields = new ObjectFields(object);
  // The record of a job or a request holds its exit code or status too.
  const isAboutOther =
    fields.isRecord &&
    !request.writes &&
    !fields.has([...STREAMS, "headers"]) &&
    (request.writes === false || fields.hasTimes);

  const exitCode = exitCodeOf(fields);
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
    httpStatusOf(fields, request) ??
    (isJsonObject(inError) ? httpStatusOf(new ObjectFields(inError), request) : undefined);
  if (httpStatus !== undefined && httpStatus >= 400 && !(isAboutOther && fields.data(request).length > 0)) {
    const message = messageOf(fields);
    // With neither a body nor a message, the status may be a finding about a URL.
    return { says: "failed", httpStatus, message, isState: message === "" && fields.has(["url"]) && !fields.has(BODY) };
  }
  const [body] = httpStatus === undefined ? [] : fields.values(BODY).map(readData);
  if (isJsonObject(body)) return readingOfData(body, request, depth + 1);

  // A proxy's `success` says only that it got an answer, so one beside a nested result does not settle it.
  const isSuccess = fields.values(SUCCESS).includes(true);
  const error = isSuccess ? undefined : errorObject(fields, request);
  if (error || fields.isRecord) return error;
  const [only, other] = fields.data(request);
  if (other) return undefined;
  // An exception as data, such as `{"name": "TypeError", "message": …}`.
  const errorClass = fields.texts(KIND).find((kind) => ERROR_CLASS.test(kind));
  if (errorClass && fields.has(["message"])) return { says: "failed", message: `${errorClass}: ${messageOf(fields)}` };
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

/** A batch has failed when each of its items has. Rows that merely have a status are data. */
function readingOfList(items: readonly Json[], request: CallRequest, depth: number): Reading | undefined {
  const [first] = items;
  if (first === undefined) return undefined;
  // An MCP result's blocks of text: the first says how it went.
  if (typeof first === "string") {
    const reading = depth === 0 && items.length <= MAX_BLOCKS ? readingOfText(first) : undefined;
    return reading?.isState && items.length > 1 && !first.includes(":") ? undefined : reading;
  }
  const isResult = (item: Json): boolean => {
    const fields = isJsonObject(item) ? new ObjectFields(item) : undefined;
    if (!fields) return false;
    if (fields.has([...SUCCESS, ...STREAMS])) return true;
    const mayBeError = fields.has([...ERROR, "text"]) || (fields.has(MESSAGE) && fields.has(["code", ...STATUS]));
    return mayBeError && !fields.isRecord && fields.data(request).every(([name]) => name === "text");
  };
  const readingOfItem = (item: Json): Reading | undefined =>
    isResult(item) ? readingOfData(item, request, depth + 1) : undefined;
  const hasFailed = (reading: Reading | undefined): boolean => reading?.says === "failed" && !reading.isState;
  return items.every((item) => hasFailed(readingOfItem(item))) ? readingOfItem(first) : undefined;
}

/** Looks for an exit code, an HTTP response, an error object, and a text that opens as an error does, in that order. */
export function readingOfData(value: Json, request: CallRequest, depth = 0): Reading | undefined {
  if (typeof value === "string") return readingOfText(value);
  if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return undefined;
  return Array.isArray(value) ? readingOfList(value, request, depth) : readingOfObject(value, request, depth);
}
