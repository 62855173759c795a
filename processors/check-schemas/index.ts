import { z } from "zod";
import { isViolation, type Violation } from "../../src/base/json-schema/keyword.ts";
import { stringAt } from "../../src/base/model/common.ts";
import { safeName } from "../../src/base/model/names.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import { callsOf } from "../../src/calls/model/calls-of.ts";
import { checkArguments, checkResult } from "../../src/judge/schemas/check-call.ts";
import { schemaHash } from "../../src/judge/schemas/hash.ts";
import { recordVerdict } from "../../src/sdk/attributes/call-verdict.ts";
import { SCHEMA_ATTRIBUTES, type SchemaChecks } from "../../src/sdk/attributes/schemas.ts";
import type { StageContext } from "../../src/sdk/components/context.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { SchemaHistory } from "./drift.ts";

const MAX_TOOL_KEY_LENGTH = 256;

/** A call has two payloads. Each has a schema that the trace shows, or that the contract declares. */
const SIDES = [
  { payload: "arguments", seen: "inputSchema", declared: "input_schema", check: checkArguments },
  { payload: "result", seen: "outputSchema", declared: "output_schema", check: checkResult },
] as const;

function fieldOf({ path }: Violation): string {
  const steps = path.map((step) => (typeof step === "number" ? "[]" : `.${step}`));
  return steps.join("").replace(/^(?:\[\])*\.?/, "");
}

function checkCall(call: TracedCall, history: SchemaHistory, { tools, key, clock }: StageContext): void {
  const { span } = call;
  const contract = tools.for(call.name);
  if (!call.definition && !contract.input_schema && !contract.output_schema) return;
  const service = stringAt(span.resource.attributes, "service.name");
  const schemas: SchemaChecks = {};
  for (const { payload, seen, declared, check } of SIDES) {
    const offered = call.definition?.[seen];
    const schema = offered ?? contract[declared];
    if (!schema) continue;
    const hash = schemaHash(schema);
    if (offered) {
      const names = JSON.stringify([service, call.server, call.name, payload]);
      const tool = names.length > MAX_TOOL_KEY_LENGTH ? key.hash(names) : names;
      const use = { hash, call: span.traceId + call.spanId, atMs: Math.min(call.startMs, clock()) };
      schemas.changed = history.changed(tool, use) || (schemas.changed ?? false);
    }
    const validity = check(call, contract);
    if (isViolation(validity)) {
      const path = fieldOf(validity);
      const field = path ? safeName(path, key.hash) : undefined;
      schemas[payload] = { hash, valid: false, keyword: validity.keyword, field };
    } else schemas[payload] = { hash, valid: validity };
  }
  recordVerdict(call, { schemas });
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
  writes: SCHEMA_ATTRIBUTES,
  create(_config, context) {
    const history = new SchemaHistory();
    return {
      trace(trace) {
        for (const call of callsOf(trace, context.tools)) checkCall(call, history, context);
      },
    };
  },
});
