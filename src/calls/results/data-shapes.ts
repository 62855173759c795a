import { isJsonObject, stringifyJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { fieldName, idKindOf } from "../fields/field-names.ts";
import { readData } from "./read-data.ts";
import { reasonInWords } from "./reasons.ts";
import { exited, type Shape } from "./shape.ts";
import { errorInText, shapeOfText } from "./text-shapes.ts";

/** What the caller asked for, which tells an error from a record of one. */
export interface Asked {
  readonly arguments: Json | undefined;
  /** Undefined where nothing says whether the tool writes. */
  readonly writes: boolean | undefined;
}

// Field names, in lower case with no separators.
const names = (list: string): readonly string[] => list.split(" ");
const EXIT_CODE = names("exitcode exitstatus returncode");
const STREAMS = names("stdout stderr");
const HTTP_STATUS = names("statuscode httpstatus httpstatuscode httpcode responsecode");
const BODY = names("body data json text content response");
const SUCCESS = names("success ok succeeded successful issuccess");
const STATUS = names("status result outcome type object");
const ERROR = names("error errors err errormessage errormsg errmsg exception fatal errorcode errcode errortype");
const MESSAGE = names("message msg detail reason errordescription failuremessage failurereason description title");
/** What an error says of itself, or of the request. Any other field with a value is the tool's data. */
const ABOUT_ERROR = new Set([
  ...[HTTP_STATUS, SUCCESS, STATUS, ERROR, MESSAGE].flat(),
  ...names("code details hint suggestion suggestions help documentationurl instance extensions meta metadata"),
  ...names("stack stacktrace traceback timestamp retryable retryafter requestid traceid tool"),
]);
/** A record has a life of its own, which these show. */
const RECORD_TIME = /^(?:created|updated|started|finished|completed|ended|checked)(?:at|on|time)?$/;
/** Reasons for which the lookup failed, and not the thing that was looked up. */
const LOOKUP_REASONS = new Set([
  "not_found",
  "invalid_argument",
  "unauthenticated",
  "permission_denied",
  "rate_limited",
]);

const MAX_FIELDS = 48;
const MAX_ITEMS = 64;
const MAX_BLOCKS = 3;
const MAX_DEPTH = 3;

function isEmpty(value: Json | undefined): boolean {
  if (typeof value === "object" && value !== null) return Object.values(value).every(isEmpty);
  return !value || (typeof value === "string" && /^(?:none|null|false|0|ok|success|no errors?)$/i.test(value));
}

const asInteger = (value: Json | undefined): number | undefined =>
  (typeof value === "number" || typeof value === "string") && /^-?\d{1,10}$/.test(`${value}`)
    ? Number(value)
    : undefined;

/** An object's fields, whichever way it spells their names. */
class Fields {
  readonly byName = new Map<string, Json>();
  /** It has an id or a time of its own. */
  readonly isRecord: boolean;
  readonly hasTimes: boolean;
  readonly #ids = new Set<string>();

  constructor(object: JsonObject) {
    for (const [key, value] of Object.entries(object)) {
      const name = fieldName(key).words.join("");
      this.byName.set(name, value);
      if (value && idKindOf(key) === "record") this.#ids.add(name);
    }
    this.hasTimes = [...this.byName.keys()].some((name) => RECORD_TIME.test(name));
    this.isRecord = this.hasTimes || this.#ids.size > 0;
  }

  has(among: readonly string[]): boolean {
    return among.some((name) => this.byName.has(name));
  }

  values(among: readonly string[]): Json[] {
    return among.map((name) => this.byName.get(name)).filter((value) => value !== undefined);
  }

  integer(among: readonly string[]): number | undefined {
    return this.values(among).map(asInteger).find(Number.isInteger);
  }

  /** The fields that hold data: not empty, no id, not about an error, and not an argument said back. */
  data({ arguments: sent }: Asked): [name: string, value: Json][] {
    const echoes = isJsonObject(sent) ? Object.values(sent) : [];
    return [...this.byName].filter(
      ([name, value]) => !ABOUT_ERROR.has(name) && !this.#ids.has(name) && !echoes.includes(value) && !isEmpty(value),
    );
  }
}

function exitCodeOf(fields: Fields): number | undefined {
  const hasStreams = fields.has(STREAMS);
  const code = fields.integer(hasStreams ? [...EXIT_CODE, "rc", "retcode", "code", "status"] : EXIT_CODE);
  if (code === undefined) {
    const [holder] = fields.values(["metadata", "outcome"]);
    return isJsonObject(holder) ? new Fields(holder).integer(EXIT_CODE) : undefined;
  }
  // An API's `return_code` is its own status.
  return hasStreams || fields.has(["output", "command", "exitcode", "exitstatus"]) || code < 200 ? code : undefined;
}

function httpStatusOf(fields: Fields, asked: Asked): number | undefined {
  const isResponse = fields.has(["headers", "statustext", "body", "ok"]) || fields.data(asked).length === 0;
  const hasMessage = fields.has([...MESSAGE, ...ERROR]);
  const status = fields.integer([
    ...HTTP_STATUS,
    ...(isResponse || hasMessage || fields.has(BODY) ? ["status"] : []),
    ...(isResponse && hasMessage ? ["code", "errorcode"] : []),
  ]);
  return status !== undefined && status >= 100 && status < 600 ? status : undefined;
}

function messageOf(fields: Fields): string {
  const parts = fields.values([...ERROR, ...MESSAGE, "code"]).filter((part) => part !== true && !isEmpty(part));
  return parts.map((part) => (typeof part === "string" ? part : stringifyJson(part))).join(": ");
}

/** An object that says that it failed: by a flag, by its status, or by holding an error. */
function errorObject(fields: Fields, asked: Asked): Shape | undefined {
  const isFlagged = fields.values(SUCCESS).some((flag) => flag === false || flag === "false");
  const status = fields
    .values(STATUS)
    .find((word) => typeof word === "string" && /^(?:error|fail(?:ed|ure)?)$/i.test(word));
  // A number under `error` or `errors` is a measure or a count.
  const hasError = ERROR.some((name) => {
    const value = fields.byName.get(name);
    return !isEmpty(value) && (typeof value !== "number" || name.endsWith("code"));
  });
  // A validator that lists errors has done its work.
  if (!isFlagged && !status && (!hasError || fields.has(["valid", "isvalid"]))) return undefined;

  const message = messageOf(fields);
  const failed: Shape = { says: "failed", message, isState: !!status && !/error/i.test(status as string) };
  const data = fields.data(asked);
  if (fields.isRecord && !asked.writes) {
    if (fields.hasTimes || failed.isState)
      return asked.writes === false || fields.hasTimes ? undefined : { says: "unclear" };
    const isOwn = LOOKUP_REASONS.has(reasonInWords(message) ?? "") || (isFlagged && message !== "");
    if (isOwn && (isFlagged || status || data.length === 0)) return failed;
    return isFlagged || data.length === 0 ? { says: "unclear" } : undefined;
  }
  if (isFlagged || status) {
    const isPlain = message !== "" || asked.writes || (isFlagged && data.length === 0);
    return isPlain ? failed : { says: "unclear" };
  }
  const [first] = fields.byName.keys();
  if (data.length === 0 || first === "error") return failed;
  // GraphQL answers with data and errors side by side. Elsewhere a list of errors beside data is a report.
  return fields.has(["errors"]) && !fields.has(["data"]) ? undefined : { says: "unclear" };
}

/** An object that holds nothing but a message, such as `{"detail": "Not Found"}`, or a code and a message. */
function bareMessage(fields: Fields): Shape | undefined {
  const code = fields.byName.get("code");
  if (typeof code === "string" && fields.has(MESSAGE) && reasonInWords(code))
    return { says: "failed", message: messageOf(fields) };
  const [text] = fields.values(["message", "msg", "detail", "result"]);
  // FastAPI lists the arguments that it refused.
  if (
    Array.isArray(text) &&
    text.length > 0 &&
    text.every((item) => isJsonObject(item) && "loc" in item && "msg" in item)
  ) {
    return { says: "failed", message: messageOf(fields) };
  }
  return typeof text === "string" && !fields.has(["title"]) ? errorInText(text) : undefined;
}

function shapeOfObject(object: JsonObject, asked: Asked, depth: number): Shape | undefined {
  if (Object.keys(object).length > MAX_FIELDS) return undefined;
  const fields = new Fields(object);
  // The record of a job or a request holds its exit code or status too.
  const isAbout =
    fields.isRecord &&
    !asked.writes &&
    !fields.has([...STREAMS, "headers"]) &&
    (asked.writes === false || fields.hasTimes);

  const exitCode = exitCodeOf(fields);
  if (exitCode !== undefined) return isAbout ? undefined : exited(exitCode);
  const [signal] = fields.has(STREAMS) ? fields.values(["signal"]) : [];
  if (typeof signal === "string" && signal.startsWith("SIG")) return { says: "failed", message: signal };
  const [inError] = fields.values(["error"]);
  const httpStatus =
    httpStatusOf(fields, asked) ?? (isJsonObject(inError) ? httpStatusOf(new Fields(inError), asked) : undefined);
  if (httpStatus !== undefined && httpStatus >= 400 && !(isAbout && fields.data(asked).length > 0)) {
    return { says: "failed", httpStatus, message: messageOf(fields) };
  }
  const [body] = httpStatus === undefined ? [] : fields.values(BODY).map(readData);
  if (isJsonObject(body)) return shapeOfData(body, asked, depth + 1);

  // A proxy's `success` says only that it got an answer, so one beside a nested result does not settle it.
  const isSuccess = fields.values(SUCCESS).includes(true);
  const error = isSuccess ? undefined : errorObject(fields, asked);
  if (error || fields.isRecord) return error;
  const [only, other] = fields.data(asked);
  if (!only) return isSuccess ? undefined : bareMessage(fields);
  if (other) return undefined;
  const [name, value] = only;
  const isWrapper = [...BODY, "output"].includes(name);
  const inner =
    typeof value === "object" || (isWrapper && !isSuccess) ? shapeOfData(readData(value), asked, depth + 1) : undefined;
  return isWrapper || !inner?.isState ? inner : undefined;
}

/** A batch has failed when each of its items has. Rows that merely have a status are data. */
function shapeOfList(items: readonly Json[], asked: Asked, depth: number): Shape | undefined {
  const [first] = items;
  if (first === undefined || items.length > MAX_ITEMS) return undefined;
  // An MCP result's blocks of text: the first says how it went.
  if (typeof first === "string") {
    const shape = depth === 0 && items.length <= MAX_BLOCKS ? shapeOfText(first) : undefined;
    return shape?.isState && items.length > 1 && !first.includes(":") ? undefined : shape;
  }
  const isResult = (item: Json): boolean => {
    const fields = isJsonObject(item) ? new Fields(item) : undefined;
    if (!fields) return false;
    return (
      fields.has([...SUCCESS, ...STREAMS]) ||
      (!fields.isRecord && fields.data(asked).every(([name]) => name === "text"))
    );
  };
  const shapeOfItem = (item: Json): Shape | undefined =>
    isResult(item) ? shapeOfData(item, asked, depth + 1) : undefined;
  const hasFailed = (shape: Shape | undefined): boolean => shape?.says === "failed" && !shape.isState;
  return items.every((item) => hasFailed(shapeOfItem(item))) ? shapeOfItem(first) : undefined;
}

/** Looks for an exit code, an HTTP response, an error object, and a text that opens as an error does, in that order. */
export function shapeOfData(value: Json, asked: Asked, depth = 0): Shape | undefined {
  if (typeof value === "string") return shapeOfText(value);
  if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return undefined;
  return Array.isArray(value) ? shapeOfList(value, asked, depth) : shapeOfObject(value, asked, depth);
}
