import type { Registry } from "prom-client";
import type { Signal } from "../../base/model/batch.ts";
import type { Counter } from "../../sdk/components/context.ts";

/** How the Collector's metric names spell each signal's items. */
export const ITEM_NAMES: Record<Signal, string> = { traces: "spans", logs: "log_records", metrics: "metric_points" };

export type Sample = [labels: Record<string, string>, value: number];

interface MetricSource {
  readonly type: "gauge" | "counter";
  readonly help: string;
  readonly labelNames: readonly string[];
  readonly read: () => Sample[];
}

/** Our own metrics. prom-client only formats them, so it is not loaded before the first scrape. */
export class SelfMetrics {
  readonly #observed = new Map<string, MetricSource>();
  readonly #totals = new Map<string, Map<string, Sample>>();

  readonly counter = <Label extends string>(name: string, help: string, labels: readonly Label[]): Counter<Label> => {
    const totals = this.#totals.get(name) ?? this.#addCounter(name, help, labels);
    if (this.#observed.get(name)!.labelNames.join() !== labels.join()) {
      throw new TypeError(`the metric ${name} is already in use with other labels`);
    }
    return (values, amount = 1) => {
      if (!(amount >= 0 && amount < Infinity)) throw new RangeError(`${name} is a counter, so it can only grow`);
      const id = labels.map((label) => values[label]).join("\0");
      const total = totals.get(id);
      if (total) total[1] += amount;
      else totals.set(id, [Object.fromEntries(labels.map((label) => [label, values[label]])), amount]);
    };
  };

  /** A value that is read when metrics are scraped. */
  observe(type: MetricSource["type"], name: string, help: string, labelNames: readonly string[], read: () => Sample[]) {
    // Checked now, or one stage's mistake would fail every scrape.
    if (![name, ...labelNames].every((word) => /^[a-z_]\w*$/i.test(word)) || !help) {
      throw new TypeError(`the metric ${name} needs a help text, and names made of letters, digits and underscores`);
    }
    this.#observed.set(name, { type, help, labelNames, read });
  }

  /** All values as of now. */
  async scrape(): Promise<Registry> {
    const prometheus = await import("prom-client");
    const registry = new prometheus.Registry();
    for (const [name, { type, help, labelNames, read }] of this.#observed) {
      const options = { name, help, labelNames, registers: [registry] };
      const metric = type === "gauge" ? new prometheus.Gauge(options) : new prometheus.Counter(options);
      for (const [labels, value] of read()) metric.inc(labels, value);
    }
    return registry;
  }

  #addCounter(name: string, help: string, labelNames: readonly string[]): Map<string, Sample> {
    const totals = new Map<string, Sample>();
    this.observe("counter", name, help, labelNames, () => [...totals.values()]);
    this.#totals.set(name, totals);
    return totals;
  }
}
