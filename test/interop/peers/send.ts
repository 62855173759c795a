import { encodeJson, encodeProto } from "../../../src/base/otlp/codec.ts";
import { MEDIA_TYPES } from "../../../src/platform/net/otlp.ts";

export const encode = (batch, encoding) => ({
  signal: batch.signal,
  encoding,
  body: encoding === "json" ? encodeJson(batch) : encodeProto(batch),
});

/** Posts one request to the OTLP/HTTP receiver at `address`, and throws unless it is accepted. */
export async function send(address: string, { signal, encoding, body }) {
  const headers = { "content-type": MEDIA_TYPES[encoding] };
  const response = await fetch(`http://${address}/v1/${signal}`, { method: "POST", headers, body });
  const answer = await response.text();
  if (!response.ok) throw new Error(`${address} answered ${response.status} to ${signal}: ${answer}`);
}
