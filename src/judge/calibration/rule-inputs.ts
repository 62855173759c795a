import type { CelFields } from "../../base/cel/environment.ts";
import { jsonToValue } from "../../base/json/json.ts";
import type { Attributes, Value } from "../../base/model/common.ts";
import type { Call } from "../../calls/model/call.ts";
import type { Finding } from "../../sdk/attributes/findings.ts";
import type { LayerVerdict } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import type { Flow } from "../flow/flow.ts";

/** What a calibration rule may read. */
export const RULE_VARIABLES = {
  completeness: "double",
  currency: "double",
  contradiction: "bool",
  conflict_fields: "list<string>",
  empty: "bool",
  memory: "string",
  tool: "string",
  server: "string",
  contract: {
    read_only: "bool",
    idempotent: "bool",
    irreversible: "bool",
    outbound: "bool",
    writes: "string",
    entity: "list<string>",
    fields: "list<string>",
  },
  layer: {
    state: "string",
    transport: "string",
    protocol: "string",
    authorization: "string",
    execution: "string",
    outcome: "string",
    side_effect: "string",
  },
  flows: [
    {
      source_server: "string",
      source_tool: "string",
      source_field: "string",
      transformation: "string",
      destination_argument: "string",
    },
  ],
  findings: "list<string>",
  arguments: "dyn",
  result: "dyn",
  attributes: "map<string, dyn>",
  resource: "map<string, dyn>",
} as const satisfies CelFields;

/** What is known about a call apart from the call itself. */
export interface CallContext {
  readonly layer: LayerVerdict;
  readonly flows: readonly Flow[];
  readonly findings?: readonly Finding[];
  readonly attributes: Attributes;
  readonly resource: Attributes;
  /** Earlier calls of the trace were judged, and the memory of them is gone. */
  readonly memoryLost: boolean;
  /** The call has been judged before, so its tool's profile must not count it again. */
  readonly seenBefore?: boolean;
}

/** The values of `RULE_VARIABLES`. Those that cost something are built only when a rule reads them. */
export class RuleInputs implements Record<keyof typeof RULE_VARIABLES, unknown> {
  completeness = 1;
  currency = 1;
  contradiction = false;
  conflict_fields: readonly string[] = [];
  empty = false;
  memory = "complete";
  readonly tool: string;
  readonly server: string;
  readonly findings: readonly string[];
  readonly attributes: Attributes;
  readonly resource: Attributes;
  readonly #call: Call;
  readonly #contract: ToolContract;
  readonly #context: CallContext;
  #arguments: Value | undefined;
  #result: Value | undefined;

  constructor(call: Call, contract: ToolContract, context: CallContext) {
    this.tool = call.name;
    this.server = contract.server ?? call.server ?? "";
    this.findings = context.findings ?? [];
    this.attributes = context.attributes;
    this.resource = context.resource;
    this.#call = call;
    this.#contract = contract;
    this.#context = context;
  }

  get contract(): object {
    const { read_only = false, idempotent = false, irreversible = false, outbound = false } = this.#contract;
    const { writes = "", entity = [], fields = [] } = this.#contract;
    return { read_only, idempotent, irreversible, outbound, writes, entity: entity.flat(), fields };
  }

  get layer(): object {
    const { state, layers, sideEffect = "unknown" } = this.#context.layer;
    return { state, ...layers, side_effect: sideEffect };
  }

  get flows(): object[] {
    return this.#context.flows.map((flow) => ({
      source_server: flow.sourceServer ?? "",
      source_tool: flow.sourceTool,
      source_field: flow.sourceField,
      transformation: flow.transformation,
      destination_argument: flow.destinationArgument,
    }));
  }

  get arguments(): Value {
    return (this.#arguments ??= jsonToValue(this.#call.arguments));
  }

  get result(): Value {
    return (this.#result ??= jsonToValue(this.#call.result));
  }
}
