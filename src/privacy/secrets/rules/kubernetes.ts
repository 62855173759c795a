import type { Detection } from "../text/detection.ts";
import { linesAfter } from "../text/lines.ts";
import { findInNamedValue } from "./named-value.ts";
import { ANY_SECRET } from "./names.ts";

const DOCUMENT_START = /(?<=---\r?\n)/;
const DATA_HEADING = /(?<![A-Za-z_])(?:data|stringData):\r?\n/g;
const DATA_ENTRY = /^[\w.-]+: +["']?/;

/** Adds the values under `data` in YAML that holds a Kubernetes Secret, whose `kind` may come after them. */
export function findKubernetesData(text: string, found: Detection[]): number {
  let offset = 0;
  for (const document of text.split(DOCUMENT_START)) {
    if (/kind: Secret\b/.test(document)) findDataEntries(document, offset, found);
    offset += document.length;
  }
  return text.length;
}

function findDataEntries(document: string, offset: number, found: Detection[]): void {
  let readTo = 0;
  for (const { index } of document.matchAll(DATA_HEADING)) {
    if (index < readTo) continue;
    for (const { start, end, indent } of linesAfter(document, index)) {
      if (indent <= 0) break;
      const line = document.slice(start, end);
      const key = DATA_ENTRY.exec(line)?.[0];
      if (key)
        findInNamedValue(line.slice(key.length).replace(/["']$/, ""), ANY_SECRET, offset + start + key.length, found);
      readTo = end;
    }
  }
}
