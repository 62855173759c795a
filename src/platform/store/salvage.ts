// Rebuilds a store from the records that can still be found in a damaged file, without trusting its index.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { MANIFEST_KEY, parseKey, type Manifest } from "./journal.ts";
import type { SealedDatabase } from "./sealed-database.ts";
import { HEADER_BYTES, MAGIC, recordLength, recordName, type Sealer } from "./sealed-record.ts";
import type { Write } from "./store.ts";

const WINDOW_BYTES = 2 ** 24;
const MAX_RECORD_BYTES = 2 ** 30;

function* intactRecords(path: string, sealer: Sealer): Generator<[name: string, body: Buffer]> {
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
        if (name !== undefined && body) yield [name, body];
      }
    }
  } finally {
    closeSync(file);
  }
}

/** Returns how many records were saved. A few may have been delivered already, and will be sent again. */
export async function salvage(damagedPath: string, database: SealedDatabase, sealer: Sealer): Promise<number> {
  let newest: Manifest | undefined;
  for (const [name, body] of intactRecords(damagedPath, sealer)) {
    const manifest = name === MANIFEST_KEY ? (JSON.parse(body.toString()) as Manifest) : undefined;
    if (manifest && manifest.sequence > (newest?.sequence ?? -1)) newest = manifest;
  }
  if (newest) database.putJson(MANIFEST_KEY, newest);

  const saved = new Set<string>();
  const pending: Write[] = [];
  let pendingBytes = 0;
  for (const [name, body] of intactRecords(damagedPath, sealer)) {
    if (name === MANIFEST_KEY || saved.has(name)) continue;
    const { table, entry } = parseKey(name);
    // Deleted records stay in the file until their pages are used again.
    if (entry.sequence < (newest?.floors[table] ?? 0)) continue;
    saved.add(name);
    pending.push([name, body]);
    if ((pendingBytes += body.length) <= WINDOW_BYTES) continue;
    await database.commit(pending.splice(0));
    pendingBytes = 0;
  }
  await database.commit(pending);
  return saved.size;
}
