import { z } from "zod";
import { FINDINGS } from "../../sdk/attributes/findings.ts";

/** Something that an agent did, or was led to do. It holds names, never a value. */
export const callFinding = z.object({
  name: z.enum(FINDINGS),
  /** The earlier call that it goes back to: the one that returned the value, or the first of a loop. */
  source: z.object({ spanId: z.string(), tool: z.string() }).optional(),
  /** Where the value stood in that call's result, and the argument that it went into. */
  sourceField: z.string().optional(),
  argument: z.string().optional(),
});
export type CallFinding = z.output<typeof callFinding>;
