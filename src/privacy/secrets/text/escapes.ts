import { mergeOverlaps, type Detection } from "./detection.ts";

export const JSON_ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;
/** Backslash and percent escapes, HTML entities, terminal colours, and the zero bytes of UTF-16. */
export const ANY_ESCAPE =
  /\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|["'\\/nrt])|%[\da-fA-F]{2}|&(?:#\d{2,3}|#x[\da-fA-F]{2}|quot|apos|amp|lt|gt);|\x1b\[[\d;]{0,24}m|\0+/g;

/** Every match of `ANY_ESCAPE` that can hide a secret starts with one of these. */
export const ESCAPE_LITERALS = "\\ %0 %2 %3 %4 %5 %6 %7 &# &quot; &apos; &amp; &lt; \x1b[ \0".split(" ");

const NAMED = new Map(
  Object.entries({ b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", quot: '"', apos: "'", amp: "&", lt: "<", gt: ">" }),
);
const fromHex = (digits: string) => String.fromCharCode(parseInt(digits, 16));

function characterOf(escape: string): string {
  switch (escape[0]) {
    case "\\":
      return escape.length > 2 ? fromHex(escape.slice(2)) : (NAMED.get(escape[1]!) ?? escape[1]!);
    case "%":
      return fromHex(escape.slice(1));
    case "&":
      if (escape[1] !== "#") return NAMED.get(escape.slice(1, -1))!;
      return escape[2] === "x" ? fromHex(escape.slice(3)) : String.fromCharCode(parseInt(escape.slice(2), 10));
    default:
      return "";
  }
}

/** After `%` or `\`, a run may begin with the rest of an escape. It is seen again once that is decoded. */
export const followsEscapeSign = (text: string, at: number): boolean => at > 0 && "%\\".includes(text[at - 1]!);

/** Undoes one level of escaping. */
export const unescape = (text: string, escapes: RegExp): string => text.replace(escapes, characterOf);

/** Moves detections made in the unescaped text to their places in `text`. No escape is ever cut in two. */
export function placeInEscaped(found: Detection[], text: string, escapes: RegExp): Detection[] {
  if (found.length === 0) return found;
  escapes.lastIndex = 0;
  let upcoming = escapes.exec(text);
  let shift = 0;
  const place = (position: number, isStart: boolean) => {
    for (; upcoming; upcoming = escapes.exec(text)) {
      const { length } = characterOf(upcoming[0]);
      const isBefore =
        upcoming.index - shift < position || (isStart && length === 0 && upcoming.index - shift === position);
      if (!isBefore) break;
      shift += upcoming[0].length - length;
    }
    return position + shift;
  };
  const merged = mergeOverlaps(found);
  for (const detection of merged) {
    detection.start = place(detection.start, true);
    detection.end = place(detection.end, false);
  }
  return merged;
}
