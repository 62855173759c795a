import { z } from "zod";
import { isJsonObject } from "../../src/base/json/json.ts";
import { keepNewest, type MemorySlot, type TraceMemory } from "../../src/base/model/trace-memory.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";

const MAX_VERDICTS = 512;

/**
 * The verdicts that rested on more than a call's own evidence: on the model's proposal, a schema or an argument. Those
 * leave with their part of the trace, so a resend or a correction could not come to the same answer without this.
 */
const LAYER_MEMORY: MemorySlot<{ verdicts: [callId: string, verdict: LayerVerdict][] }> = {
  name: "layers",
  version: 1,
  schema: z.object({ verdicts: z.array(z.tuple([z.string(), z.custom<LayerVerdict>(isJsonObject)])) }),
  create: () => ({ verdicts: [] }),
};

const isWorthRemembering = ({ failed, sideEffect }: LayerVerdict): boolean =>
  failed !== undefined || sideEffect !== "unknown";

/** The verdict to write, given the one that this part of the trace supports. It is remembered for later parts. */
export function reconcile(memory: TraceMemory, call: TracedCall, found: LayerVerdict): LayerVerdict {
  if (!call.seenBefore && !isWorthRemembering(found)) return found;
  const { verdicts } = memory.open(LAYER_MEMORY);
  const at = call.seenBefore ? verdicts.findLastIndex(([id]) => id === call.id) : -1;
  const earlier = verdicts[at]?.[1];
  if (earlier && call.supersedes === undefined) return earlier;
  if (earlier) verdicts.splice(at, 1);
  const verdict = earlier && call.arguments === undefined ? corrected(earlier, found) : found;
  if (isWorthRemembering(verdict)) verdicts.push([call.id, verdict]);
  keepNewest(verdicts, MAX_VERDICTS);
  return verdict;
}

function corrected(earlier: LayerVerdict, found: LayerVerdict): LayerVerdict {
  const entityHash = found.entityHash ?? earlier.entityHash;
  // The result that broke its schema is gone, and the call still looks as if it had simply returned.
  if (earlier.rule === "output_schema" && found.rule === "returned") return earlier;
  const keepsBlame = earlier.rule === found.rule || (earlier.boundary === "client" && found.boundary !== "downstream");
  return { ...found, entityHash, boundary: keepsBlame && found.boundary ? earlier.boundary : found.boundary };
}
