import { z } from "zod";
import { defineConnector } from "../../sdk/components/connector.ts";

export const forward = defineConnector({
  type: "forward",
  description: "Hands data to other pipelines of the same signal. Each of them gets a copy of its own.",
  config: z.strictObject({}),
  create: () => ({}),
});
