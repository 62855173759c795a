// What a stage of your own is written against, and the gate for tools that are plain functions.
export { z } from "zod";
export type { AttributeSpec } from "./sdk/attributes/attribute-spec.ts";
export type { StageContext } from "./sdk/components/context.ts";
export { defineProcessor, type ProcessorDefinition, type Stage } from "./sdk/components/processor.ts";
export { createGate, GateRefusal, type ToolGate, type ToolGateOptions, type WrapOptions } from "./gate/create-gate.ts";
export type { Attributes, Resource, Scope, Value } from "./base/model/common.ts";
export type { LogRecord } from "./base/model/log.ts";
export type { DataPoint, Metric } from "./base/model/metric.ts";
export type { Span, SpanEvent, SpanLink } from "./base/model/span.ts";
export type { Trace } from "./base/model/trace.ts";
export { judgedCalls, type JudgedCall } from "./sdk/attributes/judged-calls.ts";
