// The usual fields of a span by name. Going through the table for them would take a third of the codec's time.
import type { Span } from "../model/span.ts";
import { tagOf, type Shortcut } from "./message.ts";
import { readAttribute, writeAttributes } from "./proto-values.ts";
import { recentIds, recentTexts } from "./recent.ts";
import { int32, Wire } from "./scalars.ts";

const TRACE_ID = tagOf(1, Wire.delimited);
const SPAN_ID = tagOf(2, Wire.delimited);
const PARENT_SPAN_ID = tagOf(4, Wire.delimited);
const NAME = tagOf(5, Wire.delimited);
const KIND = tagOf(6, Wire.varint);
const START_TIME = tagOf(7, Wire.fixed64);
const END_TIME = tagOf(8, Wire.fixed64);
const ATTRIBUTE = tagOf(9, Wire.delimited);
const DROPPED_ATTRIBUTES = tagOf(10, Wire.varint);
const STATUS = tagOf(15, Wire.delimited);
const STATUS_CODE = tagOf(3, Wire.varint);
const FLAGS = tagOf(16, Wire.fixed32);

const isUsual = (span: Span): boolean =>
  span.events.length + span.links.length + span.droppedEventsCount + span.droppedLinksCount === 0 &&
  span.traceState === "" &&
  span.statusMessage === "";

export const spanShortcut: Shortcut<Span> = {
  read(input, tag, span, decoding) {
    if (tag === ATTRIBUTE) readAttribute(input, span.attributes, decoding, 0);
    else if (tag === TRACE_ID) span.traceId = recentIds.read(input);
    else if (tag === SPAN_ID) span.spanId = recentIds.read(input);
    else if (tag === PARENT_SPAN_ID) span.parentSpanId = recentIds.read(input);
    else if (tag === NAME) span.name = recentTexts.read(input);
    else if (tag === KIND) span.kind = input.int32();
    else if (tag === START_TIME) span.startTimeUnixNano = input.words.getBigUint64(input.take(8), true);
    else if (tag === END_TIME) span.endTimeUnixNano = input.words.getBigUint64(input.take(8), true);
    else if (tag === FLAGS) span.flags = input.fixed32();
    else return false;
    return true;
  },

  write(output, span) {
    if (!isUsual(span)) return false;
    if (span.traceId !== "") output.varint(TRACE_ID).hex(span.traceId);
    if (span.spanId !== "") output.varint(SPAN_ID).hex(span.spanId);
    if (span.parentSpanId !== "") output.varint(PARENT_SPAN_ID).hex(span.parentSpanId);
    if (span.name !== "") output.varint(NAME).string(span.name);
    if (span.kind !== 0) int32.write(output.varint(KIND), span.kind);
    if (span.startTimeUnixNano !== 0n) output.varint(START_TIME).fixed64(span.startTimeUnixNano);
    if (span.endTimeUnixNano !== 0n) output.varint(END_TIME).fixed64(span.endTimeUnixNano);
    writeAttributes(output, ATTRIBUTE, span.attributes);
    if (span.droppedAttributesCount !== 0) output.varint(DROPPED_ATTRIBUTES).varint(span.droppedAttributesCount);
    const status = output.varint(STATUS).open();
    if (span.statusCode !== 0) int32.write(output.varint(STATUS_CODE), span.statusCode);
    output.close(status);
    if (span.flags !== 0) output.varint(FLAGS).fixed32(span.flags);
    return true;
  },
};
