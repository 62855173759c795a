import type { JsonObject } from "../base/json/json.ts";
import type { Attributes } from "../base/model/common.ts";
import type { Span } from "../base/model/span.ts";
import type { ToolDefinition } from "../calls/dialects/definitions.ts";
import type { Call } from "../calls/model/call.ts";
import { schemaHash } from "../judge/schemas/hash.ts";
import { annotationKey, ANNOTATIONS, type Action } from "../sdk/attributes/gate.ts";
import type { LayerVerdict } from "../sdk/attributes/layers.ts";
import type { Gate } from "./gate.ts";
import type { Objection } from "./proposal.ts";
import type { Opinion } from "./reviewer.ts";
import type { Label, Opinions } from "./state/records.ts";
import { EVIDENCE_MS } from "./state/state.ts";

const ENDING_OF_RULE = new Map([
  ["unknown_tool", "unknown_tool"],
  ["invalid_arguments", "invalid_arguments"],
  ["output_schema", "invalid_output"],
]);

export function describeTool(attributes: Attributes, { inputSchema, annotations }: ToolDefinition): void {
  if (inputSchema) attributes.set("spanward.gate.schema_hash", schemaHash(inputSchema));
  for (const name of ANNOTATIONS) {
    const value = (annotations as JsonObject | undefined)?.[name];
    if (typeof value === "boolean") attributes.set(annotationKey(name), value);
  }
}

export function describeEnding(attributes: Attributes, { ending }: Call, { rule }: LayerVerdict): void {
  const word = ENDING_OF_RULE.get(rule ?? "") ?? (ending === "returned" || ending === "waiting" ? ending : undefined);
  if (word) attributes.set("spanward.gate.ending", word);
}

/** An objection with a waiver is only recorded, beside the action that it would have led to. */
export function describeAction(attributes: Attributes, action: Action, objection?: Omit<Objection, "advice">): void {
  const { reason, rule, waiver } = objection ?? {};
  attributes.set("spanward.gate.action", waiver ? "record" : action);
  for (const [name, value] of Object.entries({ would: waiver && action, waiver, reason, rule })) {
    if (value === undefined) attributes.delete(`spanward.gate.${name}`);
    else attributes.set(`spanward.gate.${name}`, value);
  }
}

/** A call that the server turned down for its name or its arguments was wrong, whatever else is known. */
export const outcomeOf = ({ rule, errorCode }: LayerVerdict): Label | undefined =>
  rule === "unknown_tool" || rule === "invalid_arguments" || errorCode === "-32602" ? "wrong" : undefined;

/** The opinions on one call, kept for the report. */
export class OpinionList {
  readonly #given: Opinions["objections"][number][] = [];
  readonly #awaited: Promise<unknown>[] = [];

  add(opinions: Opinions["objections"]): void {
    this.#given.push(...opinions);
  }

  expect(judge: string, opinion: Promise<Opinion | undefined>): void {
    this.#awaited.push(opinion.then((given) => this.#given.push([judge, given?.objects ?? null])));
  }

  save(gate: Gate, { traceId, spanId }: Span, outcome: Label | undefined): void {
    if (this.#given.length + this.#awaited.length === 0) return;
    const opinions = { traceId, spanId, objections: this.#given, outcome };
    const store = (): void => gate.state.opinions.put(spanId, opinions, gate.clock() + EVIDENCE_MS);
    gate.inBackground(Promise.all(this.#awaited).then(store));
  }
}
