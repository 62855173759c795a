import type { Json } from "../../base/json/json.ts";
import { parseEmbedded } from "../dialects/embedded.ts";
import type { Proposal, Response } from "../dialects/messages.ts";
import type { Evidence } from "../evidence/evidence.ts";
import { shortened, type GivenVerdict, type Node } from "./facts.ts";
import { Queues } from "./tree.ts";

/** A call as the conversation shows it: what the model proposed and what it was told. This part is remembered. */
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
  response?: Response;
  /** The spans in this part of the trace that show it most closely. */
  proposedOn?: Node;
  answeredOn?: Node;
}

/** Every exchange of a trace, once, however many spans repeat it. */
export class Exchanges {
  readonly all: Exchange[] = [];
  readonly #byKey = new Map<string, Exchange>();
  readonly #unanswered = new Queues<Exchange>();

  constructor(remembered: readonly ExchangeFacts[]) {
    for (const facts of remembered) this.#add(facts, facts.name);
  }

  get(key: string): Exchange | undefined {
    return this.#byKey.get(key);
  }

  /** An agent's span lists the proposals of all its turns, and starts before them, so the latest span is the closest. */
  propose(key: string, proposal: Proposal, on: Node): Exchange {
    const exchange = this.get(key) ?? this.#create(key, proposal);
    this.#describe(exchange, proposal);
    exchange.proposedOn = on;
    exchange.facts.proposedMs = Math.max(exchange.facts.proposedMs ?? -Infinity, on.facts.startMs);
    return exchange;
  }

  /** The exchange that a response completes, though no span of ours showed it under this key. */
  adopt(key: string, response: Response, proposal: Proposal | undefined): Exchange {
    // Some frameworks add an id to the model's proposal, or strip it before the next turn.
    const name = proposal?.name ?? response.name ?? "";
    const open = this.#unanswered.front(name, ({ facts }) => facts.answeredMs !== undefined);
    // Gemini CLI puts the tool's name before the id, and strips that.
    const ids = [undefined, response.id && `${name}__${response.id}`];
    if (!open || (response.id !== undefined && !ids.includes(open.facts.id))) {
      return this.#create(key, proposal ?? response);
    }
    this.#byKey.set(key, open);
    return open;
  }

  answer(exchange: Exchange, response: Response, proposal: Proposal | undefined, on: Node, atMs: number): void {
    this.#describe(exchange, proposal ?? response);
    const { facts } = exchange;
    // The first turn to carry a response has it whole. Later ones may have cut it short.
    if (facts.answeredMs !== undefined && facts.answeredMs < atMs) return;
    if (facts.answeredMs === atMs && exchange.answeredOn) return;
    facts.answeredMs = atMs;
    exchange.response = response;
    exchange.answeredOn = on;
  }

  #create(key: string, source: Proposal | Response): Exchange {
    return this.#add({ key }, source.name);
  }

  #add(facts: ExchangeFacts, name = ""): Exchange {
    const exchange: Exchange = { facts };
    this.all.push(exchange);
    this.#byKey.set(facts.key, exchange);
    this.#unanswered.add(name, exchange);
    return exchange;
  }

  #describe(exchange: Exchange, source: Proposal | Response): void {
    exchange.facts.id ??= shortened(source.id);
    exchange.facts.name ??= shortened(source.name);
    if (source.kind === "proposal" && source.arguments !== undefined)
      exchange.arguments ??= parseEmbedded(source.arguments);
  }
}
