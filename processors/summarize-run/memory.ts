import { z } from "zod";
import { isJsonObject } from "../../src/base/json/json.ts";
import { asList, asRecord, fromRow } from "../../src/base/json/rows.ts";
import { isRoot, StatusCode, type Span } from "../../src/base/model/span.ts";
import type { MemorySlot } from "../../src/base/model/trace-memory.ts";
import type { Trace } from "../../src/base/model/trace.ts";
import { callsOf, definitionsOf } from "../../src/calls/model/calls-of.ts";
import { addIdentity, noteProtocol, type ProtocolFacts } from "./protocol.ts";
import type { StepTotals } from "../../src/judge/runs/run.ts";
import { noHistory, type Step } from "../../src/judge/runs/step.ts";
import { schemaHash } from "../../src/judge/schemas/hash.ts";
import { STAGE_FAILED } from "../../src/sdk/attributes/runtime.ts";
import type { ToolContracts } from "../../src/sdk/tools/contracts.ts";
import { runFindings } from "./findings.ts";
import { noteUsage, usage } from "./tokens.ts";
import { noteRunErrors, runErrors } from "./run-errors.ts";

const MAX_SCHEMAS = 512;

const schema = z.object({
  steps: z.array(z.custom<Step>(isJsonObject)),
  folded: z.custom<StepTotals>(isJsonObject).optional(),
  protocol: z.custom<ProtocolFacts>(isJsonObject),
  /** One sorted entry for each tool and version of its schemas. */
  schemas: z.array(z.string()),
  usage,
  /** What went wrong outside the tool calls. */
  troubles: runErrors,
  findings: runFindings.optional(),
  root: z.object({ spanId: z.string(), inError: z.boolean() }).optional(),
  memoryLost: z.boolean().optional(),
  stageFailed: z.boolean().optional(),
  /** A model turn ended by asking for tools. */
  askedForTools: z.boolean().optional(),
  /** The summary that was exported last. */
  published: z.object({ revision: z.number(), digest: z.string().optional() }).optional(),
});

export type RunMemory = z.output<typeof schema>;

const emptyMemory = (): RunMemory => ({
  steps: [],
  protocol: {},
  schemas: [],
  usage: { reports: [] },
  troubles: { failedTurns: [] },
});

export const RUN_MEMORY: MemorySlot<RunMemory> = {
  name: "run",
  version: 2,
  schema,
  create: emptyMemory,
  migrate(stored) {
    const { steps, folded, ...rest } = asRecord(stored);
    const counts = asRecord(asRecord(folded).counts);
    return {
      ...emptyMemory(),
      ...rest,
      steps: asList(steps).map(stepFromRow),
      folded: folded && { ...folded, counts: { ...counts, failed_writes: counts.failed_calls } },
    };
  },
};

/** Version 1 did not tell one failure from another, so each of its failures still fails the run. */
function stepFromRow(row: unknown): object {
  const step = fromRow(
    "id tool startMs endMs ending tier argumentsHash subjectHash sources failure resultInDoubt history spanId idempotency",
    row,
  );
  const failure = step.failure && { ...step.failure, isWrite: true };
  return { spanId: step.id, sources: [], history: noHistory(), ...step, failure };
}

/** Notes all that this part shows of the run, other than its calls. */
export function noteRunFacts(memory: RunMemory, trace: Trace, tools: ToolContracts): void {
  const calls = callsOf(trace, tools);
  noteUsage(memory.usage, trace.spans);
  noteRunErrors(memory.troubles, trace.spans);
  if (trace.memory.lost) memory.memoryLost = true;
  for (const span of trace.spans) {
    if (isRoot(span)) memory.root ??= { spanId: span.spanId, inError: span.statusCode === StatusCode.error };
    if (span.attributes.has(STAGE_FAILED)) memory.stageFailed = true;
  }
  // It matters only in a run that shows no call.
  if (calls.length === 0 && trace.spans.some(asksForTools)) memory.askedForTools = true;
  noteProtocol(memory.protocol, trace.spans);
  for (const { server } of calls) addIdentity(memory.protocol, "servers", server);

  const schemas = new Set(memory.schemas);
  for (const [tool, { inputSchema, outputSchema }] of definitionsOf(trace, tools)) {
    if (inputSchema) schemas.add(`${schemaHash(inputSchema)} input ${tool}`);
    if (outputSchema) schemas.add(`${schemaHash(outputSchema)} output ${tool}`);
  }
  memory.schemas = [...schemas].sort().slice(0, MAX_SCHEMAS);
}

function asksForTools({ attributes }: Span): boolean {
  const reasons = attributes.get("gen_ai.response.finish_reasons");
  return Array.isArray(reasons) && reasons.some((reason) => typeof reason === "string" && /^tool/i.test(reason));
}
