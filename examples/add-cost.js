// A stage of your own. add-cost.yaml loads it.
import { defineProcessor, z } from "spanward";

export default defineProcessor({
  type: "add_cost",
  description: "Prices each model call from its token count.",
  signals: ["traces"],
  config: z.strictObject({ usd_per_million_tokens: z.number().positive() }),
  onError: "mark",
  create: ({ usd_per_million_tokens }) => ({
    span({ attributes }) {
      const tokens = attributes.get("gen_ai.usage.input_tokens");
      if (typeof tokens === "bigint") attributes.set("app.cost_usd", (Number(tokens) * usd_per_million_tokens) / 1e6);
    },
  }),
});
