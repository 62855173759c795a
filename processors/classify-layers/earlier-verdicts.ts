import type { TraceMemory } from "../../src/base/model/trace-memory.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";

const SLOT = "layers";
const MAX_VERDICTS = 512;

/**
 * The verdicts that rested on more than a call's own evidence: on the model's proposal, a schema or an argument. Those
 * leave with their part of the trace, so a resend or a correction could not come to the same answer without this.
 */
export class EarlierVerdicts {
  readonly #memory: TraceMemory;
  #verdicts: Map<string, LayerVerdict> | undefined;

  constructor(memory: TraceMemory) {
    this.#memory = memory;
    if (SLOT in memory.slots) this.#verdicts = new Map(this.#slot().verdicts);
  }

  #slot(): { verdicts: [callId: string, verdict: LayerVerdict][] } {
    return this.#memory.slot(SLOT, () => ({ verdicts: [] }));
  }

  /** The verdict to write, given the one that this part of the trace supports. */
  reconcile(call: TracedCall, found: LayerVerdict): LayerVerdict {
    const earlier = call.seenBefore ? this.#verdicts?.get(call.id) : undefined;
    if (earlier && call.supersedes === undefined) return earlier;
    const verdict = earlier && call.arguments === undefined ? corrected(earlier, found) : found;
    this.#verdicts?.delete(call.id);
    if (verdict.failed !== undefined || verdict.sideEffect !== "unknown")
      (this.#verdicts ??= new Map()).set(call.id, verdict);
    return verdict;
  }

  save(): void {
    if (this.#verdicts) this.#slot().verdicts = [...this.#verdicts].slice(-MAX_VERDICTS);
  }
}

function corrected(earlier: LayerVerdict, found: LayerVerdict): LayerVerdict {
  const entityHash = found.entityHash ?? earlier.entityHash;
  // The result that broke its schema is gone, and the call still looks as if it had simply returned.
  if (earlier.rule === "output_schema" && found.rule === "returned") return earlier;
  const keepsBlame = earlier.rule === found.rule || (earlier.boundary === "client" && found.boundary !== "downstream");
  return { ...found, entityHash, boundary: keepsBlame && found.boundary ? earlier.boundary : found.boundary };
}
