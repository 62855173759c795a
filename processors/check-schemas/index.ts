import { z } from "zod";
import { isViolation, type Violation } from "../../src/base/json-schema/evaluation.ts";
import { stringAt } from "../../src/base/model/common.ts";
import { safeName } from "../../src/base/model/names.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import { callsOf } from "../../src/calls/model/calls-of.ts";
import { checkArguments, checkResult } from "../../src/judge/schemas/check-call.ts";
import { schemaHash } from "../../src/judge/schemas/hash.ts";
import type { AttributeSpec } from "../../src/sdk/attributes/attribute-spec.ts";
import type { StageContext } from "../../src/sdk/components/context.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import type { ToolContract } from "../../src/sdk/tools/contracts.ts";
import { SchemaHistory } from "./drift.ts";

const CHANGED = "spanward.tool.schema_changed";
const MAX_TOOL_KEY_LENGTH = 256;

/** A call has two payloads, and each has its schema. */
const SIDES = [
  {
    payload: "arguments",
    hashKey: "spanward.tool.schema_hash",
    validKey: "spanward.tool.arguments_valid",
    seen: "inputSchema",
    declared: "input_schema",
    check: checkArguments,
  },
  {
    payload: "result",
    hashKey: "spanward.tool.output_schema_hash",
    validKey: "spanward.tool.result_valid",
    seen: "outputSchema",
    declared: "output_schema",
    check: (call: TracedCall, contract: ToolContract) =>
      call.ending === "returned" ? checkResult(call, contract) : undefined,
  },
] as const;

const writes: AttributeSpec[] = [
  ...SIDES.flatMap(({ payload, hashKey, validKey }): AttributeSpec[] => [
    { key: hashKey, shape: "hash", description: `SHA-256 of the schema of the ${payload}, as canonical JSON.` },
    {
      key: validKey,
      shape: "boolean",
      description: `Whether the ${payload} passed the schema. Absent where that could not be told.`,
    },
    { key: `spanward.tool.${payload}_keyword`, shape: "name", description: `The keyword that the ${payload} broke.` },
    { key: `spanward.tool.${payload}_field`, shape: "name", description: `The field of the ${payload} that broke it.` },
  ]),
  {
    key: CHANGED,
    shape: "boolean",
    description: "True on the first call that shows a schema other than the one last seen since the collector started.",
  },
];

function fieldOf({ path }: Violation): string {
  const steps = path.map((step) => (typeof step === "number" ? "[]" : `.${step}`));
  return steps.join("").replace(/^(?:\[\])*\.?/, "");
}

function checkCall(call: TracedCall, history: SchemaHistory, { tools, key, clock }: StageContext): void {
  const { verdict, span } = call;
  const contract = tools.for(call.name);
  if (!call.definition && !contract.input_schema && !contract.output_schema) return;
  let changed: boolean | undefined;
  for (const { payload, hashKey, validKey, seen, declared, check } of SIDES) {
    const offered = call.definition?.[seen];
    const schema = offered ?? contract[declared];
    if (!schema) continue;
    const hash = schemaHash(schema);
    verdict.set(hashKey, hash);
    if (offered) {
      const names = JSON.stringify([
        stringAt(span.resource.attributes, "service.name"),
        call.server,
        call.name,
        payload,
      ]);
      const tool = names.length > MAX_TOOL_KEY_LENGTH ? key.hash(names) : names;
      const sighting = { hash, call: span.traceId + call.spanId, atMs: Math.min(call.startMs, clock()) };
      changed = history.changed(tool, sighting) || (changed ?? false);
    }
    const validity = check(call, contract);
    if (validity !== undefined) verdict.set(validKey, validity === true);
    if (!isViolation(validity)) continue;
    verdict.set(`spanward.tool.${payload}_keyword`, validity.keyword);
    const field = fieldOf(validity);
    if (field !== "") verdict.set(`spanward.tool.${payload}_field`, safeName(field, key.hash));
  }
  if (changed !== undefined) verdict.set(CHANGED, changed);
}

export const checkSchemas = defineProcessor({
  type: "check_schemas",
  description: "Hashes each tool's schemas, notes when they change, and checks arguments and results against them.",
  signals: ["traces"],
  config: z.strictObject({}),
  needs: { group_by_trace: "a tool's definition is on another span than its call" },
  before: {
    summarize_run: "it counts invalid arguments and results as doubts",
    redact: "it needs the definitions, arguments and results",
  },
  onError: "mark",
  writes,
  create(_config, context) {
    const history = new SchemaHistory();
    return {
      trace(trace) {
        for (const call of callsOf(trace)) checkCall(call, history, context);
      },
    };
  },
});
