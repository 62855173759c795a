import { z } from "zod";
import { compileCondition, RuleError } from "../../src/base/cel/compile.ts";
import { oneOrMore } from "../../src/base/cel/settings.ts";
import { errorCode } from "../../src/base/util/errors.ts";
import type { Problem } from "../../src/sdk/components/definition.ts";
import { defineProcessor, type HookResult } from "../../src/sdk/components/processor.ts";
import { refused } from "../../src/sdk/settings/values.ts";
import { LOG_VARIABLES, logValues, METRIC_VARIABLES, metricValues, SPAN_VARIABLES, spanValues } from "./variables.ts";

const VARIABLES = { drop_spans: SPAN_VARIABLES, drop_logs: LOG_VARIABLES, drop_metrics: METRIC_VARIABLES };
type Setting = keyof typeof VARIABLES;

const OTTL_KEYS = "traces spans logs metrics error_mode trace_conditions log_conditions metric_conditions".split(" ");
const OTTL_FIX =
  "Write the conditions in CEL, under drop_spans, drop_logs or drop_metrics, or keep this filter in a Collector in front of spanward.";

export const filter = defineProcessor({
  type: "filter",
  description: "Drops spans, log records and metrics for which a CEL rule holds.",
  onError: "mark",
  config: z.strictObject({
    drop_spans: oneOrMore.default([]).describe("A span is dropped when any of these rules holds."),
    drop_logs: oneOrMore.default([]).describe("A log record is dropped when any of these rules holds."),
    drop_metrics: oneOrMore.default([]).describe("A metric is dropped, with all its points, when any of these holds."),
    ...Object.fromEntries(OTTL_KEYS.map((key) => [key, refused(OTTL_FIX)])),
  }),
  check(config) {
    const problems: Problem[] = [];
    for (const [setting, variables] of Object.entries(VARIABLES)) {
      for (const [index, source] of config[setting as Setting].entries()) {
        try {
          compileCondition(source, variables);
        } catch (error) {
          if (!(error instanceof RuleError)) throw error;
          problems.push({ path: [setting, index], problem: error.problem, fix: error.fix });
        }
      }
    }
    return problems;
  },
  create(config, { id, counter, logger }) {
    const countError = counter("spanward_filter_rule_errors_total", "Filter rules that failed on an item.", [
      "processor",
      "rule",
    ]);
    const hook = <Item>(setting: Setting, valuesOf: (item: Item) => object) => {
      const rules = config[setting].map((source) => compileCondition(source, VARIABLES[setting]));
      if (rules.length === 0) return undefined;
      return (item: Item): HookResult => {
        const values = valuesOf(item);
        for (const [index, holds] of rules.entries()) {
          try {
            if (holds(values)) return "drop";
          } catch (error) {
            const where = { processor: id, rule: `${setting}_${index + 1}` };
            countError(where);
            logger.warn("A filter rule failed on an item and did not drop it.", { ...where, code: errorCode(error) });
          }
        }
        return undefined;
      };
    };
    return {
      span: hook("drop_spans", spanValues),
      log: hook("drop_logs", logValues),
      metric: hook("drop_metrics", metricValues),
    };
  },
});
