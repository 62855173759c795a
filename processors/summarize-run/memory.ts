import { isRoot, StatusCode, type Span } from "../../src/base/model/span.ts";
import type { Trace } from "../../src/base/model/trace.ts";
import type { ToolDefinition } from "../../src/calls/dialects/definitions.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import { definitionsOf } from "../../src/calls/model/calls-of.ts";
import { packStep, unpackStep, type StepRow } from "../../src/judge/runs/packing.ts";
import { addIdentity, noteProtocol, type ProtocolFacts } from "../../src/judge/runs/protocol.ts";
import type { Findings, Run } from "../../src/judge/runs/run.ts";
import { schemaHash } from "../../src/judge/schemas/hash.ts";
import { STAGE_FAILED } from "../../src/sdk/attributes/runtime.ts";
import type { RunFindings } from "./findings.ts";

export interface RunMemory {
  steps: StepRow[];
  folded?: Findings;
  readonly protocol: ProtocolFacts;
  /** One sorted entry for each tool and version of its schemas. */
  schemas: readonly string[];
  root?: { readonly spanId: string; readonly inError: boolean };
  findings?: RunFindings;
  memoryLost?: boolean;
  stageFailed?: boolean;
  /** A model turn ended by asking for tools. */
  askedForTools?: boolean;
  /** The summary that left last. It has no digest for as long as this memory still adds up to it. */
  published?: { readonly revision: number; digest?: string };
}

const SLOT = "run";
const MAX_SCHEMAS = 512;

export const runMemory = (trace: Trace): RunMemory =>
  trace.memory.slot<RunMemory>(SLOT, () => ({ steps: [], protocol: {}, schemas: [] }));

export const recallRun = ({ steps, folded }: RunMemory): Run => ({ steps: steps.map(unpackStep), folded });

export function rememberRun(memory: RunMemory, { steps, folded }: Run): void {
  memory.steps = steps.map(packStep);
  if (folded) memory.folded = folded;
}

/** Notes all that this part shows of the run, other than its calls. */
export function noteSurroundings(memory: RunMemory, trace: Trace, calls: readonly TracedCall[]): void {
  if (trace.memory.lost) memory.memoryLost = true;
  for (const span of trace.spans) {
    if (isRoot(span)) memory.root ??= { spanId: span.spanId, inError: span.statusCode === StatusCode.error };
    if (span.attributes.has(STAGE_FAILED)) memory.stageFailed = true;
  }
  // It matters only in a run that shows no call.
  if (calls.length === 0 && trace.spans.some(asksForTools)) memory.askedForTools = true;
  noteProtocol(memory.protocol, trace.spans);
  for (const { server } of calls) addIdentity(memory.protocol, "servers", server);

  const definitions = definitionsOf(trace);
  if (definitions.size === 0) return;
  const shown = schemasIn(definitions);
  memory.schemas =
    memory.schemas.length === 0 ? shown : [...new Set(memory.schemas.concat(shown))].sort().slice(0, MAX_SCHEMAS);
}

// The traces of one agent share their definitions.
const schemaLists = new WeakMap<object, readonly string[]>();

function schemasIn(definitions: ReadonlyMap<string, ToolDefinition>): readonly string[] {
  const known = schemaLists.get(definitions);
  if (known) return known;
  const schemas: string[] = [];
  for (const [tool, { inputSchema, outputSchema }] of definitions) {
    if (inputSchema) schemas.push(`${schemaHash(inputSchema)} input ${tool}`);
    if (outputSchema) schemas.push(`${schemaHash(outputSchema)} output ${tool}`);
  }
  schemas.sort().splice(MAX_SCHEMAS);
  schemaLists.set(definitions, schemas);
  return schemas;
}

function asksForTools({ attributes }: Span): boolean {
  const reasons = attributes.get("gen_ai.response.finish_reasons");
  return Array.isArray(reasons) && reasons.some((reason) => typeof reason === "string" && /^tool/i.test(reason));
}
