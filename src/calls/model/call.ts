import type { Json } from "../../base/json/json.ts";
import type { Attributes } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import type { CallVerdict } from "../../sdk/attributes/call-verdict.ts";
import type { Hints } from "../../sdk/attributes/calls.ts";
import type { WriteKind } from "../../sdk/attributes/layers.ts";
import type { ToolDefinition } from "../dialects/definitions.ts";
import type { Ending, Evidence } from "../evidence/evidence.ts";
import type { GateFacts } from "./gate-facts.ts";

/** A write that succeeded beneath the call. A POST may be a query, so it is not `certain`. */
export interface ObservedWrite {
  readonly kind: WriteKind;
  readonly certain: boolean;
}

/** A `gen_ai.evaluation.result` about the call. */
export interface Evaluation {
  readonly name: string;
  readonly label?: string;
  readonly score?: number;
  readonly timeMs: number;
}

/** One logical tool call, free of any dialect and of spans, so that the gate can build one too. */
export interface Call {
  /** Unique in its trace, and the same when its spans are sent again. */
  readonly id: string;
  /** The span that carries the verdict. */
  readonly spanId: string;
  readonly name: string;
  readonly server: string | undefined;
  readonly startMs: number;
  readonly endMs: number;
  /** Undefined where nothing was recorded, here and in `result`. */
  readonly arguments: Json | undefined;
  /** The result, with MCP and framework envelopes taken off, and JSON inside text parsed. */
  readonly result: Json | undefined;
  readonly hints: Hints;
  readonly definition: ToolDefinition | undefined;
  /** Only a call that `returned` has data in its `result`. Any other may have an error or a request for input there. */
  readonly ending: Ending;
  readonly evidence: readonly Evidence[];
  readonly writes: readonly ObservedWrite[];
  readonly evaluations: readonly Evaluation[];
  /** What the model asked for and what the server got, where they were recorded apart from what the client sent. */
  readonly proposedArguments?: Json;
  readonly receivedArguments?: Json;
  /** On a failed call: an id in its arguments is in nothing that the model was shown. Undefined where not known. */
  hasInventedId?: boolean;
  /** What the span of a gate says, where the call went through one. */
  readonly gate?: GateFacts;
}

export interface TracedCall extends Call {
  /** The outermost span, or for a call that has none, the span that shows it. */
  readonly span: Span;
  /** The spans of the call itself and all beneath them, less those of a nested call. Empty for a call with no span. */
  readonly members: readonly Span[];
  /** The id that the model gave the call. */
  readonly modelCallId: string | undefined;
  /** What the stages have found so far. Add to it with `recordVerdict`. */
  readonly verdict: CallVerdict;
  /** Where the verdict is written: the span's attributes, or its `spanward.call` event's. */
  readonly attributes: Attributes;
  /** An earlier part of the trace already judged this call: this is a resend or a correction, not a second call. */
  readonly seenBefore: boolean;
  /** On a correction, the span whose verdict this one replaces. The arguments and result may be gone by then. */
  readonly supersedes: string | undefined;
  /** What was known of this call's earlier spans may be gone. */
  readonly memoryLost: boolean;
}
