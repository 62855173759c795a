import type { Resource, Scope } from "../../base/model/common.ts";
import type { LogRecord } from "../../base/model/log.ts";
import type { Metric } from "../../base/model/metric.ts";
import type { Span } from "../../base/model/span.ts";
import type { TraceMemory } from "../../base/model/trace-memory.ts";
import type { Trace } from "../../base/model/trace.ts";
import type { AttributeSpec } from "../attributes/attribute-spec.ts";
import type { StageContext } from "./context.ts";
import type { Definition, Lifecycle } from "./definition.ts";

/** Return `"drop"` to remove the item. The runtime counts it under the stage's id. */
export type HookResult = "drop" | undefined | void;

/** A stage changes data in place, through whichever hooks it has. It owns the data while a hook runs. */
export interface Stage extends Lifecycle {
  /** Once for each resource in a batch, before the items. */
  resource?(resource: Resource): void;
  scope?(scope: Scope): void;
  /** The rest of the batch waits for a promise, and other requests do not. */
  span?(span: Span): HookResult | Promise<HookResult>;
  log?(record: LogRecord): HookResult | Promise<HookResult>;
  metric?(metric: Metric): HookResult;
  /** Needs `group_by_trace` before it. Many traces may wait in this hook at once, but never two parts of one trace. */
  trace?(trace: Trace): HookResult | Promise<HookResult>;
  /** Asks the runtime to hold spans here until their trace is complete. */
  readonly hold?: HoldPolicy;
  /** Asks the runtime to stay within this much memory. */
  readonly memoryBudgetBytes?: number | undefined;
}

export interface HoldPolicy {
  readonly settleMs: number;
  readonly maxWaitMs: number;
  readonly rememberMs: number;
  /** The groups of spans that must leave together when only part of a trace is released. */
  inseparable(spans: Span[]): Span[][];
  /** Of spans for which no root may come, those whose run is over. */
  ended(spans: readonly Span[], isSettled: (span: Span) => boolean): readonly Span[];
  /** Sorts the spans that are released into runs. It may merge and add spans. Most often it is one run, unchanged. */
  runsOf(release: LeavingSpans): RunPart[];
}

/** Spans that were held under one key, which is a trace id or stands for a session. */
export interface LeavingSpans {
  readonly key: string;
  readonly leaving: Span[];
  readonly staying: readonly Span[];
  /** Kept from one release under this key to the next. */
  readonly memory: TraceMemory;
  /** Whether there has been such a release before. */
  readonly isKnown: boolean;
}

export interface RunPart {
  readonly runId: string;
  readonly spans: Span[];
  readonly isLastPart: boolean;
}

export interface ProcessorDefinition<Config = unknown> extends Definition<Config> {
  /** Processor types that must come earlier, each with the reason. */
  readonly needs?: Readonly<Record<string, string>>;
  /** Processor types that, where they are used at all, must come later, each with the reason. */
  readonly before?: Readonly<Record<string, string>>;
  /** Processor types that, where they are used at all, must come earlier, each with the reason. */
  readonly after?: Readonly<Record<string, string>>;
  /** What becomes of an item when a hook throws: it is dropped (the default), or goes on with a mark. */
  readonly onError?: "drop" | "mark";
  /** No secret passes it. The config warns of an exporter whose data has passed no such stage. */
  readonly scrubs?: true;
  /** Whether it puts values, or parts of them, under other keys. Secrets must then be scrubbed before it. */
  copiesValues?(config: Config): boolean;
  readonly writes?: readonly AttributeSpec[];
  create(config: Config, context: StageContext): Stage;
}

export const defineProcessor = <Config>(definition: ProcessorDefinition<Config>): ProcessorDefinition<Config> =>
  definition;
