import { valueToJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { stringAt } from "../../base/model/common.ts";
import { SpanKind, StatusCode, type Span } from "../../base/model/span.ts";
import type { Hints } from "../../sdk/attributes/calls.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import { logicalParentId } from "../../sdk/attributes/log-calls.ts";
import { readSchema } from "../dialects/definitions.ts";
import { unwrapArguments } from "../dialects/envelopes.ts";
import type { Role } from "../dialects/tool-dialects.ts";
import { ToolSpan } from "../dialects/tool-span.ts";
import { isModelSpan } from "../dialects/turns.ts";
import type { Evaluation } from "./call.ts";
import { CONTROL_FLOW, TOOL_IN_MESSAGE } from "../evidence/error-tables.ts";
import { readGateSpan, type GateFacts } from "./gate-facts.ts";
import { readData } from "../results/read-data.ts";
import type { Group } from "./groups.ts";
import { readEvaluations, readHints, toMs } from "./hints.ts";
import {
  addressOf,
  readRequest,
  rpcStatusOf,
  evidenceOfBackend,
  evidenceOfHttp,
  textAt,
  TO_BACKEND,
  type Request,
} from "./requests.ts";
import { readAnswer, type Answer, type AnswerContext } from "../evidence/answer.ts";
import { evidenceOfMessage, evidenceOfRpcCode, evidenceOfType } from "../evidence/errors.ts";
import { distinctEvidence, hasCause, isStop, type Evidence } from "../evidence/evidence.ts";

/** The verdict that a call was last given. */
export interface GivenVerdict {
  readonly spanId: string;
  /** Absent where it is `spanId`. */
  readonly callId?: string;
  /** Set by a correction: the span of the call's first verdict, which every correction names in `supersedes`. */
  readonly firstSpanId?: string;
  /** A summary of its evidence. Late spans cause a correction only if they change this. */
  readonly basis: string;
}

export interface ToolFacts {
  readonly name?: string;
  readonly role: Role;
  readonly callId?: string;
  readonly server?: string;
  readonly address?: string;
  readonly hasResult?: boolean;
  readonly gate?: GateFacts;
}

/** All that judging needs of a span but its payloads. It is small and plain, and outlives the span in memory. */
export interface Facts {
  readonly id: string;
  readonly parentId: string;
  readonly startMs: number;
  readonly endMs: number;
  readonly service?: string;
  /** A request entered a server here. */
  readonly isEntry?: true;
  readonly isModel?: true;
  readonly tool?: ToolFacts;
  readonly request?: Request;
  readonly evidence?: readonly Evidence[];
  readonly hints?: Hints;
  readonly evaluations?: readonly Evaluation[];
  judgement?: GivenVerdict;
}

/** A span of this part of the trace, or the facts of one that has left. */
export interface Node {
  readonly facts: Facts;
  readonly span?: Span;
  readonly arguments?: Json;
  readonly answer?: Answer;
  readonly inputSchema?: JsonObject;
  /** The call that it belongs to, and its highest ancestor that is known. `groupCalls` sets both. */
  group?: Group;
  top?: Node;
}

const MAX_NAME_LENGTH = 256;
/** The time between an exception and the end of the span that it ends. */
const UNWINDING_MS = 20;

export const shortened = (text: string | undefined): string | undefined =>
  text !== undefined && text.length > MAX_NAME_LENGTH ? text.slice(0, MAX_NAME_LENGTH) : text;

interface Errors {
  readonly types: string[];
  readonly messages: string[];
}

/** The span's account of its failure. Of several exceptions the last one ended it. */
export function errorsOf(span: Span, tool?: ToolSpan): Errors {
  const thrown = span.events.findLast((event) => event.name === "exception")?.attributes;
  const types = [tool ? tool.text("errorType") : textAt(span.attributes, "error.type")];
  const messages = [span.statusMessage, tool?.text("errorText")];
  if (thrown) {
    types.push(textAt(thrown, "exception.type"));
    messages.push(stringAt(thrown, "exception.message"));
  }
  const given = (texts: (string | undefined)[]): string[] =>
    texts.filter((text, index) => !!text && texts.indexOf(text) === index) as string[];
  return { types: given(types), messages: given(messages) };
}

function evidenceOfErrors({ types, messages }: Errors, toolName?: string): Evidence[] {
  const evidence: Evidence[] = types.map(evidenceOfType);
  evidence.push({ cause: "failure" });
  for (const message of messages) evidence.push(...evidenceOfMessage(message, toolName));
  if (messages.length > 0) evidence.push({ cause: "exception", inText: true });
  return evidence;
}

/** Some frameworks leave a span green and only record the exception that ended it. One before a result was handled. */
function hasThrown(span: Span, hasResult: boolean): boolean {
  const thrown = hasResult ? undefined : span.events.findLast(({ name }) => name === "exception");
  if (!thrown) return false;
  return span.statusCode !== StatusCode.ok || toMs(thrown.timeUnixNano) >= toMs(span.endTimeUnixNano) - UNWINDING_MS;
}

/** What a tool span says of how the call ended, apart from its result. */
function evidenceOfOutcome(span: Span, tool: ToolSpan, toolName: string | undefined, hasResult: boolean): Evidence[] {
  const evidence: Evidence[] = [];
  for (const cause of tool.flags) evidence.push({ cause });
  const rpcCode = rpcStatusOf(span.attributes);
  if (rpcCode !== undefined && /^-?[1-9]\d{0,9}$/.test(rpcCode)) evidence.push(evidenceOfRpcCode(rpcCode));
  const http = evidenceOfHttp(span.attributes);
  const isMarked =
    span.statusCode === StatusCode.error || tool.text("errorType") !== undefined || evidence.some(isStop);
  if (!isMarked && !hasThrown(span, hasResult) && (hasResult || !http.some(isStop))) return evidence;

  const errors = errorsOf(span, tool);
  if ([...errors.types, ...errors.messages].some((text) => CONTROL_FLOW.test(text.slice(0, MAX_NAME_LENGTH))))
    return [];
  // A framework that catches an exception hands the model an error result of its own making.
  const flagged = hasThrown(span, false) ? evidence.filter(({ cause }) => cause !== "error_result") : evidence;
  return flagged.concat(http, evidenceOfErrors(errors, toolName));
}

function answerOf(tool: ToolSpan, recorded: Json, context: AnswerContext): Answer {
  return tool.resultIsData
    ? { result: readData(recorded), evidence: [{ cause: "returned" }] }
    : readAnswer(recorded, context);
}

type ToolNode = Pick<Node, "arguments" | "answer" | "inputSchema"> & Pick<Facts, "tool" | "evidence">;

function readTool(span: Span, tool: ToolSpan, tools: ToolContracts): ToolNode {
  const { role } = tool;
  const sent = tool.value("arguments");
  const recorded = tool.value("result");
  const schema = tool.value("inputSchema");
  const request = sent === undefined ? undefined : unwrapArguments(valueToJson(sent), valueToJson(schema ?? null));
  const toolName = shortened(tool.name ?? request?.name ?? TOOL_IN_MESSAGE.exec(span.statusMessage)?.[1]);

  const evidence = evidenceOfOutcome(span, tool, toolName, recorded !== undefined);
  const isMarked = evidence.some(isStop);
  const context = { toolName, arguments: request?.arguments, contract: tools.for(toolName ?? ""), failed: isMarked };
  const answer = recorded === undefined ? undefined : answerOf(tool, valueToJson(recorded), context);
  const gate = readGateSpan(span);
  if (answer) for (const item of answer.evidence) evidence.push(item);
  if (gate) evidence.push(...gate.evidence);
  const hasAnswered = !isMarked && (!evidence.some(isStop) || hasCause(evidence, "returned_error"));
  if (tool.showsToolErrors && hasAnswered) evidence.push({ cause: "returned" }, { cause: "server_reached" });

  return {
    arguments: request?.arguments,
    answer,
    inputSchema: schema === undefined ? undefined : readSchema(valueToJson(schema)),
    evidence: distinctEvidence(evidence),
    tool: {
      name: toolName ?? shortened(answer?.toolName),
      role,
      callId: shortened(tool.text("callId")),
      server: shortened(tool.text("server") ?? answer?.server),
      address: role === "client" ? shortened(addressOf(span.attributes)) : undefined,
      hasResult: answer !== undefined,
      gate: gate?.facts,
    },
  };
}

function evidenceOfStep(span: Span): Evidence[] | undefined {
  const { attributes } = span;
  const hasFailed = span.statusCode === StatusCode.error || attributes.has("error.type");
  let evidence = evidenceOfHttp(attributes).concat(evidenceOfBackend(attributes));
  if (hasFailed) evidence = evidence.concat(evidenceOfErrors(errorsOf(span)));
  return evidence.length > 0 ? distinctEvidence(evidence) : undefined;
}

export function nodeOf(span: Span, tools: ToolContracts): Node {
  const toolSpan = ToolSpan.of(span);
  const read = toolSpan && readTool(span, toolSpan, tools);
  const isModel = !read && isModelSpan(span);
  const facts: Facts = {
    id: span.spanId,
    parentId: logicalParentId(span),
    startMs: toMs(span.startTimeUnixNano),
    endMs: toMs(span.endTimeUnixNano),
    service: shortened(stringAt(span.resource.attributes, "service.name")),
    isEntry: span.kind === SpanKind.server || undefined,
    isModel: isModel || undefined,
    tool: read?.tool,
    request: read ? undefined : isModel ? TO_BACKEND : readRequest(span),
    evidence: read ? read.evidence : evidenceOfStep(span),
    hints: read && readHints(span.attributes),
    evaluations: readEvaluations(span),
  };
  return { facts, span, arguments: read?.arguments, answer: read?.answer, inputSchema: read?.inputSchema };
}
