import { z } from "zod";
import { anyMap, byteSize, duration, ignored, refused } from "../../sdk/settings/values.ts";

const sendingQueue = z.strictObject({
  max_size: byteSize
    .prefault("1GiB")
    .describe(
      "This destination's share of the disk, parked data included. Each signal is sure of a tenth. In memory, the memory budget also applies.",
    ),
  when_full: z
    .enum(["push_back", "drop_oldest"])
    .default("push_back")
    .describe("Give senders a retryable refusal, or drop this destination's oldest data."),
  queue_size: z.int().positive().optional().describe("A second limit on what waits, in the unit of `sizer`."),
  sizer: z.enum(["requests", "items", "bytes"]).default("requests").describe("The unit of `queue_size`."),
  num_consumers: z.int().min(1).max(256).default(4).describe("Requests in flight while the destination is healthy."),
  enabled: ignored(z.boolean(), "there is always a queue"),
  block_on_overflow: ignored(z.boolean(), "a full queue gives a retryable refusal"),
  wait_for_result: ignored(z.boolean(), "a sender is answered once its data is stored"),
  batch: ignored(anyMap, "batches are cut by bytes"),
  storage: refused("Queues are on disk already, in the folder that --state-dir names. Remove it."),
});

const retryOnFailure = z.strictObject({
  enabled: z.boolean().default(true).describe("With `false`, a batch is parked after its first failed attempt."),
  initial_interval: duration.prefault("1s").describe("The wait after the first failure."),
  multiplier: z.number().min(1).default(1.5).describe("How each wait grows."),
  randomization_factor: z.number().min(0).max(1).default(0.5).describe("The jitter, as a share of the wait."),
  max_interval: duration.prefault("30s").describe("The longest wait, unless the destination asks for more."),
  max_elapsed_time: duration.prefault(0).describe("A batch that has failed for this long is parked. 0 never gives up."),
});

/** The keys that every exporter takes. The runtime acts on them, so no exporter sees them. */
export const deliverySettings = z.strictObject({
  sending_queue: sendingQueue.prefault({}),
  retry_on_failure: retryOnFailure.prefault({}),
  max_request_bytes: byteSize
    .refine((bytes) => bytes >= 4096, "too small. Use at least 4KiB.")
    .optional()
    .describe("The largest request, as uncompressed protobuf. 4,000,000 by default, and no limit for local exporters."),
  max_attribute_bytes: byteSize
    .refine((bytes) => bytes >= 64, "too small. Use at least 64.")
    .optional()
    .describe("Longer values are cut, keeping JSON and UTF-8 valid. Use 2048 for Tempo."),
});

export type DeliverySettings = z.output<typeof deliverySettings>;
