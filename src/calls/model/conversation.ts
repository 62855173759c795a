import { isJsonObject, stringifyJson, type Json } from "../../base/json/json.ts";
import type { Span } from "../../base/model/span.ts";
import { readDefinitions, type Definitions } from "../dialects/definitions.ts";
import { asText, parseEmbedded } from "../dialects/embedded.ts";
import { mayShowCalls } from "../dialects/messages.ts";
import { recordedJson, readMcpSetup, readTurn, type Recorded } from "../dialects/turns.ts";
import { Catalog } from "./catalog.ts";
import { Exchanges } from "./exchanges.ts";
import type { SpanNode } from "./facts.ts";
import { MessageHistory, type HistoryEntry } from "./history.ts";
import type { CallMemory } from "./memory.ts";

export interface UserText {
  readonly text: string;
  /** The start of the earliest span that shows it. */
  readonly atMs: number;
}

/** Reads what the spans around the calls say: the messages of model turns, and what MCP servers said of themselves. */
export class Conversation {
  readonly exchanges: Exchanges;
  readonly catalog: Catalog;
  readonly userTexts: UserText[] = [];
  /** What the model was given other than the results of this trace's calls: instructions, and older results. */
  readonly background = { values: [] as Json[], hasResults: false };
  /** The system prompts of the turns. */
  readonly instructions = new Set<Json>();
  /** The servers that answered `initialize` beneath each span. */
  readonly serversUnder = new Map<string, Set<string>>();
  /** The ids of the calls that a run has stopped for. */
  readonly #awaitingApproval = new Set<string | undefined>();
  readonly #said = new Set<string>();
  /** The latest conversation under each attribute. */
  readonly #histories = new Map<string, MessageHistory>();
  readonly #historiesInCalls = new Map<string, MessageHistory>();
  readonly #forgottenUntilMs: number;

  constructor(memory: CallMemory, forgottenUntilMs: number) {
    this.exchanges = new Exchanges(memory.exchanges);
    this.catalog = new Catalog(memory.definitions);
    this.#forgottenUntilMs = forgottenUntilMs;
  }

  /** The nodes must be in start order. */
  read(nodes: readonly SpanNode[]): void {
    for (const node of nodes) if (node.span && !node.facts.tool) this.#readSpan(node, node.span);
    // An agent's span names the calls that it stopped for, and is read before the turns that proposed them.
    for (const { facts } of this.exchanges.all) {
      if (facts.id !== undefined && this.#awaitingApproval.has(facts.id)) facts.awaitsApproval = true;
    }
  }

  #readSpan(node: SpanNode, span: Span): void {
    const { startMs, isModel = false } = node.facts;
    const setup = readMcpSetup(span);
    if (setup?.method === "tools/list") this.catalog.add("listed", readDefinitions(setup.result), startMs);
    else if (setup) this.#readServer(parseEmbedded(setup.result), span.parentSpanId);

    const { input, inputKey, output, tools, system, deferred } = readTurn(span, isModel);
    for (const id of deferred) this.#awaitingApproval.add(id);
    if (system !== undefined) {
      this.background.values.push(system);
      this.instructions.add(system);
    }
    const history = input ? this.#readInput(input, inputKey, node) : undefined;
    // `readDefinitions` caches by text, and every turn offers the same tools.
    const offered = tools
      ? readDefinitions(typeof tools === "string" ? tools : stringifyJson(recordedJson(tools)))
      : history?.offered;
    if (offered) this.catalog.add("offered", offered, startMs);
    // An SDK drops attributes past its limit, and the end of a flattened list with them.
    const isWhole = offered && offered.size > 0 && span.droppedAttributesCount === 0;
    const reply = output && recordedJson(output);
    if (!reply || !mayShowCalls(reply)) return;
    this.#readOutput((history ?? new MessageHistory()).reply(reply), node, isWhole ? offered : undefined);
  }

  #readServer(result: Json, parentId: string): void {
    const name = isJsonObject(result) && isJsonObject(result.serverInfo) ? asText(result.serverInfo.name) : undefined;
    if (name === undefined) return;
    this.serversUnder.set(parentId, (this.serversUnder.get(parentId) ?? new Set<string>()).add(name));
  }

  #readInput(input: Recorded, inputKey: string, node: SpanNode): MessageHistory {
    // Inside a call, the "user" is the model that made the call.
    const isInsideCall = node.member !== undefined;
    const histories = isInsideCall ? this.#historiesInCalls : this.#histories;
    let history = histories.get(inputKey);
    let entries = history?.extend(input);
    if (!history || !entries) {
      histories.set(inputKey, (history = new MessageHistory()));
      entries = history.start(input);
    }
    const { startMs } = node.facts;
    // Only the responses at the very end answer this trace's calls. Those before them may belong to an earlier trace.
    const lastSaid = entries.findLastIndex(({ utterance: { kind } }) => kind !== "response" && kind !== "system");
    entries.forEach(({ utterance, key, answers }, index) => {
      if (utterance.kind === "user" && !isInsideCall) {
        if (!this.#said.has(utterance.text)) this.userTexts.push({ text: utterance.text, atMs: startMs });
        this.#said.add(utterance.text);
      } else if (utterance.kind === "user" || utterance.kind === "system") {
        this.background.values.push(utterance.text);
        if (utterance.kind === "system" && !isInsideCall) this.instructions.add(utterance.text);
      } else if (utterance.kind === "response" && key !== undefined) {
        const known = this.exchanges.get(key);
        const exchange = known ?? (index > lastSaid ? this.exchanges.adopt(key, utterance, answers) : undefined);
        if (exchange) this.exchanges.answer(exchange, utterance, answers, node, startMs);
        if (exchange && !exchange.facts.judgement && !exchange.facts.joinedTo) return;
        this.background.values.push(utterance.value);
        this.background.hasResults = true;
      }
    });
    return history;
  }

  #readOutput(entries: readonly HistoryEntry[], node: SpanNode, offered: Definitions | undefined): void {
    // A long run's root lists every call again, and those that were dropped from memory would count twice.
    const isRecap = node.facts.startMs <= this.#forgottenUntilMs && entries.some(({ answers }) => answers);
    if (isRecap) return;
    for (const { utterance, key, answers } of entries) {
      if (utterance.kind === "approval_request") this.#awaitingApproval.add(utterance.id);
      if (key === undefined) continue;
      if (utterance.kind === "proposal") {
        const { facts } = this.exchanges.propose(key, utterance, node);
        if (offered) facts.isOffered ||= offered.has(utterance.name);
      } else if (utterance.kind === "response") {
        const exchange = this.exchanges.get(key);
        if (exchange) this.exchanges.answer(exchange, utterance, answers, node, node.facts.endMs);
      }
    }
  }
}
