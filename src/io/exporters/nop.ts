import { z } from "zod";
import { defineExporter } from "../../sdk/components/exporter.ts";

export const nopExporter = defineExporter({
  type: "nop",
  description: "Accepts everything and keeps nothing.",
  local: true,
  config: z.strictObject({}),
  carriesNoContent: () => true,
  create: () => ({ send: () => Promise.resolve() }),
});
