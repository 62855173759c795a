import { findingAt, type Finding } from "./finding.ts";
import { findInNamedValue } from "./named-value.ts";
import { ANY_SECRET } from "./names.ts";
import { MIN_RUN } from "./prefilter.ts";

const PEM_BEGIN = /-----BEGIN [A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----/y;
const PEM_END = /^-----END [A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----/;
/** Key material within reach of the first line. Code that only names that line has none. */
const PEM_MATERIAL = /^(?:[^A-Za-z]|\\[nr]){0,24}(?:[A-Za-z\d+/\\&#;%]{16}|Proc-Type|Version:|Comment:)/;

/** Adds a PEM or PGP private key, up to the end of the text where its last line was cut off. Returns how far it read. */
export function findPrivateKey(text: string, at: number, found: Finding[]): number {
  PEM_BEGIN.lastIndex = at;
  if (!PEM_BEGIN.test(text)) return at;
  const material = PEM_BEGIN.lastIndex;
  if (!PEM_MATERIAL.test(text.slice(material, material + 96))) return at;
  const last = text.indexOf("-----END ", material);
  const lastLine = last === -1 ? undefined : PEM_END.exec(text.slice(last, last + 80))?.[0];
  const end = lastLine ? last + lastLine.length : text.length;
  found.push(findingAt(text, at, end, "private_key", 3));
  return end;
}

/** Adds the lines of a private key whose start was cut off, from its last line at `at` backwards. */
export function findPrivateKeyTail(text: string, at: number, found: Finding[]): number {
  const lastLine = PEM_END.exec(text.slice(at, at + 80))?.[0];
  if (!lastLine) return at;
  let start = at;
  while (start > 0 && /[A-Za-z\d+/=\r\n]/.test(text[start - 1]!)) start--;
  if (at - start >= MIN_RUN) found.push(findingAt(text, start, at + lastLine.length, "private_key", 3));
  return at;
}

const DATA_HEADING = /^( *)(?:data|stringData):\r?$/;
const DATA_ENTRY = /^( +)[\w.-]+: +["']?/;

/** Adds the values under `data` in YAML that holds a Kubernetes Secret, whose `kind` may come after them. */
export function findKubernetesData(text: string, _at: number, found: Finding[]): number {
  let documentStart = 0;
  for (const document of text.split(/(?<=\n)(?=---)/)) {
    if (/kind: Secret\b/.test(document)) findDataEntries(document, documentStart, found);
    documentStart += document.length;
  }
  return text.length;
}

function findDataEntries(document: string, offset: number, found: Finding[]): void {
  let headingIndent = Infinity;
  let lineStart = offset;
  for (const line of document.split("\n")) {
    const [key = "", indent = ""] = DATA_ENTRY.exec(line) ?? [];
    if (indent.length > headingIndent) {
      findInNamedValue(line.slice(key.length).replace(/["']\r?$/, ""), ANY_SECRET, lineStart + key.length, found);
    } else if (line.search(/\S/) <= headingIndent) {
      headingIndent = DATA_HEADING.exec(line.replace(/^( *)- /, "$1  "))?.[1]?.length ?? Infinity;
    }
    lineStart += line.length + 1;
  }
}
