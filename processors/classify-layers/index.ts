import { z } from "zod";
import { StatusCode } from "../../src/base/model/span.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import { callsOf } from "../../src/calls/model/calls-of.ts";
import { valueHash } from "../../src/judge/flow/value-hash.ts";
import { classify } from "../../src/judge/layers/classify.ts";
import { writtenEntity } from "../../src/judge/layers/side-effect.ts";
import { CALL_ATTRIBUTES, recordVerdict, type CallIdentity } from "../../src/sdk/attributes/call-verdict.ts";
import { LAYER_ATTRIBUTES, type LayerVerdict } from "../../src/sdk/attributes/layers.ts";
import type { StageContext } from "../../src/sdk/components/context.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import type { ToolContract } from "../../src/sdk/tools/contracts.ts";
import { reconcile } from "./earlier-verdicts.ts";

function judge(call: TracedCall, contract: ToolContract, { key }: StageContext): LayerVerdict {
  const verdict = classify(call, contract);
  const entity = writtenEntity(call, contract, verdict);
  return entity === undefined ? verdict : { entityHash: valueHash(entity, key.hash), ...verdict };
}

const identityOf = (
  { server, supersedes, seenBefore, memoryLost }: TracedCall,
  contract: ToolContract,
): CallIdentity => ({
  server: contract.server ?? server,
  supersedes,
  resent: (seenBefore && supersedes === undefined) || undefined,
  memoryLost: memoryLost || undefined,
});

/** Gives a failed call's span the status ERROR. A span that only carries the call's event is not changed. */
function markFailed({ span, attributes, verdict: { layer } }: TracedCall): void {
  if (!layer?.failed || attributes !== span.attributes || span.statusCode === StatusCode.error) return;
  span.statusCode = StatusCode.error;
  span.statusMessage = layer.reason ?? layer.failed;
}

export const classifyLayers = defineProcessor({
  type: "classify_layers",
  description: "Says where each tool call stopped, whose fault that was, what to do next and what the call changed.",
  signals: ["traces"],
  config: z.strictObject({
    set_status: z
      .boolean()
      .default(false)
      .describe("Give the span of a failed call the status ERROR, for back ends that show only that."),
  }),
  needs: { group_by_trace: "a call's evidence is spread over several spans" },
  before: { redact: "it reads results and error messages, which redact removes" },
  onError: "mark",
  writes: [...LAYER_ATTRIBUTES, ...CALL_ATTRIBUTES],
  create: ({ set_status }, context) => ({
    trace(trace) {
      for (const call of callsOf(trace, context.tools)) {
        const contract = context.tools.for(call.name);
        const layer = reconcile(trace.memory, call, judge(call, contract, context));
        recordVerdict(call, { identity: identityOf(call, contract), layer });
        if (set_status) markFailed(call);
        if (!call.attributes.has("gen_ai.tool.name")) call.attributes.set("gen_ai.tool.name", call.name);
      }
    },
  }),
});
