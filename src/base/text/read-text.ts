import { readFileSync } from "node:fs";
import { errorCode } from "../util/errors.ts";

/** A UTF-8 file's text, without the byte order mark that some editors put first. Any other encoding throws. */
export const readText = (path: string): string => new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));

/** Whether `readText` threw because of the file's encoding. */
export const isNotUtf8 = (error: unknown): boolean => errorCode(error) === "ERR_ENCODING_INVALID_ENCODED_DATA";
