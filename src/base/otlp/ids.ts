import type { Span } from "../model/span.ts";
import { BadData, type Decoding } from "./decoding.ts";

const ZERO_TRACE_ID = "0".repeat(32);
const ZERO_SPAN_ID = "0".repeat(16);

/** Back ends refuse a whole request for one bad id, so such a span must stop here. */
export function checkSpanIds(span: Span): void {
  if (span.traceId.length !== 32 || span.traceId === ZERO_TRACE_ID) {
    throw new BadData("traceId must be 16 bytes (32 hex digits in JSON), not all zero");
  }
  if (span.spanId.length !== 16 || span.spanId === ZERO_SPAN_ID) {
    throw new BadData("spanId must be 8 bytes (16 hex digits in JSON), not all zero");
  }
  if (span.parentSpanId === ZERO_SPAN_ID) span.parentSpanId = "";
  if (span.parentSpanId !== "" && span.parentSpanId.length !== 16) {
    throw new BadData("parentSpanId must be empty or 8 bytes (16 hex digits in JSON)");
  }
}

/** A link, log record or exemplar is still worth having when its reference to a span is not valid. */
export function clearBadReference(holder: { traceId: string; spanId: string }, decoding: Decoding): void {
  if (holder.traceId !== "" && holder.traceId.length !== 32) {
    holder.traceId = "";
    decoding.note("cleared a traceId that is not 16 bytes, on a link, log record or exemplar");
  }
  if (holder.spanId !== "" && holder.spanId.length !== 16) {
    holder.spanId = "";
    decoding.note("cleared a spanId that is not 8 bytes, on a link, log record or exemplar");
  }
}
