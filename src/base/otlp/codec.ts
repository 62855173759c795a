import { SIGNALS, type Batch, type Signal } from "../model/batch.ts";
import { newResource, newScope, type Resource, type Scope } from "../model/common.ts";
import { newSpan, type Span } from "../model/span.ts";
import { BadData, Decoding, MAX_REPEATED_BYTES, tooMany } from "./decoding.ts";
import { unwrap, wrap, type RequestEnvelope } from "./envelopes.ts";
import { ProtoReader } from "./proto-reader.ts";
import { parseJsonBody } from "./json-body.ts";
import { expectObject } from "./json-values.ts";
import { fieldsFromJson, fieldsToJson } from "./json.ts";
import type { ModelObject } from "./message.ts";
import { ProtoWriter } from "./proto-writer.ts";
import { readFields, writeFields } from "./proto.ts";
import { Refusal, type Decoded, type Encoding } from "./request.ts";
import { REQUESTS } from "./schema.ts";

/** Decodes a sender's export request. A bad item is rejected alone; anything worse throws a `Refusal`. */
export function decodeRequest(signal: Signal, body: Uint8Array, encoding: Encoding): Decoded {
  if (encoding === "json") return decodeParsedJson(signal, parseJsonBody(body));
  return decode(signal, new Decoding(true), protoReader(signal, body));
}

export function decodeParsedJson(signal: Signal, json: unknown): Decoded {
  return decode(signal, new Decoding(true), (request, decoding) => {
    const members = expectObject(json, "the request");
    fieldsFromJson(members, REQUESTS[signal], request, decoding);
    if (Object.keys(members).length > 0 && signalOfJson(members, [signal]) === undefined) {
      decoding.note(`nothing was read: the request has no ${REQUESTS[signal].fields[0]?.jsonName}`);
    }
  });
}

/** The signal that a JSON request's top-level key names. */
export const signalOfJson = (json: ModelObject, among: readonly Signal[] = SIGNALS): Signal | undefined =>
  among.find((signal) => Object.keys(json).some((key) => REQUESTS[signal].byJsonName.has(key)));

/** Decodes what `encodeProto` wrote. Stages add to the data, so the limits for senders do not apply. */
export const decodeOwn = (signal: Signal, body: Uint8Array): Batch =>
  decode(signal, new Decoding(false), protoReader(signal, body)).batch;

type Fill = (request: ModelObject, decoding: Decoding) => void;

const protoReader =
  (signal: Signal, body: Uint8Array): Fill =>
  (request, decoding) =>
    readFields(new ProtoReader(body), REQUESTS[signal], request, decoding);

function decode(signal: Signal, decoding: Decoding, fill: Fill): Decoded {
  const request = REQUESTS[signal].create();
  try {
    fill(request, decoding);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const cause = error instanceof BadData ? error.message : "the protobuf is malformed or cut off";
    throw new Refusal("malformed", `not an OTLP ${signal} request: ${cause}`);
  }
  const items = unwrap(request as RequestEnvelope);
  if (decoding.limited && signal === "traces") checkRepeatedBytes(request as RequestEnvelope);
  const { rejected, message, overheadBytes } = decoding;
  return { batch: { signal, items } as Batch, rejected, message, overheadBytes };
}

/** Refuses a request whose resources and scopes would take too much room once each trace has its own copy of them. */
function checkRepeatedBytes({ resources }: RequestEnvelope): void {
  let bytes = 0;
  for (const { resource, scopes } of resources) {
    const inResource = new Set<string>();
    for (const { scope, items } of scopes) {
      const inScope = new Set((items as Span[]).map(({ traceId }) => traceId));
      for (const traceId of inScope) inResource.add(traceId);
      if (inScope.size > 1) bytes += inScope.size * encodedBytes(newResource(), scope);
    }
    if (inResource.size > 1) bytes += inResource.size * encodedBytes(resource, newScope());
  }
  if (bytes <= MAX_REPEATED_BYTES) return;
  throw tooMany(MAX_REPEATED_BYTES, "bytes of resources and scopes, counted once for each trace");
}

const encodedBytes = (resource: Resource, scope: Scope): number =>
  encodeProto({ signal: "traces", items: [newSpan(resource, scope)] }).length;

const MAX_SPARE_BYTES = 2 ** 22;
/** The writer is reused between calls, because a new one grows its buffer by doubling and copying. */
let spareWriter: ProtoWriter | undefined;

/** An export request. Two of them joined end to end are a valid request that holds both. */
export function encodeProto(batch: Batch): Uint8Array {
  const output = spareWriter ?? new ProtoWriter();
  spareWriter = undefined;
  writeFields(output, REQUESTS[batch.signal], wrap(batch.items));
  const body = output.finish();
  if (body.length <= MAX_SPARE_BYTES) spareWriter = output;
  return body;
}

/** An export request in OTLP/JSON, on one line. */
export const encodeJson = (batch: Batch): string =>
  JSON.stringify(fieldsToJson(REQUESTS[batch.signal], wrap(batch.items)));

/** A copy that shares nothing with the original. */
export const copyBatch = (batch: Batch): Batch => decodeOwn(batch.signal, encodeProto(batch));
