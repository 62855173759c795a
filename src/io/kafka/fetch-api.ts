// The library's own Fetch inflates the whole answer at once and with no limit, and one batch that it cannot read
// fails every partition. This one sends the same request, and leaves each partition's records as they came.
import type { Library, Reader } from "./library.ts";

const FETCH = 1;
const VERSION = 12;
const INT32 = 4;
const INT64 = 8;

export interface Fetched {
  readonly index: number;
  readonly errorCode: number;
  readonly logEnd: number;
  /** Record batches, of which the last may be cut short. */
  readonly batches: Buffer;
}

function readPartition(reader: Reader): Fetched {
  const index = reader.readInt32();
  const errorCode = reader.readInt16();
  const logEnd = Number(reader.readInt64());
  // The last stable offset and the first offset, the aborted transactions, and the preferred replica.
  reader.skip(2 * INT64).readArray(() => reader.skip(2 * INT64), true, true);
  return { index, errorCode, logEnd, batches: reader.skip(INT32).readBytes() };
}

function readAnswer(reader: Reader) {
  // The throttle time comes before the code, and the session after it.
  const errorCode = reader.skip(INT32).readInt16();
  const readTopic = () => ({ topic: reader.readString(true), partitions: reader.readArray(readPartition, true, true) });
  return { errorCode, topics: reader.skip(INT32).readArray(readTopic, true, true) };
}

export const fetchApi = (library: Library) => ({
  api: library.createAPI(FETCH, VERSION, library.fetchV12.createRequest, (_id, _key, _version, reader) =>
    readAnswer(reader),
  ),
});
