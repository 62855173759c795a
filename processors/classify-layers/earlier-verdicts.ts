import { z } from "zod";
import { isJsonObject } from "../../src/base/json/json.ts";
import { keepNewest, type MemorySlot, type TraceMemory } from "../../src/base/model/trace-memory.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";

const MAX_VERDICTS = 512;

const SLOT: MemorySlot<{ verdicts: [callId: string, verdict: LayerVerdict][] }> = {
  name: "layers",
  version: 1,
  schema: z.object({ verdicts: z.array(z.tuple([z.string(), z.custom<LayerVerdict>(isJsonObject)])) }),
  create: () => ({ verdicts: [] }),
};

/**
 * The verdicts that rested on more than a call's own evidence: on the model's proposal, a schema or an argument. Those
 * leave with their part of the trace, so a resend or a correction could not come to the same answer without this.
 */
export class EarlierVerdicts {
  readonly #stored: ReturnType<typeof SLOT.create>;
  readonly #verdicts: Map<string, LayerVerdict>;

  constructor(memory: TraceMemory) {
    this.#stored = memory.open(SLOT);
    this.#verdicts = new Map(this.#stored.verdicts);
  }

  /** The verdict to write, given the one that this part of the trace supports. */
  reconcile(call: TracedCall, found: LayerVerdict): LayerVerdict {
    const earlier = call.seenBefore ? this.#verdicts.get(call.id) : undefined;
    if (earlier && call.supersedes === undefined) return earlier;
    const verdict = earlier && call.arguments === undefined ? corrected(earlier, found) : found;
    this.#verdicts.delete(call.id);
    if (verdict.failed !== undefined || verdict.sideEffect !== "unknown") this.#verdicts.set(call.id, verdict);
    return verdict;
  }

  save(): void {
    this.#stored.verdicts = [...this.#verdicts];
    keepNewest(this.#stored.verdicts, MAX_VERDICTS);
  }
}

function corrected(earlier: LayerVerdict, found: LayerVerdict): LayerVerdict {
  const entityHash = found.entityHash ?? earlier.entityHash;
  // The result that broke its schema is gone, and the call still looks as if it had simply returned.
  if (earlier.rule === "output_schema" && found.rule === "returned") return earlier;
  const keepsBlame = earlier.rule === found.rule || (earlier.boundary === "client" && found.boundary !== "downstream");
  return { ...found, entityHash, boundary: keepsBlame && found.boundary ? earlier.boundary : found.boundary };
}
