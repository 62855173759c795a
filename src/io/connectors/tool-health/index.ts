import { z } from "zod";
import { judgedCalls } from "../../../sdk/attributes/judged-calls.ts";
import { defineConnector } from "../../../sdk/components/connector.ts";
import { ToolCounters } from "./counters.ts";
import { EVENT_ATTRIBUTES, healthEvents } from "./events.ts";

export const toolHealth = defineConnector({
  type: "tool_health",
  description: "Turns verdicts into one log event for each attempted call, and into metrics by tool and layer.",
  signals: ["traces"],
  produces: ["logs", "metrics"],
  config: z.strictObject({
    max_tools: z
      .int()
      .min(1)
      .max(10_000)
      .default(200)
      .describe("How many pairs of tool and server get metric labels of their own. The rest count as `_other`."),
    temporality: z
      .enum(["cumulative", "delta"])
      .default("cumulative")
      .describe("Whether a point is the total since start-up, as Prometheus expects, or the count since the last one."),
  }),
  needs: { classify_layers: "its events and metrics are made from the layer verdicts" },
  writes: EVENT_ATTRIBUTES,
  create({ max_tools, temporality }, { clock, tools, typesInUse }) {
    const now = (): bigint => BigInt(Math.round(clock())) * 1_000_000n;
    const isDeclared = (tool: string): boolean => tools.entries.has(tool);
    const hasAttempts = typesInUse.has("summarize_run");
    const counters = new ToolCounters({ maxTools: max_tools, temporality, hasAttempts, isDeclared }, now());
    return {
      convert(batch, to) {
        if (batch.signal !== "traces") return undefined;
        const made =
          to === "logs"
            ? { signal: to, items: healthEvents(batch.items, now()) }
            : { signal: "metrics" as const, items: counters.add(judgedCalls(batch.items), now()) };
        return made.items.length > 0 ? made : undefined;
      },
    };
  },
});
