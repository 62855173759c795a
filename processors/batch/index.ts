import { z } from "zod";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { duration } from "../../src/sdk/settings/values.ts";

const IGNORED = "Has no effect.";

export const batch = defineProcessor({
  type: "batch",
  description:
    "Accepted so that a Collector config loads. It changes nothing, because every exporter's queue already batches " +
    "by bytes, after the data is safe.",
  config: z.strictObject({
    timeout: duration.optional().describe(IGNORED),
    send_batch_size: z.int().nonnegative().optional().describe(IGNORED),
    send_batch_max_size: z
      .int()
      .nonnegative()
      .optional()
      .describe(`${IGNORED} Use an exporter's \`max_request_bytes\`.`),
    metadata_keys: z.array(z.string()).optional().describe(`${IGNORED} No exporter passes on a request's headers.`),
    metadata_cardinality_limit: z.int().nonnegative().optional().describe(IGNORED),
  }),
  create: () => ({}),
});
