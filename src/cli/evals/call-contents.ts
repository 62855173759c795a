import { z } from "zod";
import type { Span } from "../../base/model/span.ts";
import type { Trace } from "../../base/model/trace.ts";
import { append } from "../../base/util/group-by.ts";
import type { TracedCall } from "../../calls/model/call.ts";
import { callsOf } from "../../calls/model/calls-of.ts";
import { contentOf, type CallContent } from "../../calls/model/content.ts";
import { typeOf, type Config, type PipelineConfig } from "../../engine/config/config.ts";
import type { FinishedRun } from "../../judge/verdicts/finished-run.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { defineProcessor } from "../../sdk/components/processor.ts";

const STAGE = "read_calls";

const keyOf = ({ traceId, spanId }: Span): string => `${traceId} ${spanId}`;

/** Lets a command see the content of the calls that pass through a config's pipelines. None of it is exported. */
export class CallContents {
  /** By span, in start order: one span may carry the verdicts of several calls. */
  readonly #bySpan = new Map<string, CallContent[]>();

  /** The config, with a stage of ours after `classify_layers` in each pipeline that `mayRead`. */
  watch(config: Config, mayRead: (earlierTypes: string[]) => boolean = () => true): Config {
    const definition = defineProcessor({
      type: STAGE,
      description: "Notes each call's content.",
      signals: ["traces"],
      config: z.unknown(),
      create: (_settings, { tools }) => ({ trace: (trace) => this.#note(trace, callsOf(trace, tools)) }),
    });
    const withStage = (pipeline: PipelineConfig): PipelineConfig => {
      const types = pipeline.processors.map(typeOf);
      const at = types.indexOf("classify_layers") + 1;
      return at > 0 && mayRead(types.slice(0, at))
        ? { ...pipeline, processors: pipeline.processors.toSpliced(at, 0, STAGE) }
        : pipeline;
    };
    const processors = new Map(config.processors).set(STAGE, { id: STAGE, definition, settings: {} });
    return { ...config, processors, pipelines: config.pipelines.map(withStage) };
  }

  #note({ spans }: Trace, calls: readonly TracedCall[]): void {
    const byId = new Map(spans.map((span) => [span.spanId, span]));
    for (const call of calls.filter(({ seenBefore }) => !seenBefore)) {
      append(this.#bySpan, keyOf(call.span), contentOf(call, byId.get(call.verdict.layer?.evidenceSpanId ?? "")));
    }
  }

  of({ calls }: FinishedRun): Map<JudgedCall, CallContent | undefined> {
    const taken = new Map<Span, number>();
    return new Map(
      calls.map((call) => {
        const index = taken.get(call.span) ?? 0;
        taken.set(call.span, index + 1);
        return [call, this.#bySpan.get(keyOf(call.span))?.[index]];
      }),
    );
  }
}
