// The library's Fetch checks no checksum, inflates the whole answer at once and with no limit, and fails every
// partition for one batch that it cannot read. This one sends the same request, and leaves the batches as they came.
import type { Api, Library, Reader } from "./library.ts";

const FETCH = 1;
/** Later versions add nothing that we use. Every broker that has record batches has one from 4 to this. */
const NEWEST_VERSION = 11;
const INT32 = 4;
const INT64 = 8;

export interface Fetched {
  readonly topic: string;
  readonly index: number;
  readonly errorCode: number;
  readonly logEnd: number;
  /** Record batches, of which the last may be cut short. */
  readonly batches: Buffer;
}

function readAnswer(_id: number, _key: number, version: number, reader: Reader): Fetched[] {
  const skipFrom = (first: number, bytes: number): Reader => reader.skip(version >= first ? bytes : 0);
  const readPartition = (topic: string): Fetched => {
    const [index, errorCode, logEnd] = [reader.readInt32(), reader.readInt16(), Number(reader.readInt64())];
    // The last stable offset, the first offset, the aborted transactions, and the preferred replica.
    reader.skip(INT64);
    skipFrom(5, INT64).readArray(() => reader.skip(2 * INT64), false, false);
    return { topic, index, errorCode, logEnd, batches: skipFrom(11, INT32).readBytes(false) };
  };
  const readTopic = (): Fetched[] => {
    const topic = reader.readString(false);
    return reader.readArray(() => readPartition(topic), false, false);
  };
  // The throttle time, then the error code and id of a fetch session, which we never ask for.
  reader.skip(INT32);
  return skipFrom(7, 2 + INT32)
    .readArray(readTopic, false, false)
    .flat();
}

export function fetchApi(library: Library, negotiated: Api): Api {
  const version = Math.min(negotiated.version, NEWEST_VERSION);
  return library.createAPI(FETCH, version, library[`fetchV${version}`]!.createRequest, readAnswer, false, false);
}
