// Reads captured OTLP: protobuf, length-prefixed protobuf, JSON or JSON lines, each with or without gzip.
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { isJsonObject } from "../../base/json/json.ts";
import type { Batch, Signal } from "../../base/model/batch.ts";
import { decodeParsedJson, decodeRequest, signalOfJson } from "../../base/otlp/codec.ts";
import { parseJsonBody } from "../../base/otlp/json-body.ts";
import { Refusal, type Decoded } from "../../base/otlp/request.ts";
import { errorCode, UserError } from "../../base/util/errors.ts";
import { readUpTo } from "../../base/util/read-up-to.ts";
import { jsonDocuments } from "./json-documents.ts";

const MAX_REQUEST_BYTES = 256 * 2 ** 20;
const HEAD_BYTES = 4096;
const LENGTH_PREFIX_BYTES = 4;
/** Every OTLP request in protobuf starts with the tag of field 1. */
const FIRST_TAG = 0x0a;

const CUT_OFF = Symbol("cut off");

type Chunks = AsyncIterable<Buffer>;

export interface CaptureOptions {
  /** For protobuf, which does not name its signal. */
  readonly signal?: Signal | undefined;
  /** Whether a request that is cut off, as by a crash, is an error. By default it is skipped with a warning. */
  readonly mustBeWhole?: boolean | undefined;
  readonly warn: (message: string) => void;
  readonly onBytesRead?: ((bytes: number) => void) | undefined;
}

/** The batches in each file, in order. `-` is standard input. */
export async function* readCaptures(files: readonly string[], options: CaptureOptions): AsyncGenerator<Batch> {
  for (const file of files) {
    const name = file === "-" ? "standard input" : file;
    const position = { where: name };
    let [requests, cutOff] = [0, 0];
    try {
      const source = file === "-" ? process.stdin : createReadStream(file, { highWaterMark: 2 ** 18 });
      for await (const request of requestsIn(counted(source, options), options.signal, position)) {
        if (request === CUT_OFF) {
          if (options.mustBeWhole) throw new Refusal("malformed", "a request is cut off, so evidence may be missing");
          cutOff++;
          options.warn(`${position.where}: skipping a request that is cut off`);
          continue;
        }
        requests++;
        if (request.message) options.warn(`${position.where}: ${request.message}`);
        yield request.batch;
      }
      if (requests === 0 && cutOff > 0) throw new Refusal("malformed", "it holds only what is cut off");
    } catch (error) {
      if (error instanceof Refusal) throw new UserError(`${position.where}: ${error.message}`);
      const code = errorCode(error);
      throw new UserError(
        `${name}: ${code.startsWith("Z_") ? "the gzip is damaged or cut off" : `cannot read it (${code})`}`,
      );
    }
    if (requests === 0) options.warn(`${name}: it holds no request`);
  }
}

async function* counted(chunks: Chunks, { onBytesRead }: CaptureOptions): Chunks {
  for await (const chunk of chunks) {
    onBytesRead?.(chunk.length);
    yield chunk;
  }
}

/** It keeps the file and line that it is reading in `position`, for messages. */
async function* requestsIn(
  source: Chunks,
  signal: Signal | undefined,
  position: { where: string },
): AsyncGenerator<Decoded | typeof CUT_OFF> {
  let [head, chunks] = await peek(source);
  if (head[0] === 0x1f && head[1] === 0x8b) [head, chunks] = await peek(pipeline(chunks, createGunzip(), () => {}));
  const name = position.where;
  if (!/[\0-\x08\x0e-\x1f]/.test(head.toString("latin1"))) {
    for await (const { line, bytes } of jsonDocuments(chunks, MAX_REQUEST_BYTES)) {
      position.where = `${name}:${line}`;
      yield bytes ? decodeJson(bytes) : CUT_OFF;
    }
  } else if (head[0] === FIRST_TAG) {
    const body = await readUpTo(chunks, MAX_REQUEST_BYTES);
    if (!body) throw tooLarge();
    yield decodeProto(body, signal);
  } else if (head[LENGTH_PREFIX_BYTES] === FIRST_TAG && head.readUInt32BE() <= MAX_REQUEST_BYTES) {
    for await (const frame of frames(chunks)) yield frame === CUT_OFF ? frame : decodeProto(frame, signal);
  } else {
    throw new Refusal("malformed", "this is neither OTLP protobuf nor OTLP/JSON in UTF-8 (it may be UTF-16)");
  }
}

/** The first bytes, and the whole stream again. */
async function peek(source: Chunks): Promise<[head: Buffer, chunks: Chunks]> {
  const iterator = source[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < HEAD_BYTES) {
    const next = await iterator.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  async function* again(): Chunks {
    yield start;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return [start.subarray(0, HEAD_BYTES), again()];
}

/** What the `file` exporter writes as `proto`: each request after its length. */
async function* frames(chunks: Chunks): AsyncGenerator<Buffer | typeof CUT_OFF> {
  let pieces: Buffer[] = [];
  let [buffered, needed] = [0, LENGTH_PREFIX_BYTES];
  for await (const chunk of chunks) {
    pieces.push(chunk);
    buffered += chunk.length;
    while (buffered >= needed) {
      const all = pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces);
      pieces = [all];
      needed = LENGTH_PREFIX_BYTES + all.readUInt32BE();
      if (needed > MAX_REQUEST_BYTES) throw tooLarge();
      if (buffered < needed) break;
      yield all.subarray(LENGTH_PREFIX_BYTES, needed);
      pieces = [all.subarray(needed)];
      [buffered, needed] = [buffered - needed, LENGTH_PREFIX_BYTES];
    }
  }
  if (buffered > 0) yield CUT_OFF;
}

const tooLarge = () => new Refusal("too_large", `one request is larger than ${MAX_REQUEST_BYTES / 2 ** 20} MiB`);

function decodeJson(bytes: Buffer): Decoded {
  if (bytes.length > MAX_REQUEST_BYTES) throw tooLarge();
  const json = parseJsonBody(bytes);
  const signal = isJsonObject(json) && Object.keys(json).length > 0 ? signalOfJson(json) : "traces";
  if (signal) return decodeParsedJson(signal, json);
  throw new Refusal("malformed", "this JSON is not OTLP: it has no resourceSpans, resourceLogs or resourceMetrics");
}

/** Read as the wrong signal, spans have no valid ids, metrics have no points and log records have no time. */
function decodeProto(body: Buffer, given: Signal | undefined): Decoded {
  if (given) return decodeRequest(given, body, "proto");
  for (const signal of ["traces", "metrics", "logs"] as const) {
    const decoded = decodeRequest(signal, body, "proto");
    const fits = decoded.batch.items.some((item) => {
      if ("points" in item) return item.points.some(({ timeUnixNano }) => timeUnixNano > 0n);
      return "body" in item ? item.timeUnixNano + item.observedTimeUnixNano > 0n : true;
    });
    if (fits || (decoded.batch.items.length === 0 && decoded.rejected === 0)) return decoded;
  }
  throw new Refusal("malformed", "cannot tell which signal this protobuf holds; name it with --signal");
}
