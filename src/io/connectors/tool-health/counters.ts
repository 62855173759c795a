import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { newResource, newScope, stringAt } from "../../../base/model/common.ts";
import { newDataPoint, newMetric, Temporality, type Metric } from "../../../base/model/metric.ts";
import { VERSION } from "../../../base/util/package.ts";
import type { JudgedCall } from "../../../sdk/attributes/judged-calls.ts";
import { readLayerVerdict, type LayerVerdict } from "../../../sdk/attributes/layers.ts";
import { CALL_METRICS, type CallMetric, type Labels } from "./metrics.ts";

const TOOL = "gen_ai.tool.name";
const SERVER = "spanward.call.server";
const OTHER = "_other";
const MAX_LABEL_LENGTH = 128;
const CORRECTABLE_CALLS = 50_000;

interface CounterOptions {
  readonly maxTools: number;
  readonly temporality: "cumulative" | "delta";
  /** Whether a stage numbers the attempts. Without one, a recovery rate of zero would be a guess. */
  readonly hasAttempts: boolean;
  /** A tool that the user named keeps its label, however many names a model has invented. */
  readonly isDeclared: (tool: string) => boolean;
}

interface Series {
  readonly metric: CallMetric;
  readonly labels: Labels;
  count: number;
  since: bigint;
}

/** The running totals behind the metrics. */
export class ToolCounters {
  readonly #options: CounterOptions;
  readonly #metrics: CallMetric[];
  readonly #startedAt: bigint;
  /** Two replicas must not report their totals as one series. */
  readonly #identity = { "service.name": "spanward", "service.instance.id": randomUUID() };
  readonly #tools = new Set<string>();
  readonly #series = new Map<string, Series>();
  /** For each recent call, a bit for each metric that has counted it. */
  readonly #counted = new LRUCache<string, number>({ max: CORRECTABLE_CALLS });

  constructor(options: CounterOptions, startedAt: bigint) {
    this.#options = options;
    this.#metrics = CALL_METRICS.filter(({ needsAttempts }) => options.hasAttempts || !needsAttempts);
    this.#startedAt = startedAt;
  }

  /** Counts the calls, and gives the series that they touched. */
  add(calls: readonly JudgedCall[], now: bigint): Metric[] {
    const touched = new Set<Series>();
    for (const call of calls) {
      const layers = readLayerVerdict(call.verdict);
      if (layers && call.verdict.get("spanward.call.resent") !== true) this.#count(call, layers, touched);
    }
    return this.#report(touched, now);
  }

  #count(call: JudgedCall, layers: LayerVerdict, touched: Set<Series>): void {
    const tool = this.#toolLabels(call);
    const key = `${call.span.traceId}${call.supersedes ?? call.span.spanId}${call.tool?.slice(0, MAX_LABEL_LENGTH)}`;
    // Where the first verdict is forgotten, it is taken to have been counted: never two counts for one call.
    let counted = call.supersedes === undefined ? 0 : (this.#counted.get(key) ?? ~0);
    for (const [index, metric] of this.#metrics.entries()) {
      const counts = metric.counts(call, layers);
      if (counts === undefined) continue;
      const series = this.#seriesOf(metric, [...tool, ...(metric.labels?.(layers) ?? [])]);
      touched.add(series);
      if (!counts || (metric.oncePerCall && counted & (1 << index))) continue;
      series.count++;
      counted |= 1 << index;
    }
    this.#counted.set(key, counted);
  }

  #toolLabels({ tool = OTHER, verdict }: JudgedCall): Labels {
    const server = stringAt(verdict, SERVER);
    const key = JSON.stringify([tool, server]);
    const fits = tool.length <= MAX_LABEL_LENGTH && (server?.length ?? 0) <= MAX_LABEL_LENGTH;
    if (fits && this.#tools.size < this.#options.maxTools) this.#tools.add(key);
    const kept = this.#tools.has(key);
    return [
      [TOOL, kept || this.#options.isDeclared(tool) ? tool : OTHER],
      [SERVER, kept ? server : OTHER],
    ];
  }

  #seriesOf(metric: CallMetric, labels: Labels): Series {
    const key = metric.name + JSON.stringify(labels.map(([, value]) => value));
    let series = this.#series.get(key);
    if (!series) this.#series.set(key, (series = { metric, labels, count: 0, since: this.#startedAt }));
    return series;
  }

  #report(touched: Set<Series>, now: bigint): Metric[] {
    const { temporality } = this.#options;
    const resource = newResource(new Map(Object.entries(this.#identity)));
    const scope = newScope("spanward.tool_health", VERSION);
    const reports = new Map<string, Metric>();
    for (const series of touched) {
      const { name, description } = series.metric;
      const report = reports.get(name) ?? {
        ...newMetric(resource, scope),
        name,
        description,
        unit: "{call}",
        type: "sum",
        isMonotonic: true,
        temporality: Temporality[temporality],
      };
      reports.set(name, report);
      report.points.push({
        ...newDataPoint(),
        attributes: new Map(series.labels.filter((label): label is [string, string] => label[1] !== undefined)),
        startTimeUnixNano: series.since,
        timeUnixNano: now,
        value: BigInt(series.count),
      });
      if (temporality === "delta") Object.assign(series, { count: 0, since: now });
    }
    return [...reports.values()];
  }
}
