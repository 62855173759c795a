import type { Json } from "../../base/json/json.ts";
import { parseEmbedded } from "../dialects/embedded.ts";
import type { Proposal, ToolResponse } from "../dialects/messages.ts";
import type { Evidence } from "../evidence/evidence.ts";
import { shortened, type GivenVerdict, type SpanNode } from "./facts.ts";
import { KeyedQueues } from "./queues.ts";

/**
 * An exchange is a call as the conversation shows it: the model's proposal, and the response that it was given. These
 * are the facts of one that are remembered between the parts of a trace.
 */
export interface ExchangeFacts {
  readonly key: string;
  id?: string;
  name?: string;
  proposedMs?: number;
  answeredMs?: number;
  /** Whether the model had been offered a tool of this name. */
  isOffered?: boolean;
  awaitsApproval?: true;
  /** What the response said, once it has been read. With no response, what other spans say became of the call. */
  evidence?: Evidence[];
  /** The tool span that ran it. */
  joinedTo?: string;
  judgement?: GivenVerdict;
}

export interface Exchange {
  readonly facts: ExchangeFacts;
  arguments?: Json;
  response?: ToolResponse;
  /** The spans in this part of the trace that show it most closely. */
  proposedOn?: SpanNode;
  answeredOn?: SpanNode;
}

const timeOf = ({ facts }: Exchange): number => facts.proposedMs ?? facts.answeredMs ?? 0;
export const byProposalTime = (a: Exchange, b: Exchange): number => timeOf(a) - timeOf(b);

/** Every exchange of a trace, once, however many spans repeat it. */
export class Exchanges {
  readonly all: Exchange[] = [];
  readonly #byKey = new Map<string, Exchange>();
  readonly #unanswered = new KeyedQueues<Exchange>();

  constructor(remembered: readonly ExchangeFacts[]) {
    for (const facts of remembered) this.#add(facts, facts.name);
  }

  get(key: string): Exchange | undefined {
    return this.#byKey.get(key);
  }

  /**
   * Notes a proposal. An agent's span lists those of all its turns and starts before them, so the latest span counts.
   */
  propose(key: string, proposal: Proposal, on: SpanNode): Exchange {
    const exchange = this.get(key) ?? this.#add({ key }, proposal.name);
    this.#describe(exchange, proposal);
    exchange.proposedOn = on;
    exchange.facts.proposedMs = Math.max(exchange.facts.proposedMs ?? -Infinity, on.facts.startMs);
    return exchange;
  }

  /** Finds or makes the exchange for a response whose key no proposal has had. */
  adopt(key: string, response: ToolResponse, proposal: Proposal | undefined): Exchange {
    // Some frameworks add an id to the model's proposal, or strip it before the next turn.
    const name = proposal?.name ?? response.name ?? "";
    const open = this.#unanswered.front(name, ({ facts }) => facts.answeredMs !== undefined);
    // Gemini CLI puts the tool's name before the id, and strips that.
    const ids = [undefined, response.id && `${name}__${response.id}`];
    if (!open || (response.id !== undefined && !ids.includes(open.facts.id))) return this.#add({ key }, name);
    this.#byKey.set(key, open);
    return open;
  }

  answer(exchange: Exchange, response: ToolResponse, proposal: Proposal | undefined, on: SpanNode, atMs: number): void {
    this.#describe(exchange, proposal ?? response);
    const { facts } = exchange;
    // The first turn to carry a response has it whole. Later ones may have cut it short.
    if (facts.answeredMs !== undefined && facts.answeredMs < atMs) return;
    if (facts.answeredMs === atMs && exchange.answeredOn) return;
    facts.answeredMs = atMs;
    exchange.response = response;
    exchange.answeredOn = on;
  }

  #add(facts: ExchangeFacts, name = ""): Exchange {
    const exchange: Exchange = { facts };
    this.all.push(exchange);
    this.#byKey.set(facts.key, exchange);
    this.#unanswered.add(name, exchange);
    return exchange;
  }

  #describe(exchange: Exchange, source: Proposal | ToolResponse): void {
    exchange.facts.id ??= shortened(source.id);
    exchange.facts.name ??= shortened(source.name);
    if (source.kind === "proposal" && source.arguments !== undefined)
      exchange.arguments ??= parseEmbedded(source.arguments);
  }
}
