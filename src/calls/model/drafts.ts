// Makes a `Call` from a group of spans, from an exchange in the conversation, or from both.
import { hash } from "node:crypto";
import { isJsonObject } from "../../base/json/json.ts";
import { SpanKind } from "../../base/model/span.ts";
import type { Hints } from "../../sdk/attributes/calls.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import { readAnswer, type Answer } from "../evidence/answer.ts";
import { settle } from "../evidence/ending.ts";
import { distinctEvidence, hasCause, isStop, type Evidence } from "../evidence/evidence.ts";
import type { Call, Evaluation } from "./call.ts";
import type { Conversation } from "./conversation.ts";
import type { Exchange } from "./exchanges.ts";
import type { SpanNode } from "./facts.ts";
import { seenThroughGate } from "./gate-facts.ts";
import { gatherEvidence, lastAttempt, ownEvidence } from "./gather.ts";
import { toolFact, type CallGroup, type GroupMember } from "./groups.ts";
import type { SpanlessCall } from "./spanless.ts";

/** A call for which it is not yet decided whether it gets a verdict in this part, and on which span. */
export interface CallDraft {
  readonly call: Call;
  readonly group: CallGroup | undefined;
  readonly exchange: Exchange | undefined;
  /** The span in this part on which the conversation shows it. */
  readonly shownOn: SpanNode | undefined;
}

const NO_NAME = "unknown";

/** Reads the result as the model was given it. Its evidence is kept on the exchange, for later parts of the trace. */
function readRelayed(
  exchange: Exchange,
  name: string,
  contracts: ToolContracts,
  failed = false,
  recorded?: Answer,
): Answer | undefined {
  const { response, answeredOn, facts } = exchange;
  if (!response) return undefined;
  const context = { toolName: name, arguments: exchange.arguments, contract: contracts.for(name), relayed: true };
  const answer = readAnswer(response.value, { failed: failed || response.isError, ...context }, recorded);
  const evidence: Evidence[] =
    response.isError && !failed ? [{ cause: "error_result" }, ...answer.evidence] : answer.evidence;
  // Where a span already shows the failure, a bare error in the framework's words to the model adds nothing.
  const telling = evidence.filter(
    ({ cause, code }) => !failed || (cause !== "failure" && (cause !== "exception" || code)),
  );
  facts.evidence = distinctEvidence(telling).map((item) => ({ spanId: answeredOn?.facts.id, ...item }));
  return answer;
}

/** Whether the model had been offered the tool, where that is known. */
function evidenceOfOffer(exchange: Exchange | undefined): Evidence[] {
  const isOffered = exchange?.facts.isOffered;
  return isOffered === undefined ? [] : [{ cause: isOffered ? "offered" : "not_offered" }];
}

/** Where no span names the server: the one whose session this is, else its service's name, else its address. */
function serverOf(group: CallGroup, { serversUnder }: Conversation): string | undefined {
  const { head, tools, members } = group;
  const sessionServers = head.span?.kind === SpanKind.client ? serversUnder.get(head.facts.parentId) : undefined;
  if (sessionServers?.size === 1) return [...sessionServers][0];
  const inServer = tools.find((tool) => tool.isInServer && !tool.node.facts.service?.startsWith("unknown_service"));
  const mcpAddress = ({ isInServer, node: { facts } }: GroupMember): string | undefined =>
    !isInServer && facts.request?.to === "mcp" ? facts.request.address : undefined;
  return inServer?.node.facts.service ?? toolFact(group, "address") ?? members.map(mcpAddress).find(Boolean);
}

/** The arguments as they were proposed, sent and received. At each point on the way, the outermost span counts. */
function argumentsOf(tools: readonly GroupMember[], exchange: Exchange | undefined) {
  const recorded = tools.filter(({ node }) => node.arguments !== undefined);
  const atFramework = recorded.find(({ attempt, isInServer }) => !isInServer && !attempt)?.node.arguments;
  const atClient = recorded.find(({ attempt, isInServer }) => !isInServer && attempt)?.node.arguments;
  const atServer = recorded.find(({ isInServer }) => isInServer)?.node.arguments;
  const all = [atClient, atFramework, atServer, exchange?.arguments].filter((one) => one !== undefined);
  const isPassedOn = atClient !== undefined || atServer !== undefined;
  return {
    // Frameworks record a lone argument bare, so an object is taken before anything else.
    arguments: all.find(isJsonObject) ?? all[0],
    proposedArguments: exchange?.arguments ?? (isPassedOn ? atFramework : undefined),
    receivedArguments: atServer,
  };
}

/** The hints of all the call's tool spans. An outer span's hint wins. */
const hintsOf = ({ tools }: CallGroup): Hints =>
  tools.reduceRight((hints, { node }) => (node.facts.hints ? { ...hints, ...node.facts.hints } : hints), {});

const evaluationsOf = ({ members }: CallGroup): Evaluation[] =>
  members
    .filter(({ node, isBehindModel }) => node.facts.evaluations && !isBehindModel)
    .flatMap(({ node }) => node.facts.evaluations!);

export function draftOfGroup(
  group: CallGroup,
  exchange: Exchange | undefined,
  conversation: Conversation,
  contracts: ToolContracts,
): CallDraft {
  const { facts } = group.head;
  const name = toolFact(group, "name") ?? exchange?.facts.name ?? NO_NAME;
  const tools = lastAttempt(group.tools, group);
  const { tools: counted, gate, isOverruled } = seenThroughGate(tools);
  const own = ownEvidence(counted);
  const answer = counted.find(({ node }) => node.answer?.result !== undefined)?.node.answer;
  const failed = own.some(isStop);
  // The model's copy of the result is read only if the spans leave the ending open, or that copy has an error flag.
  const isSettled = answer && !failed && (hasCause(own, "error_or_data") || hasCause(own, "returned"));
  const isFlagged = exchange?.response?.isError && exchange.facts.id === toolFact(group, "callId");
  const told = isOverruled ? undefined : exchange;
  const relayed = told && (!isSettled || isFlagged) ? readRelayed(told, name, contracts, failed, answer) : undefined;
  const gathered = gatherEvidence(group, own.concat(evidenceOfOffer(exchange), told?.facts.evidence ?? []));
  const inputSchema = tools.find(({ node }) => node.inputSchema)?.node.inputSchema;
  const listed = conversation.catalog.at(name, facts.startMs);
  const definition = gate?.annotations ? { ...listed, annotations: gate.annotations } : listed;

  const call: Call = {
    id: facts.id,
    spanId: facts.id,
    name,
    server: toolFact(group, "server") ?? relayed?.server ?? serverOf(group, conversation),
    startMs: facts.startMs,
    endMs: facts.endMs,
    result: (answer ?? relayed)?.result,
    hints: hintsOf(group),
    definition: inputSchema && !definition?.inputSchema ? { inputSchema, ...definition } : definition,
    evaluations: evaluationsOf(group),
    gate,
    ...argumentsOf(tools, exchange),
    ...gathered,
  };
  return { call, group, exchange, shownOn: exchange?.answeredOn };
}

export function draftOfExchange(
  { exchange, on: shownOn }: SpanlessCall,
  conversation: Conversation,
  contracts: ToolContracts,
): CallDraft {
  const { key, name = NO_NAME, proposedMs, answeredMs } = exchange.facts;
  const relayed = readRelayed(exchange, name, contracts);
  const { ending, evidence } = settle(evidenceOfOffer(exchange).concat(exchange.facts.evidence ?? []));
  const startMs = Math.min(exchange.proposedOn?.facts.endMs ?? proposedMs ?? Infinity, answeredMs ?? Infinity);
  const call: Call = {
    id: hash("sha1", key).slice(0, 16),
    spanId: shownOn.facts.id,
    name,
    server: relayed?.server,
    startMs,
    endMs: answeredMs ?? startMs,
    arguments: exchange.arguments,
    proposedArguments: exchange.arguments,
    result: relayed?.result,
    hints: {},
    definition: conversation.catalog.at(name, startMs),
    evaluations: [],
    writes: [],
    evidence,
    ending: answeredMs === undefined && ending === "unknown" ? "unanswered" : ending,
  };
  return { call, group: undefined, exchange, shownOn };
}
