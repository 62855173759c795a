import { isJsonObject, type Json } from "../../base/json/json.ts";
import {
  asInteger,
  ERROR,
  FAILURE,
  isEmpty,
  MESSAGE,
  STATUS,
  SUCCESS,
  type ToolRequest,
  type ObjectFields,
} from "./object-fields.ts";
import { errorInText } from "./read-text.ts";
import type { ResultReading } from "./reading.ts";
import { reasonInWords } from "./reasons.ts";

const TYPE = ["type", "object"];
const FAILED_STATUS = /^(?:(?!no_)[a-z]+_)?(?:error|fail(?:ed|ure)?)$/i;
/** A status that turns the request down. Beside data it is the state of that data. */
const REFUSING_STATUS = /^(?:not[_ ]?found|timeout|timed[_ ]out|unauthori[sz]ed|forbidden|rate_limited|invalid_\w+)$/i;
/** Reasons for which the lookup failed, and not the thing that was looked up. */
const LOOKUP_REASONS = new Set([
  "not_found",
  "invalid_argument",
  "unauthenticated",
  "permission_denied",
  "rate_limited",
]);

const SIGNS_OF_ERROR = [...SUCCESS, ...FAILURE, ...STATUS, ...TYPE, ...ERROR];

function hasFailureFlag(fields: ObjectFields, hasData: boolean): boolean {
  // Without a message, or beside data, a 0 is a count.
  const falseValues: Json[] = !hasData && fields.message !== "" ? [false, "false", 0] : [false, "false"];
  return fields.values(SUCCESS).some((flag) => falseValues.includes(flag)) || fields.values(FAILURE).includes(true);
}

/** The status by which an object says that it failed. Beside data, `type: error` only says what kind of data it is. */
function failedStatus(fields: ObjectFields, hasData: boolean): string | undefined {
  const status = fields.texts(STATUS).find((word) => FAILED_STATUS.test(word));
  if (status || hasData) return status;
  return (
    fields.texts(TYPE).find((word) => FAILED_STATUS.test(word)) ??
    fields.texts(["status"]).find((word) => REFUSING_STATUS.test(word))
  );
}

function holdsError(fields: ObjectFields): boolean {
  // A validator or a compiler that lists errors has done its work.
  const [errors] = fields.values(["errors"]);
  const isReport = Array.isArray(errors) && errors.some((item) => isJsonObject(item) && "line" in item);
  if (isReport || fields.has(["valid", "isvalid"])) return false;
  // A number under `error` or `errors` is a measure or a count.
  return ERROR.some((name) => {
    const value = fields.byName.get(name);
    return !isEmpty(value) && (typeof value !== "number" || name.endsWith("code"));
  });
}

/** An object that says that it failed: by a flag, by its status, or by holding an error. */
export function errorObject(fields: ObjectFields, request: ToolRequest): ResultReading | undefined {
  if (!fields.has(SIGNS_OF_ERROR)) return undefined;
  const hasData = fields.data.length > 0;
  const isFlagged = hasFailureFlag(fields, hasData);
  const status = failedStatus(fields, hasData);
  if (!isFlagged && !status && !holdsError(fields)) return undefined;

  const isRefused = REFUSING_STATUS.test(status ?? "");
  const message = isRefused ? `${status}: ${fields.message}` : fields.message;
  const failed: ResultReading = { says: "failed", message, isState: !!status && !/error/i.test(status) };
  // What a lookup finds may be the record of something else that failed.
  if (fields.isRecord && !request.writes) {
    if (fields.hasTimes) return undefined;
    if (failed.isState && !isRefused) return request.writes === false ? undefined : { says: "unclear" };
    const isOwn = LOOKUP_REASONS.has(reasonInWords(message) ?? "") || (isFlagged && message !== "");
    if (isOwn && (isFlagged || status || !hasData)) return failed;
    return isFlagged || !hasData ? { says: "unclear" } : undefined;
  }
  if (isFlagged || status) {
    const isPlain = message !== "" || request.writes || (isFlagged && !hasData);
    return isPlain ? failed : { says: "unclear" };
  }
  // An object that opens with `error` is an error, unless the value is one word, as in a table of labels or colours.
  const [first] = fields.byName.keys();
  if (!hasData || (first === "error" && (/[\s_]/.test(message) || reasonInWords(message)))) return failed;
  // GraphQL answers with data and errors side by side. Elsewhere a list of errors beside data is a report.
  return fields.has(["errors"]) && !fields.has(["data"]) ? undefined : { says: "unclear" };
}

/** An object that holds nothing but a message, such as `{"detail": "Not Found"}`, or a code and a message. */
export function bareMessage(fields: ObjectFields): ResultReading | undefined {
  const code = fields.byName.get("code");
  const isSuccessCode = isEmpty(code) || /^(?:0+|1|2\d\d)$/.test(`${asInteger(code)}`);
  // A code in words gives its own reason. A number needs the message to.
  const words = isSuccessCode ? [] : fields.texts([typeof code === "number" ? "message" : "code"]);
  if (fields.has(MESSAGE) && words.some(reasonInWords)) return { says: "failed", message: fields.message };
  const [text] = fields.values(["message", "msg", "detail", "result"]);
  // FastAPI lists the arguments that it refused.
  const isRefusal = (item: Json): boolean => isJsonObject(item) && "loc" in item && "msg" in item;
  if (Array.isArray(text) && text.length > 0 && text.every(isRefusal))
    return { says: "failed", message: fields.message };
  return typeof text === "string" && !fields.has(["title"]) ? errorInText(text) : undefined;
}
