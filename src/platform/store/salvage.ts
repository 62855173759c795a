// Rebuilds a store from the records that can still be found in a damaged file, without trusting its index.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { commitBatch, type Database } from "./database.ts";
import { MANIFEST_KEY, parseKey, type Manifest } from "./journal.ts";
import { HEADER_BYTES, MAGIC, recordLength, recordName, type Sealer } from "./sealed-record.ts";

const WINDOW_BYTES = 2 ** 24;
const MAX_RECORD_BYTES = 2 ** 30;

interface Found {
  name: string;
  record: Buffer;
  body: Buffer;
}

function* intactRecords(path: string, sealer: Sealer): Generator<Found> {
  const file = openSync(path, "r");
  try {
    const { size } = fstatSync(file);
    const read = (position: number, length: number): Buffer => {
      const buffer = Buffer.allocUnsafe(length);
      return buffer.subarray(0, readSync(file, buffer, 0, length, position));
    };
    for (let start = 0; start < size; start += WINDOW_BYTES) {
      const window = read(start, WINDOW_BYTES + HEADER_BYTES - 1);
      for (
        let at = window.indexOf(MAGIC);
        at !== -1 && at + HEADER_BYTES <= window.length;
        at = window.indexOf(MAGIC, at + 1)
      ) {
        const length = recordLength(window.subarray(at));
        if (length > Math.min(MAX_RECORD_BYTES, size - start - at)) continue;
        const record = read(start + at, length);
        const name = recordName(record);
        const body = name === undefined ? undefined : sealer.open(name, record);
        if (name !== undefined && body) yield { name, record, body };
      }
    }
  } finally {
    closeSync(file);
  }
}

/** Returns how many records were saved. A few may have been delivered already, and will be sent again. */
export async function salvage(damagedPath: string, database: Database, sealer: Sealer): Promise<number> {
  let newest: { manifest: Manifest; record: Buffer } | undefined;
  for (const { name, record, body } of intactRecords(damagedPath, sealer)) {
    const manifest = name === MANIFEST_KEY ? (JSON.parse(body.toString()) as Manifest) : undefined;
    if (manifest && manifest.sequence > (newest?.manifest.sequence ?? -1)) newest = { manifest, record };
  }

  const saved = new Set<string>();
  let pending: [string, Buffer][] = newest ? [[MANIFEST_KEY, newest.record]] : [];
  let pendingBytes = 0;
  const flush = async (): Promise<void> => {
    await commitBatch(database, () => pending.forEach(([name, record]) => void database.put(name, record)));
    [pending, pendingBytes] = [[], 0];
  };
  for (const { name, record } of intactRecords(damagedPath, sealer)) {
    if (name === MANIFEST_KEY || saved.has(name)) continue;
    const { table, entry } = parseKey(name);
    // Deleted records stay in the file until their pages are used again.
    if (entry.sequence < (newest?.manifest.floors[table] ?? 0)) continue;
    saved.add(name);
    pending.push([name, record]);
    if ((pendingBytes += record.length) > WINDOW_BYTES) await flush();
  }
  await flush();
  return saved.size;
}
