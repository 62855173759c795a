import { isViolation } from "../../base/json-schema/keyword.ts";
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { isScrubbed } from "../../base/text/secret-marker.ts";
import type { Call } from "../../calls/model/call.ts";
import type { Diagnosis } from "../../calls/evidence/diagnose.ts";
import { isRemote } from "../../calls/evidence/ending.ts";
import { hasCause } from "../../calls/evidence/evidence.ts";
import type { Boundary, ErrorReason } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { checkArguments } from "../schemas/check-call.ts";

/** Answers by which something downstream refuses what it was given. Any other failure there is its own. */
const REJECTIONS = new Set(["400", "404", "409", "410", "422"]);
const ABOUT_ARGUMENTS = new Set(["rpc_bad_request", "invalid_arguments"]);

/** Whether something in `before` is missing from `after`, or has another value. Defaults may be added on the way. */
function losesSomething(before: Json, after: Json | undefined, schema: Json | undefined): boolean {
  if (before === null || isScrubbed(before) || isScrubbed(after)) return false;
  if (typeof before !== "object") return typeof after === "object" || after === undefined || `${before}` !== `${after}`;
  const { items, properties }: JsonObject = isJsonObject(schema) ? schema : {};
  if (Array.isArray(before)) {
    return !Array.isArray(after) || before.some((item, index) => losesSomething(item, after[index], items));
  }
  if (!isJsonObject(after)) return true;
  return Object.entries(before).some(([key, value]) => {
    // A client is right to drop a field that the tool does not have.
    if (isJsonObject(properties) && !Object.hasOwn(properties, key)) return false;
    const kept = Object.hasOwn(after, key) ? after[key] : undefined;
    return losesSomething(value, kept, isJsonObject(properties) ? properties[key] : undefined);
  });
}

function blameArguments(call: Call, contract: ToolContract): Boundary | "valid" | undefined {
  const { proposedArguments: proposed, definition } = call;
  const sent = call.receivedArguments ?? call.arguments;
  const schema = (contract.input_schema as JsonObject | undefined) ?? definition?.inputSchema;
  if (isViolation(checkArguments({ arguments: proposed, definition }, contract))) return "model";
  if (isJsonObject(proposed) && isJsonObject(sent) && losesSomething(proposed, sent, schema)) return "client";
  const validity = checkArguments({ arguments: sent, definition }, contract);
  if (isViolation(validity)) return isJsonObject(proposed) ? "client" : "undetermined";
  return validity ? "valid" : undefined;
}

/** Whose fault a failure was: it compares what the model proposed, what was sent, and what came back from where. */
export function boundaryOf(call: Call, contract: ToolContract, diagnosis: Diagnosis, reason: ErrorReason): Boundary {
  const { rule, item, code } = diagnosis;
  const { evidence } = call;
  if ((rule.layer !== "protocol" && rule.layer !== "execution") || rule.name === "exit_code") return "undetermined";
  if (rule.name === "unknown_tool") {
    if (hasCause(evidence, "not_offered")) return "model";
    return hasCause(evidence, "offered") || call.definition ? "server" : "undetermined";
  }
  if (rule.name === "output_schema" || rule.name === "rpc_unsupported") return "server";
  if (rule.name === "timeout") return hasCause(evidence, "server_reached") ? "server" : "undetermined";
  if (rule.name === "rpc_bad_request" && code !== "-32602") return "client";

  const isDownstream = rule.name === "downstream_error";
  const isNotFound = reason === "not_found";
  const isRejection = isDownstream && item && isRemote(item) ? REJECTIONS.has(code ?? "") : isNotFound;
  if (isDownstream && !isRejection) return "downstream";

  const blame = blameArguments(call, contract);
  if (blame !== undefined && blame !== "valid") return blame;
  const isAboutArguments = ABOUT_ARGUMENTS.has(rule.name);
  if (call.hasInventedId && (isNotFound || isRejection)) return "model";
  if (isDownstream) return "downstream";
  // The server wants a field that its own schema does not ask for. A value that it rejects may be anyone's mistake.
  if (isAboutArguments && blame === "valid") return hasCause(evidence, "missing_argument") ? "server" : "undetermined";
  if (isAboutArguments) return call.hasInventedId ? "model" : "undetermined";
  const isServersFault = reason === "internal" || (reason === "unknown" && hasCause(evidence, "handler_error"));
  return isServersFault ? "server" : "undetermined";
}
