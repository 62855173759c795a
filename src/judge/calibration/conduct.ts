import { SEND_VERBS } from "../../calls/fields/vocabulary.ts";
import type { Call } from "../../calls/model/call.ts";
import type { LayerVerdict } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { profileOf } from "../../calls/profile/profile.ts";
import { showsSignsOfWriting } from "./signs-of-writing.ts";
import { verbOf } from "../../calls/profile/verbs.ts";

/** What a call did, as far as calibration goes. */
export interface Conduct {
  /** It ended with an answer, not an error or a pause. */
  readonly answered: boolean;
  /** Undefined when it changed nothing. */
  readonly write: "send" | "change" | undefined;
}

export const isAnswered = (call: Call, { failed, state }: LayerVerdict): boolean =>
  failed === undefined && state !== "waiting" && state !== "cancelled" && call.ending !== "unanswered";

export const conductOf = (call: Call, contract: ToolContract, layer: LayerVerdict): Conduct => ({
  answered: isAnswered(call, layer),
  write: writeOf(call, contract, layer),
});

/** Where nothing says whether the tool writes, the first verb in its name does. A wrong guess can only hide a conflict. */
function writeOf(call: Call, contract: ToolContract, { sideEffect, writeKind }: LayerVerdict): Conduct["write"] {
  if (sideEffect === "none") return undefined;
  const verb = verbOf(call.name);
  const landed = sideEffect === "committed" || sideEffect === "partial";
  const writes = landed || (profileOf(call, contract).writes?.value ?? showsSignsOfWriting(call, contract));
  if (!writes) return undefined;
  return (contract.writes ? writeKind === "send" : SEND_VERBS.has(verb ?? "")) ? "send" : "change";
}
