import { countItems, type Batch, type Signal } from "../../base/model/batch.ts";
import type { Span } from "../../base/model/span.ts";
import { bySpanStart, spansByTrace, type Trace } from "../../base/model/trace.ts";
import { copyBatch, encodeProto } from "../../base/otlp/codec.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Connector } from "../../sdk/components/connector.ts";
import type { Logger } from "../../sdk/components/context.ts";
import type { Destination } from "../delivery/queued-exporter.ts";
import type { Hold } from "./hold.ts";
import type { RunningStage } from "./running-stage.ts";
import type { Work } from "./work.ts";

export interface PipelineStage {
  readonly running: RunningStage;
  readonly hold: Hold | undefined;
}

export interface ConnectorLink {
  readonly connector: Connector;
  readonly logger: Logger;
  readonly targets: readonly Pipeline[];
}

export class Pipeline {
  readonly id: string;
  readonly signal: Signal;
  readonly stages: PipelineStage[] = [];
  readonly destinations: Destination[] = [];
  readonly links: ConnectorLink[] = [];

  constructor(id: string, signal: Signal) {
    this.id = id;
    this.signal = signal;
  }

  /** Takes ownership of the batch, and runs it from `firstStage` to a hold or to the end. */
  async run(input: Batch, work: Work, firstStage = 0): Promise<void> {
    let batch = input;
    // Every stage gets the same `Trace` objects, because what stages share about a trace is cached by that object.
    let traces: Trace[] | undefined;
    for (const { running, hold } of this.stages.slice(firstStage)) {
      if (batch.items.length === 0) return;
      if (running.hasItemHooks) {
        const before = batch.items.length;
        batch = await running.runItems(batch, work);
        if (traces && batch.items.length < before) traces = keepOnly(traces, new Set(batch.items as Span[]));
      }
      if (batch.signal !== "traces") continue;
      if (hold) return hold.add(batch.items, work);
      if (running.stage.trace) {
        traces = await running.runTraces(traces ?? this.#tracesOf(batch.items, work), work);
        batch = { signal: "traces", items: traces.flatMap(({ spans }) => spans) };
      }
    }
    if (batch.items.length > 0) await this.#export(batch, work);
  }

  /** Runs held spans through the stages with these ids, which they missed. The `trace` hooks are not run. */
  async catchUp(spans: Span[], ids: readonly string[], work: Work): Promise<Span[]> {
    let batch: Batch = { signal: "traces", items: spans };
    for (const { running } of this.stages) if (ids.includes(running.id)) batch = await running.runItems(batch, work);
    return batch.items as Span[];
  }

  #tracesOf(spans: Span[], work: Work): Trace[] {
    return Array.from(spansByTrace(spans), ([traceId, members]) => {
      const part = work.parts.get(traceId)!;
      return {
        traceId,
        spans: members.sort(bySpanStart),
        memory: part.memoryFor(this.id),
        isLastPart: part.isLastPart,
      };
    });
  }

  /**
   * Gives the batch to the exporters and connectors. Those that only read it go first, so that the last pipeline can
   * take it without a copy.
   */
  async #export(batch: Batch, work: Work): Promise<void> {
    let body: Uint8Array | undefined;
    for (const destination of this.destinations)
      destination.take(batch, () => (body ??= encodeProto(batch)), work.transaction);

    const forwardedTo: Pipeline[] = [];
    for (const link of this.links) {
      if (link.connector.convert) await convert(batch, link, work);
      else forwardedTo.push(...link.targets);
    }
    const endsHere = this.destinations.length > 0 || forwardedTo.length === 0;
    if (endsHere) work.count(batch.signal, "routed", countItems(batch));
    if (endsHere && forwardedTo.length > 0) work.count(batch.signal, "created", countItems(batch));
    await fanOut(batch, forwardedTo, work);
  }
}

/** Runs the batch through several pipelines. Stages change data in place, so all but the last get a copy. */
export async function fanOut(batch: Batch, pipelines: readonly Pipeline[], work: Work): Promise<void> {
  for (const [index, pipeline] of pipelines.entries()) {
    const isLast = index === pipelines.length - 1;
    if (!isLast) work.count(batch.signal, "created", countItems(batch));
    await pipeline.run(isLast ? batch : copyBatch(batch), work);
  }
}

async function convert(batch: Batch, { connector, logger, targets }: ConnectorLink, work: Work): Promise<void> {
  for (const signal of new Set(targets.map((target) => target.signal))) {
    let made: Batch | undefined;
    try {
      made = connector.convert?.(batch, signal);
    } catch (error) {
      logger.error("the connector threw; its output for this batch is missing", { error: errorCode(error) });
    }
    if (!made) continue;
    work.count(signal, "created", countItems(made));
    const receivers = targets.filter((target) => target.signal === signal);
    await fanOut(made, receivers, work);
  }
}

/** Removes the dropped spans from each trace in place, and returns the traces that still have any. */
function keepOnly(traces: readonly Trace[], kept: ReadonlySet<Span>): Trace[] {
  for (const { spans } of traces) {
    let length = 0;
    for (const span of spans) if (kept.has(span)) spans[length++] = span;
    spans.length = length;
  }
  return traces.filter(({ spans }) => spans.length > 0);
}
