import { stringAt, type Attributes } from "../../base/model/common.ts";
import { newEvent, type Span } from "../../base/model/span.ts";
import { append } from "../../base/util/group-by.ts";
import { CALL_EVENT } from "../../sdk/attributes/judged-calls.ts";
import { diagnose } from "../evidence/diagnose.ts";
import type { Call, TracedCall } from "./call.ts";
import type { CallDraft } from "./drafts.ts";
import type { GivenVerdict } from "./facts.ts";
import { toolFact } from "./groups.ts";

/** Sums up what a verdict rests on. It is stored and compared with a later one, so its form must not change. */
function basisOf(call: Call): string {
  const { ending, evaluations, gate } = call;
  const { outcome, sideEffect } = call.hints;
  const { rule, code } = diagnose(call) ?? {};
  const writes = call.writes.some(({ certain }) => certain);
  if (!rule && !writes && !outcome && !sideEffect && evaluations.length === 0 && !gate) return ending;
  return [ending, rule?.name, code, writes, outcome, sideEffect, evaluations.length, gate?.spanId].join();
}

const judgementOf = ({ group, exchange }: CallDraft): GivenVerdict | undefined =>
  group?.tools.find(({ node }) => node.facts.judgement)?.node.facts.judgement ?? exchange?.facts.judgement;

/** Decides where each call's verdict goes in one part of a trace. */
export class Placer {
  readonly #forgottenUntilMs: number;
  /** By span and tool, the verdict events that an earlier pipeline added. They are reused, so that no call has two. */
  readonly #events = new Map<Span, Map<string, Attributes[]>>();

  constructor(forgottenUntilMs: number) {
    this.#forgottenUntilMs = forgottenUntilMs;
  }

  /** The call, with the span or event for its verdict. Undefined if an earlier part gave a verdict that still holds. */
  place(draft: CallDraft): TracedCall | undefined {
    const { call, group, exchange, shownOn } = draft;
    const members = (group?.members ?? []).map(({ node }) => node.span).filter((span) => span !== undefined);
    const earlier = judgementOf(draft);
    // The span that carries the earlier verdict, if it has been sent again.
    const holder =
      earlier && [...members, shownOn?.span, exchange?.proposedOn?.span].find((one) => one?.spanId === earlier.spanId);
    const span = group?.head.span ?? holder ?? members[0] ?? shownOn?.span;
    if (!span) return undefined;

    const basis = basisOf(call);
    const isOnOwnSpan = span === group?.head.span;
    // The outermost span may come after an inner one was judged. The verdict then moves to it.
    const hasMoved = isOnOwnSpan && !group.head.facts.judgement;
    const isRepeat = earlier?.basis === basis && !hasMoved;
    if (isRepeat && !isOnOwnSpan && span !== holder) return undefined;

    const { spanId } = span;
    const callId = earlier ? (earlier.callId ?? earlier.spanId) : call.id;
    const firstSpanId = earlier && (earlier.firstSpanId ?? earlier.spanId);
    const judgement = isRepeat
      ? earlier
      : { spanId, basis, firstSpanId, callId: callId === spanId ? undefined : callId };
    const keeper = group?.head ?? exchange;
    if (keeper) keeper.facts.judgement = judgement;
    const modelCallId = exchange?.facts.id ?? (group && toolFact(group, "callId"));
    return Object.assign(call, {
      id: callId,
      spanId,
      span,
      members,
      modelCallId,
      verdict: {},
      attributes: isOnOwnSpan ? span.attributes : this.#eventFor(span, call.name, modelCallId),
      seenBefore: earlier !== undefined,
      supersedes: isRepeat ? undefined : firstSpanId,
      memoryLost: call.startMs <= this.#forgottenUntilMs,
    });
  }

  /** The attributes of the `spanward.call` event that carries a verdict on a span that is not the call's own. */
  #eventFor(span: Span, name: string, modelCallId: string | undefined): Attributes {
    let untaken = this.#events.get(span);
    if (!untaken) {
      this.#events.set(span, (untaken = new Map()));
      for (const { name: eventName, attributes } of span.events.toReversed()) {
        if (eventName === CALL_EVENT) append(untaken, stringAt(attributes, "gen_ai.tool.name") ?? "", attributes);
      }
    }
    const existing = untaken.get(name)?.pop();
    if (existing) return existing;
    const attributes: Attributes = new Map([["gen_ai.tool.name", name]]);
    if (modelCallId !== undefined) attributes.set("gen_ai.tool.call.id", modelCallId);
    span.events.push(newEvent(CALL_EVENT, span.endTimeUnixNano, attributes));
    return attributes;
  }
}
