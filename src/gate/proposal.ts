import type { Json } from "../base/json/json.ts";
import type { Attributes } from "../base/model/common.ts";
import type { ToolDefinition } from "../calls/dialects/definitions.ts";
import type { Call } from "../calls/model/call.ts";
import type { CallFinding } from "../judge/findings/finding.ts";
import type { Flow } from "../judge/flow/flow.ts";
import type { Reason, Waiver } from "../sdk/attributes/gate.ts";
import type { ToolContract } from "../sdk/tools/contracts.ts";
import type { Connection, Run } from "./runs.ts";

/** Who asks, and in which trace. */
export interface Origin {
  readonly connection: Connection;
  readonly traceparent?: string;
  /** The `Authorization` header. It is hashed and read for scopes, and goes nowhere. */
  readonly credential?: string;
  /** Any others that the server gets with the request. */
  readonly otherCredentials?: readonly string[];
}

/** A call as its client asked for it. */
export interface Proposal {
  readonly tool: string;
  readonly server?: string;
  readonly arguments: Json;
  readonly definition?: ToolDefinition;
  /** Where the server lists no such tool, one that it lists in other letter case. */
  readonly listedAs?: string;
  /** For its span. Hints are read from here. */
  readonly attributes: Attributes;
}

/** What earlier results have to do with one call. Each part is worked out when it is first asked for. */
export interface CallFlows {
  incoming(): readonly Flow[];
  findings(): readonly CallFinding[];
  /** Why the two lists above may miss something. */
  gap(): Objection | undefined;
  /** Stores the ended call's values. Do so before its reply leaves, so that the next call finds them at any gate. */
  remember(ended: Call, credentials: readonly string[]): void;
}

/** A call that has not run yet, with all that the rules need to know of it. */
export interface Candidate {
  readonly call: Call;
  readonly contract: ToolContract;
  readonly run: Run;
  readonly flows: CallFlows;
  readonly listedAs: Proposal["listedAs"];
  readonly credential: string | undefined;
  /** Undefined where nothing says. */
  readonly writes: boolean | undefined;
  /** A keyed hash of the server, the tool and the arguments less any idempotency key. */
  signature(): string;
}

/** What a rule has against a call. */
export interface Objection {
  readonly reason: Reason;
  /** The name of a CEL rule or of a finding. */
  readonly rule?: string;
  /** For the model: what is wrong, and what to do now. */
  readonly advice: string;
  /** For a person who is asked to decide. */
  readonly concern?: string;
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
