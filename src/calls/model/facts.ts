// Reads one span into the facts that judging needs.
import { valueToJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { stringAt } from "../../base/model/common.ts";
import { SpanKind, StatusCode, toMs, type Span } from "../../base/model/span.ts";
import type { Hints } from "../../sdk/attributes/calls.ts";
import { logicalParentId } from "../../sdk/attributes/log-calls.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import { unwrapArguments } from "../dialects/arguments.ts";
import { readSchema } from "../dialects/definitions.ts";
import type { SpanRole } from "../dialects/tool-dialects.ts";
import { ToolSpan } from "../dialects/tool-span.ts";
import { isModelSpan } from "../dialects/turns.ts";
import { readAnswer, type Answer, type AnswerContext } from "../evidence/answer.ts";
import { CONTROL_FLOW, TOOL_IN_MESSAGE } from "../evidence/error-tables.ts";
import { evidenceOfMessage, evidenceOfRpcCode, evidenceOfType } from "../evidence/errors.ts";
import { distinctEvidence, hasCause, isStop, type Evidence } from "../evidence/evidence.ts";
import { readData } from "../results/read-data.ts";
import type { Evaluation } from "./call.ts";
import { readGateSpan, type GateFacts } from "./gate-facts.ts";
import type { GroupMember } from "./groups.ts";
import { readEvaluations, readHints } from "./hints.ts";
import {
  addressOf,
  evidenceOfBackend,
  evidenceOfHttp,
  readRequest,
  rpcStatusOf,
  textAt,
  type OutboundRequest,
} from "./requests.ts";

/** The verdict that a call was last given. */
export interface GivenVerdict {
  readonly spanId: string;
  /** Absent where it is `spanId`. */
  readonly callId?: string;
  /** Set by a correction: the span of the call's first verdict, which every correction names in `supersedes`. */
  readonly firstSpanId?: string;
  /** A summary of the evidence, from `basisOf`. Late spans cause a correction only if they change it. */
  readonly basis: string;
}

export interface ToolFacts {
  readonly name?: string;
  readonly role: SpanRole;
  readonly callId?: string;
  readonly server?: string;
  readonly address?: string;
  readonly hasResult?: boolean;
  readonly gate?: GateFacts;
}

/** All that judging needs of a span, other than its payloads. It is remembered for the later parts of the trace. */
export interface SpanFacts {
  readonly id: string;
  readonly parentId: string;
  readonly startMs: number;
  readonly endMs: number;
  readonly service?: string;
  /** It is a server span: a request entered a service here. */
  readonly isEntry?: true;
  isModel?: true;
  tool?: ToolFacts;
  request?: OutboundRequest;
  evidence?: readonly Evidence[];
  hints?: Hints;
  readonly evaluations?: readonly Evaluation[];
  judgement?: GivenVerdict;
}

/** A span of this part of the trace, or only the remembered facts of one that was exported with an earlier part. */
export interface SpanNode {
  readonly facts: SpanFacts;
  readonly span?: Span;
  readonly arguments?: Json;
  readonly answer?: Answer;
  readonly inputSchema?: JsonObject;
  /** Where it stands in its call, and its highest known ancestor. `groupCalls` sets both. */
  member?: GroupMember;
  top?: SpanNode;
}

const MAX_NAME_LENGTH = 256;
/** An exception this close to the end of its span is taken to have ended it. */
const UNWINDING_MS = 20;

export const shortened = (text: string | undefined): string | undefined => text?.slice(0, MAX_NAME_LENGTH);

/** Of several exceptions, the last one is what ended the span. */
const lastException = ({ events }: Span) => events.findLast(({ name }) => name === "exception");

const distinctTexts = (...texts: (string | undefined)[]): string[] => [...new Set(texts)].flatMap((text) => text || []);

/** The error types and messages that a span records. */
export function errorsOf(span: Span, tool?: ToolSpan): { types: string[]; messages: string[] } {
  const thrown = lastException(span)?.attributes;
  const type = tool ? tool.text("errorType") : textAt(span.attributes, "error.type");
  return {
    types: distinctTexts(type, thrown && textAt(thrown, "exception.type")),
    messages: distinctTexts(
      span.statusMessage,
      tool?.text("errorText"),
      thrown && stringAt(thrown, "exception.message"),
    ),
  };
}

function evidenceOfErrors({ types, messages }: ReturnType<typeof errorsOf>, toolName?: string): Evidence[] {
  const evidence: Evidence[] = [...types.map(evidenceOfType), { cause: "failure" }];
  for (const message of messages) evidence.push(...evidenceOfMessage(message, toolName));
  if (messages.length > 0) evidence.push({ cause: "exception", inText: true });
  return evidence;
}

/** Whether an exception ended the span, though its status may not be ERROR. One that a result followed was handled. */
function hasThrown(span: Span, hasResult: boolean): boolean {
  const thrown = hasResult ? undefined : lastException(span);
  if (!thrown) return false;
  return span.statusCode !== StatusCode.ok || toMs(thrown.timeUnixNano) >= toMs(span.endTimeUnixNano) - UNWINDING_MS;
}

/** What a tool span says of how the call ended, apart from its result. */
function evidenceOfOutcome(span: Span, tool: ToolSpan, toolName: string | undefined, hasResult: boolean): Evidence[] {
  const evidence = tool.flags.map((cause): Evidence => ({ cause }));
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

function toolNodeOf(span: Span, tool: ToolSpan, facts: SpanFacts, tools: ToolContracts): SpanNode {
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
  evidence.push(...(answer?.evidence ?? []), ...(gate?.evidence ?? []));
  const hasAnswered = !isMarked && (!evidence.some(isStop) || hasCause(evidence, "returned_error"));
  if (tool.showsToolErrors && hasAnswered) evidence.push({ cause: "returned" }, { cause: "server_reached" });

  facts.evidence = distinctEvidence(evidence);
  facts.hints = readHints(span.attributes);
  facts.tool = {
    name: toolName ?? shortened(answer?.toolName),
    role,
    callId: shortened(tool.text("callId")),
    server: shortened(tool.text("server") ?? answer?.server),
    address: role === "client" ? shortened(addressOf(span.attributes)) : undefined,
    hasResult: answer && true,
    gate: gate?.facts,
  };
  const inputSchema = schema === undefined ? undefined : readSchema(valueToJson(schema));
  return { facts, span, arguments: request?.arguments, answer, inputSchema };
}

function evidenceOfOtherSpan(span: Span): Evidence[] | undefined {
  const { attributes } = span;
  const evidence = [...evidenceOfHttp(attributes), ...evidenceOfBackend(attributes)];
  const hasFailed = span.statusCode === StatusCode.error || attributes.has("error.type");
  if (hasFailed) evidence.push(...evidenceOfErrors(errorsOf(span)));
  return evidence.length > 0 ? distinctEvidence(evidence) : undefined;
}

export function nodeOf(span: Span, tools: ToolContracts): SpanNode {
  const facts: SpanFacts = {
    id: span.spanId,
    parentId: logicalParentId(span),
    startMs: toMs(span.startTimeUnixNano),
    endMs: toMs(span.endTimeUnixNano),
    service: shortened(stringAt(span.resource.attributes, "service.name")),
    isEntry: span.kind === SpanKind.server || undefined,
    evaluations: readEvaluations(span),
  };
  const tool = ToolSpan.of(span);
  if (tool) return toolNodeOf(span, tool, facts, tools);
  facts.isModel = isModelSpan(span) || undefined;
  facts.request = facts.isModel ? { to: "backend" } : readRequest(span);
  facts.evidence = evidenceOfOtherSpan(span);
  return { facts, span };
}
