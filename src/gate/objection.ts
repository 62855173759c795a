import type { Reason, Waiver } from "../sdk/attributes/gate.ts";

/** What a rule has against a call. */
export interface Objection {
  readonly reason: Reason;
  /** The name of a CEL rule or of a finding. */
  readonly rule?: string;
  /** For the model: what is wrong, and what to do now. */
  readonly advice: string;
  /** For a person who is asked to decide. */
  readonly concern?: string;
  /** Why the objection is only recorded, if it is. */
  readonly waiver?: Waiver;
}

const OBJECTIONS = {
  cannot_confirm: "It needs a person's confirmation, and this client cannot ask for one. Tell the user.",
  not_confirmed: "The person who was asked did not confirm it. Do not call it again unless they ask you to.",
  reviewer_failed: "Its reviewer gave no answer. You may try once more, and then tell the user.",
  state_failed:
    "The gates' shared state has failed, so its run may be halted. Only read-only tools may be called. Tell the user, who will find the cause in the gate's log.",
  gate_failed: "The gate could not check it. Tell the user.",
};
export const objection = (reason: keyof typeof OBJECTIONS): Objection => ({ reason, advice: OBJECTIONS[reason] });

/** What the model gets in place of a result. */
export interface Denial extends Objection {
  readonly action: "refuse" | "withhold";
  readonly runId: string;
  readonly text: string;
}

export function denialOf(action: Denial["action"], objection: Objection, runId: string): Denial {
  const [rule, { advice }] = [objection.rule ?? objection.reason, objection];
  const text =
    action === "refuse"
      ? `spanward gate refused this call (rule: ${rule}), and the tool did not run. ${advice}`
      : `spanward gate withheld this result (rule: ${rule}). ${advice}`;
  return { ...objection, action, runId, text };
}
