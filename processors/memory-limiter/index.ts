import { totalmem } from "node:os";
import { z } from "zod";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { duration, ignored } from "../../src/sdk/settings/values.ts";

const ALWAYS_CHECKED = "the budget is checked on every request";

/** The Collector's share covers its whole process. Ours takes 30% more than its budget, and 250 MiB for the program. */
export function budgetFor(percentage: number, availableBytes: number): number {
  const room = Math.max((availableBytes - 250 * 2 ** 20) / 1.3, availableBytes / 4);
  return Math.min((availableBytes * percentage) / 100, room);
}

export const memoryLimiter = defineProcessor({
  type: "memory_limiter",
  description:
    "Sets the one memory budget, as `service.memory_budget` does. Where several are given, the lowest holds.",
  config: z.strictObject({
    limit_mib: z.int().nonnegative().optional().describe("The budget in MiB. 0 leaves it unset."),
    limit_percentage: z
      .number()
      .nonnegative()
      .max(100)
      .optional()
      .describe("The budget as a share of all memory, but no more than leaves room for the program."),
    check_interval: ignored(duration, ALWAYS_CHECKED),
    min_gc_interval_when_soft_limited: ignored(duration, ALWAYS_CHECKED),
    min_gc_interval_when_hard_limited: ignored(duration, ALWAYS_CHECKED),
    max_gc_interval_when_soft_limited: ignored(duration, ALWAYS_CHECKED),
    max_gc_interval_when_hard_limited: ignored(duration, ALWAYS_CHECKED),
    garbage_collector: z.strictObject({ enabled: ignored(z.boolean(), ALWAYS_CHECKED) }).optional(),
    spike_limit_mib: ignored(z.int().nonnegative(), ALWAYS_CHECKED),
    spike_limit_percentage: ignored(z.number().nonnegative(), ALWAYS_CHECKED),
  }),
  create({ limit_mib, limit_percentage }) {
    if (limit_mib) return { memoryBudgetBytes: limit_mib * 2 ** 20 };
    const available = Math.min(totalmem(), process.constrainedMemory() || Infinity);
    return { memoryBudgetBytes: limit_percentage ? budgetFor(limit_percentage, available) : undefined };
  },
});
