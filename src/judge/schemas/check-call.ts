import { isViolation, type Validity } from "../../base/json-schema/keyword.ts";
import { validate } from "../../base/json-schema/validate.ts";
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import type { Call } from "../../calls/model/call.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";

/** JSON that was cut off, an object as a language prints it, or a placeholder for hidden content. */
const NOT_THE_VALUE = /^\s*(?:[{["]|[\w.]{1,128}[(=]|__\w+__$|<[\w .]{1,64}>$|$)/;

/** A schema given in `tools` wins over the one in the trace, here and in `checkResult`. */
export function checkArguments(call: Pick<Call, "arguments" | "definition">, contract: ToolContract): Validity {
  const schema = contract.input_schema ?? call.definition?.inputSchema;
  // Arguments are an object on the wire. Anything else is how a framework chose to record them.
  return schema && isJsonObject(call.arguments) ? validate(schema, call.arguments) : undefined;
}

/** Checks only the result of a call that returned, since an error does not have to follow the output schema. */
export function checkResult({ result, definition, ending }: Call, contract: ToolContract): Validity {
  const schema = contract.output_schema ?? definition?.outputSchema;
  if (!schema || result === undefined || ending !== "returned") return undefined;
  const validity = validate(schema, result);
  if (!isViolation(validity)) return validity;
  // An MCP schema describes `structuredContent`, and a span may hold only the text that went with it.
  if (typeof result === "string" && (!contract.output_schema || NOT_THE_VALUE.test(result))) return undefined;
  if (!contract.output_schema && onlyWrapsText(schema, result)) return undefined;
  return isWrapperFor(schema, result) ? validate(schema, { result }) : validity;
}

/**
 * Whether the schema is of a wrapper around one string, while `result` is the data that was parsed from that string.
 */
function onlyWrapsText({ properties }: JsonObject, result: Json): boolean {
  const [only, other] = isJsonObject(properties) ? Object.entries(properties) : [];
  if (!only || other || (isJsonObject(result) && Object.hasOwn(result, only[0]))) return false;
  return isJsonObject(only[1]) && only[1].type === "string";
}

/** Python's MCP servers declare a list or a scalar as `{ result: … }`, and send the bare value as text. */
function isWrapperFor({ properties }: JsonObject, result: Json): boolean {
  if (!isJsonObject(properties) || !Object.hasOwn(properties, "result")) return false;
  return Object.keys(properties).length === 1 && !(isJsonObject(result) && Object.hasOwn(result, "result"));
}
