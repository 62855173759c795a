import { BoundedBuffer, lineSplitter, type Oversized } from "./bounded-buffer.ts";

const NEW_LINE = Buffer.from("\n");
/** Of an event's lines other than its data. */
const MAX_FIELD_LINES = 16;

export const eventText = (data: string): string => `data: ${data.replace(/\r\n?|\n/g, "\ndata: ")}\n\n`;

/** Reads server-sent events and writes them out again, each with the data that `pass` returns for it. */
export function eventRelay(
  maxBytes: number,
  pass: (data: string | Oversized) => string | undefined,
  write: (text: string) => void,
  onId: (id: string) => void,
): (chunk: Buffer) => void {
  const data = new BoundedBuffer(maxBytes);
  let oversized: Oversized | undefined;
  let fields: string[] = [];
  let hasData = false;
  let endedInReturn = false;

  const dispatch = (): void => {
    const gathered = oversized ?? data.take();
    const message = Buffer.isBuffer(gathered) ? gathered.toString().trim() : gathered;
    // An event with empty data gives the client an id to resume from.
    const passed = !hasData ? undefined : message === "" ? "" : pass(message);
    write(fields.join("") + (passed === undefined ? "\n" : eventText(passed)));
    if (oversized) data.take();
    [oversized, fields, hasData] = [undefined, [], false];
  };
  const lines = lineSplitter(maxBytes + "data: ".length, (line) => {
    if (!Buffer.isBuffer(line)) {
      [oversized, hasData] = [{ head: line.head.replace(/^data:/, ""), tail: line.tail }, true];
    } else if (line.length === 0) {
      dispatch();
    } else {
      const [field] = /^\uFEFF?data(?:: ?|$)/.exec(line.toString("utf8", 0, 9)) ?? [];
      if (field === undefined) {
        const text = `${line.toString()}\n`;
        if (text.startsWith("id:")) onId(text.slice("id:".length).trim());
        // A comment keeps the connection alive, so it cannot wait for the end of an event.
        if (text.startsWith(":")) write(text);
        else if (fields.length < MAX_FIELD_LINES) fields.push(text);
        return;
      }
      if (hasData) data.add(NEW_LINE);
      data.add(line.subarray(Buffer.byteLength(field)));
      hasData = true;
    }
  });
  // Lines may end in CR, LF or both.
  return (chunk) => {
    const rest = endedInReturn && chunk[0] === 10 ? chunk.subarray(1) : chunk;
    endedInReturn = chunk.at(-1) === 13;
    lines.push(rest.includes(13) ? Buffer.from(rest.toString("latin1").replace(/\r\n?/g, "\n"), "latin1") : rest);
  };
}
