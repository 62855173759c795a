import { isJsonObject, stringifyJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { findJson } from "../../base/json/walk.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { fieldName, idKindOf } from "../fields/field-names.ts";

/** What the call asked for. It helps to tell an error from a record of one. */
export interface ToolRequest {
  readonly arguments: Json | undefined;
  /** Undefined where nothing says whether the tool writes. */
  readonly writes: boolean | undefined;
}

// Field names, in lower case with no separators.
export const names = (list: string): readonly string[] => list.split(" ");
export const EXIT_CODE = names("exitcode exitstatus returncode");
export const STREAMS = names("stdout stderr");
export const HTTP_STATUS = names("statuscode httpstatus httpstatuscode httpcode responsecode");
export const BODY = names("body data json text content response");
export const SUCCESS = names("success ok succeeded successful issuccess");
export const FAILURE = names("failed iserror haserror timedout");
export const STATUS = names("status result outcome");
export const KIND = names("type object name code codename");
export const ERROR = [
  ...names("error errors err exception fatal fault usererrors functionerror"),
  ...names("errormessage errormessages errormsg errmsg errorcode errcode errortype"),
];
export const MESSAGE = names(
  "message msg detail reason errordescription failuremessage failurereason description title",
);
/** What an error says of itself, or of the request. Any other field with a value is the tool's data. */
const ABOUT_ERROR = new Set([
  ...[HTTP_STATUS, SUCCESS, FAILURE, STATUS, ERROR, MESSAGE].flat(),
  ...names(
    "type object code codename fields details hint suggestion suggestions help documentationurl instance extensions meta metadata",
  ),
  ...names("stack stacktrace traceback timestamp retryable retryafter requestid traceid tool"),
]);
/** Fields such as `created_at` show that an object is a stored record, and not an error. */
const RECORD_TIME = /^(?:created|updated|started|finished|completed|ended|checked)(?:at|on|time)?$/;

const NOTHING = /^(?:none|null|false|0|ok|success|n\/a|no errors?)$/i;

/** Whether nothing in the value says anything, at any depth. */
export const isEmpty = (json: Json | undefined): boolean =>
  !findJson(json, ({ value }) => Boolean(value) && typeof value !== "object" && !NOTHING.test(String(value)));

export const asInteger = (value: Json | undefined): number | undefined =>
  (typeof value === "number" || typeof value === "string") && /^-?\d{1,10}$/.test(`${value}`)
    ? Number(value)
    : undefined;

const plainName = memoizeByName((key) => fieldName(key).words.join(""));

/** An object's fields, whichever way it spells their names. */
export class ObjectFields {
  readonly byName = new Map<string, Json>();
  /** It has an id or a time of its own. */
  readonly isRecord: boolean;
  readonly hasTimes: boolean = false;
  readonly #sent: Json[];
  readonly #ids = new Set<string>();
  #data: [name: string, value: Json][] | undefined;

  constructor(object: JsonObject, { arguments: sent }: ToolRequest) {
    for (const key in object) {
      const name = plainName(key);
      this.byName.set(name, object[key]!);
      if (object[key] && idKindOf(key) === "record") this.#ids.add(name);
      this.hasTimes ||= RECORD_TIME.test(name);
    }
    this.isRecord = this.hasTimes || this.#ids.size > 0;
    this.#sent = isJsonObject(sent) ? Object.values(sent) : [];
  }

  has(among: readonly string[]): boolean {
    return among.some((name) => this.byName.has(name));
  }

  values(among: readonly string[]): Json[] {
    return among.filter((name) => this.byName.has(name)).map((name) => this.byName.get(name)!);
  }

  texts(among: readonly string[]): string[] {
    return this.values(among).filter((value) => typeof value === "string");
  }

  integer(among: readonly string[]): number | undefined {
    return this.values(among).map(asInteger).find(Number.isInteger);
  }

  /** The fields that hold data: not empty, no id, not about an error, and not an argument said back. */
  get data(): [name: string, value: Json][] {
    return (this.#data ??= [...this.byName].filter(([name, value]) => {
      const isAboutError = ABOUT_ERROR.has(name) || (name.startsWith("error") && typeof value === "string");
      return !isAboutError && !this.#ids.has(name) && !this.#sent.includes(value) && !isEmpty(value);
    }));
  }

  /** All that the object says of an error, as one text. */
  get message(): string {
    const parts = this.values([...ERROR, ...MESSAGE, "code"]).filter((part) => part !== true && !isEmpty(part));
    return parts.map((part) => (typeof part === "string" ? part : stringifyJson(part))).join(": ");
  }
}
