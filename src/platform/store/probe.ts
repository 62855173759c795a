// Checks LMDB files in a child process, because a damaged file can crash the process that reads it. It exits with 0
// only if, in each file, every record can be reached, each is stored under the name in its header, and a write works.
import { openSync, readSync } from "node:fs";
import { openDatabase, peek } from "./database.ts";
import { recordName } from "./sealed-record.ts";

const PROBE_KEY = "probe";
const LMDB_MAGIC = 0xbeefc0de;

for (const path of process.argv.slice(2)) {
  const database = openDatabase(path);
  const { entryCount, pageSize } = database.getStats() as { entryCount: number; pageSize: number };

  // LMDB records its commits alternately in the first two pages. It checks only the first, and if the second is damaged
  // it silently goes back one commit.
  const words = new Uint32Array(pageSize / 2);
  readSync(openSync(path, "r"), words);
  if (words[words.indexOf(LMDB_MAGIC) + pageSize / 4] !== LMDB_MAGIC) process.exit(1);

  let records = 0;
  for (const key of database.getKeys()) {
    const record = peek(database, key);
    if (!record || recordName(record) !== key) process.exit(1);
    records++;
  }
  if (records !== entryCount) process.exit(1);

  try {
    // Only a write reads the list of free pages.
    database.transactionSync(() => {
      database.putSync(PROBE_KEY, Buffer.alloc(2 ** 16));
      database.removeSync(PROBE_KEY);
    });
  } catch (error) {
    // LMDB's own codes are negative. A system error, such as a full disk, says nothing against the file.
    if (!(((error as { code?: number }).code ?? 0) > 0)) process.exit(1);
  }
  await database.close();
}
