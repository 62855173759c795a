import { z } from "zod";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { duration, ignored } from "../../src/sdk/settings/values.ts";

const count = z.int().nonnegative();
const BY_BYTES = "batches are cut by an exporter's `max_request_bytes`";
const NO_HEADERS = "no exporter passes on a request's headers";

export const batch = defineProcessor({
  type: "batch",
  description:
    "Accepted so that a Collector config loads. It changes nothing, because every exporter's queue already batches " +
    "by bytes, after the data is safe.",
  config: z.strictObject({
    timeout: ignored(duration, "a queue is sent as soon as its destination can take it"),
    send_batch_size: ignored(count, BY_BYTES),
    send_batch_max_size: ignored(count, BY_BYTES),
    metadata_keys: ignored(z.array(z.string()), NO_HEADERS),
    metadata_cardinality_limit: ignored(count, NO_HEADERS),
  }),
  create: () => ({}),
});
