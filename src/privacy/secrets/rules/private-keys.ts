import { detectionAt, type Detection } from "../text/detection.ts";
import { lineBefore } from "../text/lines.ts";
import { read } from "../text/match-at.ts";
import { MIN_RUN } from "../text/prefilter.ts";

const LABEL = "[A-Z\\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----";
const FIRST_LINE = new RegExp(`-----BEGIN ${LABEL}`, "y");
const LAST_LINE = new RegExp(`^-----END ${LABEL}`);
const ENDS_IN_FIRST_LINE = new RegExp(`-----BEGIN ${LABEL}\\s*$`);
/** Key material right after the first line. Code that only names that line has none. */
const MATERIAL = /^(?:[^A-Za-z]|\\[nr]){0,24}(?:[A-Za-z\d+/\\&#;%]{16}|Proc-Type|Version:|Comment:)/;
/** A full line of base64, whatever is printed around it. Hex, as in a commit or a container's id, is none. */
const FULL_LINE = /(?<![A-Za-z\d+/])(?=[a-z\d+/]*[A-Z])(?=[A-Z\d+/]*[a-z])[A-Za-z\d+/]{60,80}(?![A-Za-z\d+/])/;
/** Room for a key's headers, each with a long margin. */
const REACH = 1200;
/** The last line of material is short, and PGP has a checksum after it. */
const SHORT_LINES = 2;

const keyAt = (text: string, start: number, end: number): Detection => detectionAt(text, start, end, "private_key", 3);

/** Adds a PEM or PGP private key, up to the end of the text where its last line was cut off. Returns how far it read. */
export function findPrivateKey(text: string, at: number, found: Detection[]): number {
  const start = at + read(FIRST_LINE, text, at).length;
  if (start === at) return at;
  const [next = ""] = text.slice(start, start + REACH).split(/-----(?:BEGIN|END) /, 1);
  if (!MATERIAL.test(next) && !FULL_LINE.test(next)) return at;
  const last = text.indexOf("-----END ", start);
  const lastLine = last === -1 ? undefined : LAST_LINE.exec(text.slice(last, last + 80))?.[0];
  const end = lastLine ? last + lastLine.length : text.length;
  found.push(keyAt(text, at, end));
  return end;
}

/** Adds the lines of a private key whose start was cut off, from its last line at `at` backwards. */
export function findPrivateKeyTail(text: string, at: number, found: Detection[]): number {
  const lastLine = LAST_LINE.exec(text.slice(at, at + 80))?.[0];
  if (!lastLine) return at;
  let start = at;
  let end = at - lineBefore(text, at).length - 1;
  for (let count = 1; text[end] === "\n"; count++) {
    const line = lineBefore(text, end);
    const material = line.search(FULL_LINE);
    if (/-----(?:BEGIN|END) /.test(line) || (material === -1 && (start < at || count > SHORT_LINES))) break;
    if (material !== -1) start = end - line.length + material;
    end -= line.length + 1;
  }
  // The cut may have fallen inside a line.
  while (start > 0 && /[A-Za-z\d+/=\r\n]/.test(text[start - 1]!)) start--;
  if (at - start >= MIN_RUN) found.push(keyAt(text, start, at + lastLine.length));
  return at;
}

/** For JSON that has a string for each line of a file or a log: whether the strings after this one may be a key's lines. */
export const isKeyOpenAfter = (line: string, wasOpen: boolean): boolean =>
  wasOpen ? !line.includes("-----END ") : line.includes("PRIVATE KEY") && ENDS_IN_FIRST_LINE.test(line.slice(-96));

/** The key material that such a string ends in. */
export function findKeyLine(line: string): Detection | undefined {
  const [written = "", material] = /(?<![\w+/])([A-Za-z\d+/]{20,80}={0,2})\s*$/.exec(line.slice(-96)) ?? [];
  if (!material || !/[A-Z]/.test(material) || !/[a-z]/.test(material)) return undefined;
  const start = line.length - written.length;
  return keyAt(line, start, start + material.length);
}
