// Calls that only the conversation shows: the model proposed them, and no tool span ran them.
import { stringAt } from "../../base/model/common.ts";
import { isRoot, StatusCode } from "../../base/model/span.ts";
import { ANSWER_TOOL } from "../dialects/tool-dialects.ts";
import { namesUnknownTool } from "../evidence/errors.ts";
import { hasCause, isStop, type Evidence } from "../evidence/evidence.ts";
import { byProposalTime, type Exchange } from "./exchanges.ts";
import { errorsOf, type SpanNode } from "./facts.ts";

const MAX_MESSAGES = 16;
/** OTLP's span flag for a parent in another process. */
const REMOTE_PARENT = 0x200;

/** What the rest of a run says of a proposal that has neither a span nor a response. */
class UnansweredEvidence {
  readonly #messages = new Map<string, string>();
  readonly #byId: ReadonlyMap<string, SpanNode>;
  readonly #pause: SpanNode | undefined;

  /** `outside` are the spans of this part that belong to no call. */
  constructor(outside: readonly SpanNode[], byId: ReadonlyMap<string, SpanNode>) {
    this.#byId = byId;
    for (const { span } of outside.toReversed()) {
      if (span?.statusCode !== StatusCode.error || this.#messages.size >= MAX_MESSAGES) continue;
      // Logfire keeps an error under a bare key.
      for (const message of [...errorsOf(span).messages, stringAt(span.attributes, "error") ?? ""]) {
        if (!this.#messages.has(message)) this.#messages.set(message, span.spanId);
      }
    }
    this.#pause = outside.findLast(({ facts }) => hasCause(facts.evidence ?? [], "waiting"));
  }

  evidenceOf({ facts: { name, proposedMs = 0, isOffered, awaitsApproval }, proposedOn }: Exchange): Evidence[] {
    if (awaitsApproval) return [{ cause: "waiting" }];
    for (const [message, spanId] of this.#messages) {
      if (namesUnknownTool(message, name)) return [{ cause: "unknown_tool", spanId, inText: true }];
    }
    if (this.#pause && this.#pause.facts.endMs >= proposedMs)
      return [{ cause: "waiting", spanId: this.#pause.facts.id }];
    if (isOffered === false) return [{ cause: "unknown_tool", inText: true }];
    // A step holds one model turn and the calls that it asked for. If it failed with no tool span, it failed on those.
    const step = this.#byId.get(proposedOn?.facts.parentId ?? "")?.facts;
    if (!step || step.parentId === "" || step.isEntry || proposedOn?.facts.evidence?.some(isStop)) return [];
    return (step.evidence ?? []).map((item) => ({ ...item, spanId: step.id }));
  }
}

/** Whether the run beneath this span is over, though the trace's root is elsewhere or was never sent. */
const endsARun = ({ facts, span }: SpanNode): boolean =>
  !!facts.isEntry || ((span?.flags ?? 0) & REMOTE_PARENT) !== 0 || (!facts.request && !!facts.evidence?.some(isStop));

/** A call with no span, and the span in this part of the trace that is to carry its verdict. */
export interface SpanlessCall {
  readonly exchange: Exchange;
  readonly on: SpanNode;
}

/** The exchanges that no span ran. One with no response may still be running, so it waits until its run is over. */
export function spanlessCalls(
  exchanges: readonly Exchange[],
  nodes: readonly SpanNode[],
  hasSeenRoot: boolean,
): SpanlessCall[] {
  const spanless = exchanges
    .filter(({ facts: { joinedTo, name } }) => joinedTo === undefined && name !== undefined && !ANSWER_TOOL.test(name))
    .sort(byProposalTime);
  if (spanless.length === 0) return [];
  const outside = nodes.filter((node) => node.span && !node.member);
  const byId = new Map(outside.map((node) => [node.facts.id, node]));
  const root = outside.find(({ span }) => span && isRoot(span));
  const others = new UnansweredEvidence(outside, byId);
  return spanless.flatMap((exchange): SpanlessCall[] => {
    const { answeredOn, proposedOn, facts } = exchange;
    if (facts.answeredMs !== undefined) {
      const on = answeredOn ?? proposedOn;
      return on ? [{ exchange, on }] : [];
    }
    const evidence = others.evidenceOf(exchange);
    const evidenceNode = byId.get(evidence[0]?.spanId ?? "");
    // Evidence from an earlier part of the trace is kept, unless a span in this part says what happened.
    if (evidenceNode || !facts.judgement) facts.evidence = evidence;
    const on = proposedOn ?? evidenceNode ?? (facts.judgement ? undefined : root);
    const isOver = on && (hasSeenRoot || evidenceNode || facts.judgement || endsARun(on.top ?? on));
    return isOver ? [{ exchange, on }] : [];
  });
}
