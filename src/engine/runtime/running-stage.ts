import { countItems, withItems, type Batch, type Item, type Signal } from "../../base/model/batch.ts";
import type { Resource, Scope } from "../../base/model/common.ts";
import type { Trace } from "../../base/model/trace.ts";
import { errorCode } from "../../base/util/errors.ts";
import { STAGE_FAILED, UNJUDGED } from "../../sdk/attributes/runtime.ts";
import type { Context } from "../../sdk/components/context.ts";
import type { HookResult, ProcessorDefinition, Stage } from "../../sdk/components/processor.ts";
import type { Work } from "./work.ts";

const HOOKS = { traces: "span", logs: "log", metrics: "metric" } as const;

/** Runs one stage of one pipeline. It counts and times the items and handles errors, so that no stage has to. */
export class RunningStage {
  readonly id: string;
  readonly stage: Stage;
  readonly #definition: ProcessorDefinition;
  readonly #signal: Signal;
  readonly #itemHook: ((item: Item) => HookResult | Promise<HookResult>) | undefined;
  readonly #record: (incoming: number, outgoing: number, startedAt: number) => void;
  readonly #reportError: (error: unknown) => void;

  constructor(definition: ProcessorDefinition, stage: Stage, signal: Signal, context: Context) {
    this.id = context.id;
    this.stage = stage;
    this.#definition = definition;
    this.#signal = signal;
    this.#itemHook = stage[HOOKS[signal]]?.bind(stage) as
      ((item: Item) => HookResult | Promise<HookResult>) | undefined;

    const labels = { processor: context.id, otel_signal: signal };
    const counter = (name: string, help: string) => context.counter(name, help, ["processor", "otel_signal"]);
    const incomingItems = counter("otelcol_processor_incoming_items", "Items passed to the stage.");
    const outgoingItems = counter("otelcol_processor_outgoing_items", "Items that left the stage.");
    const seconds = counter(
      "spanward_processor_seconds",
      "Time from entering the stage to leaving it, waits included.",
    );
    const errors = counter("spanward_processor_errors", "Times that the stage threw.");
    this.#record = (incoming, outgoing, startedAt) => {
      incomingItems(labels, incoming);
      outgoingItems(labels, outgoing);
      seconds(labels, (performance.now() - startedAt) / 1000);
    };
    this.#reportError = (error) => {
      errors(labels);
      const outcome = definition.onError === "mark" ? "the data goes on, marked" : "the data is dropped";
      context.logger.error(`the stage threw; ${outcome}`, { error: errorCode(error), at: throwSite(error) });
    };
  }

  get hasItemHooks(): boolean {
    return this.#itemHook !== undefined || "resource" in this.stage || "scope" in this.stage;
  }

  /** Returns the batch without the items that were dropped. */
  async runItems(batch: Batch, work: Work): Promise<Batch> {
    const startedAt = performance.now();
    const incoming = countItems(batch);
    const failed = this.#runResourcesAndScopes(batch.items);
    const kept: Item[] = [];
    for (const item of batch.items) {
      let keep: boolean;
      if (failed.has(item.resource) || failed.has(item.scope)) {
        keep = this.#survivesError([item], work);
      } else {
        try {
          const outcome = this.#itemHook?.(item);
          keep = (typeof outcome === "object" ? await outcome : outcome) !== "drop";
          if (!keep) this.#countDropped([item], this.id, work);
        } catch (error) {
          this.#reportError(error);
          keep = this.#survivesError([item], work);
        }
      }
      if (keep) kept.push(item);
      if (work.shouldYield) await work.yield();
    }
    const result = withItems(batch, kept);
    this.#record(incoming, countItems(result), startedAt);
    return result;
  }

  /** Returns the traces that were not dropped. While the hook waits for I/O on one trace, it is started on the next. */
  async runTraces(traces: readonly Trace[], work: Work): Promise<Trace[]> {
    const startedAt = performance.now();
    const incoming = countSpans(traces);
    const keep: boolean[] = [];
    const waiting: Promise<boolean>[] = [];
    for (const [index, trace] of traces.entries()) {
      const outcome = this.#runTrace(trace, work);
      keep.push(outcome === true);
      if (typeof outcome === "object") waiting.push(outcome.then((isKept) => (keep[index] = isKept)));
      if (work.shouldYield) await work.yield();
    }
    await Promise.all(waiting);
    const kept = traces.filter((_, index) => keep[index]);
    this.#record(incoming, countSpans(kept), startedAt);
    return kept;
  }

  /** Whether the trace is kept. Most hooks never wait, and for those no promise is made. */
  #runTrace(trace: Trace, work: Work): boolean | Promise<boolean> {
    if (work.skipsJudging && this.#definition.onError === "mark") {
      for (const span of trace.spans) span.attributes.set(STAGE_FAILED, UNJUDGED);
      return true;
    }
    const before = trace.spans.length;
    const countChange = (): void => {
      const added = trace.spans.length - before;
      if (added !== 0) work.count("traces", added > 0 ? "created" : `dropped:${this.id}`, Math.abs(added));
    };
    const returned = (outcome: HookResult): boolean => {
      countChange();
      if (outcome === "drop") this.#countDropped(trace.spans, this.id, work);
      return outcome !== "drop";
    };
    const threw = (error: unknown): boolean => {
      countChange();
      this.#reportError(error);
      return this.#survivesError(trace.spans, work);
    };
    try {
      const outcome = this.stage.trace?.(trace);
      return typeof outcome === "object" ? Promise.resolve(outcome).then(returned, threw) : returned(outcome);
    } catch (error) {
      return threw(error);
    }
  }

  /** Runs the hooks for resources and scopes, and returns those on which one threw. */
  #runResourcesAndScopes(items: readonly Item[]): Set<Resource | Scope> {
    const failed = new Set<Resource | Scope>();
    if (!this.stage.resource && !this.stage.scope) return failed;
    const shared = new Set<Resource | Scope>();
    for (const { resource, scope } of items) shared.add(resource).add(scope);
    for (const one of shared) {
      try {
        if ("entityRefs" in one) this.stage.resource?.(one);
        else this.stage.scope?.(one);
      } catch (error) {
        this.#reportError(error);
        failed.add(one);
      }
    }
    return failed;
  }

  /**
   * Applies the stage's `onError` to items that it threw on. True if they are marked and kept, false if they are
   * dropped.
   */
  #survivesError(items: Item[], work: Work): boolean {
    if (this.#definition.onError !== "mark") {
      work.failedItems += this.#countDropped(items, `${this.id}:error`, work);
      return false;
    }
    // Metrics are not marked, because a new attribute on a data point would start a new series.
    for (const item of items) if ("attributes" in item) item.attributes.set(STAGE_FAILED, this.#definition.type);
    return true;
  }

  #countDropped(items: Item[], reason: string, work: Work): number {
    const amount = countItems({ signal: this.#signal, items } as Batch);
    work.count(this.#signal, `dropped:${reason}`, amount);
    return amount;
  }
}

const countSpans = (traces: readonly Trace[]): number => traces.reduce((total, { spans }) => total + spans.length, 0);

/** The file and line that threw. The message is left out, since it may quote a payload. */
function throwSite(error: unknown): string | undefined {
  if (!(error instanceof Error) || !error.stack?.includes(error.message)) return undefined;
  const frames = error.stack.slice(error.stack.indexOf(error.message) + error.message.length);
  return /[\w.-]+\.[cm]?[jt]s:\d+/.exec(frames.slice(0, 2000))?.[0];
}
