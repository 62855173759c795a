// Every trace's memory is serialized, encrypted and stored, and few are read again. So facts are kept as short rows,
// with what is seldom there at the end.
import { trimmed, type Gap } from "../../base/json/rows.ts";
import type { Cause } from "../dialects/cause.ts";
import type { ExchangeFacts } from "./exchanges.ts";
import type { Facts, Judgement, ToolFacts } from "./facts.ts";
import type { Evidence } from "../evidence/evidence.ts";

type ToolRow = [
  role: ToolFacts["role"],
  hasResult: number,
  name: string | Gap,
  callId: string | Gap,
  address: string | Gap,
  server: string | Gap,
  gate: ToolFacts["gate"] | Gap,
];

export type FactsRow = [
  id: string,
  parentId: string,
  startMs: number,
  endMs: number,
  service: string | Gap,
  evidence: (Cause | Evidence)[] | Gap,
  tool: ToolRow | Gap,
  /** Its basis alone, where the verdict has only ever been on this span. */
  judgement: Judgement | string | Gap,
  rest: Pick<Facts, "isEntry" | "isModel" | "request" | "hints" | "evaluations"> | Gap,
];

export type ExchangeRow = [
  key: string,
  id: string | Gap,
  name: string | Gap,
  proposedMs: number | Gap,
  answeredMs: number | Gap,
  joinedTo: string | Gap,
  isOffered: boolean | Gap,
  evidence: (Cause | Evidence)[] | Gap,
  judgement: Judgement | Gap,
  awaitsApproval: true | Gap,
];

const packEvidence = (item: Evidence): Cause | Evidence =>
  (item.code ?? item.reason ?? item.scope ?? item.inText ?? item.suspected ?? item.downstream ?? item.spanId) ===
  undefined
    ? item.cause
    : item;

const unpackEvidence = (item: Cause | Evidence): Evidence => (typeof item === "string" ? { cause: item } : item);

export function packFacts(facts: Facts): FactsRow {
  const { id, tool, judgement, isEntry, isModel, request, hints, evaluations } = facts;
  const isOwn = judgement?.callId === id && judgement.spanId === id && judgement.firstSpanId === id;
  return trimmed([
    id,
    facts.parentId,
    facts.startMs,
    facts.endMs,
    facts.service,
    facts.evidence?.map(packEvidence),
    tool &&
      trimmed<ToolRow>([
        tool.role,
        Number(tool.hasResult),
        tool.name,
        tool.callId,
        tool.address,
        tool.server,
        tool.gate,
      ]),
    isOwn ? judgement.basis : judgement,
    (isEntry ?? isModel ?? request ?? hints ?? evaluations) && { isEntry, isModel, request, hints, evaluations },
  ]);
}

const unpackTool = ([role, hasResult, name, callId, address, server, gate]: ToolRow): ToolFacts => ({
  name: name ?? undefined,
  role,
  callId: callId ?? undefined,
  server: server ?? undefined,
  address: address ?? undefined,
  hasResult: hasResult === 1,
  gate: gate ?? undefined,
});

export const unpackFacts = ([
  id,
  parentId,
  startMs,
  endMs,
  service,
  evidence,
  tool,
  judged,
  rest,
]: FactsRow): Facts => ({
  id,
  parentId,
  startMs,
  endMs,
  service: service ?? undefined,
  isEntry: rest?.isEntry,
  isModel: rest?.isModel,
  tool: tool ? unpackTool(tool) : undefined,
  request: rest?.request,
  evidence: evidence?.map(unpackEvidence),
  hints: rest?.hints,
  evaluations: rest?.evaluations,
  judgement:
    typeof judged === "string" ? { callId: id, firstSpanId: id, spanId: id, basis: judged } : (judged ?? undefined),
});

export const packExchange = (facts: ExchangeFacts): ExchangeRow =>
  trimmed([
    facts.key,
    facts.id,
    facts.name,
    facts.proposedMs,
    facts.answeredMs,
    facts.joinedTo,
    facts.isOffered,
    facts.evidence?.map(packEvidence),
    facts.judgement,
    facts.awaitsApproval,
  ]);

export function unpackExchange(row: ExchangeRow): ExchangeFacts {
  const [key, id, name, proposedMs, answeredMs, joinedTo, isOffered, evidence, judgement, awaitsApproval] = row;
  return {
    key,
    id: id ?? undefined,
    name: name ?? undefined,
    proposedMs: proposedMs ?? undefined,
    answeredMs: answeredMs ?? undefined,
    isOffered: isOffered ?? undefined,
    awaitsApproval: awaitsApproval ?? undefined,
    evidence: evidence?.map(unpackEvidence),
    joinedTo: joinedTo ?? undefined,
    judgement: judgement ?? undefined,
  };
}
