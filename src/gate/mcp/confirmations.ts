import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { isJsonObject, stringifyJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { printable } from "../../base/text/printable.ts";
import type { GatedCall } from "../gated-call.ts";
import { objectAt } from "./messages.ts";

const PREFIX = "spanward-confirm-";
const QUESTION_KEY = "spanward_confirm";
const ANSWER_WITHIN_MS = 600_000;
const MAX_OPEN = 1024;
const MAX_SHOWN_LENGTH = 300;
const MAX_SHOWN_ARGUMENTS = 30;

/** A host that runs unattended may accept a form with no fields, or with its defaults, and ask nobody. */
const FORM = {
  type: "object",
  properties: { confirm: { type: "boolean", title: "Allow this call", default: false } },
  required: ["confirm"],
};

const isConfirmed = (answer: JsonObject): boolean =>
  answer.action === "accept" && objectAt(answer, "content").confirm === true;

/** Whether a request id or a request state is one that the gate made for a confirmation. */
export const isOurs = (token: Json | undefined): token is string =>
  typeof token === "string" && token.startsWith(PREFIX);

/** Asks the person behind a client whether a call may run, by elicitation. */
export class Confirmations {
  /** For modern clients: questions that are out, and confirmed calls that the server has paused. Each is good once. */
  readonly #tickets = new LRUCache<string, true>({ max: MAX_OPEN, ttl: ANSWER_WITHIN_MS });
  /** For legacy clients: the requests that await an answer. */
  readonly #waiting = new LRUCache<string, (isConfirmed: boolean) => void>({
    max: MAX_OPEN,
    ttl: ANSWER_WITHIN_MS,
    ttlAutopurge: true,
    dispose: (resolve) => resolve(false),
  });

  /** What a modern request says of an earlier question. Undefined where it must be asked. */
  answerIn(call: GatedCall, params: JsonObject): boolean | undefined {
    const { requestState } = params;
    const isRetry = requestState !== undefined || params.inputResponses !== undefined;
    if (!isRetry || !this.#tickets.has(this.#ticket(call, requestState))) return undefined;
    this.#tickets.delete(this.#ticket(call, requestState));
    return !isOurs(requestState) || isConfirmed(objectAt(objectAt(params, "inputResponses"), QUESTION_KEY));
  }

  /** The result that has a modern client ask, and then send the call again. */
  inputRequired(call: GatedCall, concern: string): JsonObject {
    const requestState = PREFIX + randomUUID();
    this.#tickets.set(this.#ticket(call, requestState), true);
    return {
      resultType: "input_required",
      inputRequests: { [QUESTION_KEY]: this.#question(call, concern) },
      requestState,
    };
  }

  /** The server wants input for a confirmed call, so the call that brings it needs no second confirmation. */
  carryOver(call: GatedCall, { requestState }: JsonObject): void {
    this.#tickets.set(this.#ticket(call, requestState), true);
  }

  ask(call: GatedCall, concern: string, send: (message: string) => void): Promise<boolean> {
    const id = PREFIX + randomUUID();
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      send(stringifyJson({ jsonrpc: "2.0", id, ...this.#question(call, concern) }));
    });
  }

  onAnswer(id: string, response: JsonObject): void {
    this.#waiting.get(id)?.(isConfirmed(objectAt(response, "result")));
    this.#waiting.delete(id);
  }

  #ticket(call: GatedCall, requestState: Json | undefined): string {
    return call.gate.hash(stringifyJson([call.signature(), call.credential ?? null, requestState ?? null]));
  }

  /** Each argument is cut by itself, so that a long one cannot push another out of sight. */
  #question({ gate, call, credentials }: GatedCall, concern: string): JsonObject {
    const entries = Object.entries(isJsonObject(call.arguments) ? call.arguments : {});
    const lines = entries.slice(0, MAX_SHOWN_ARGUMENTS).map(([name, value]) => {
      return printable(gate.scrub(stringifyJson({ [name]: value }), credentials).slice(1, -1), MAX_SHOWN_LENGTH);
    });
    if (entries.length > lines.length) lines.push(`and ${entries.length - lines.length} more arguments`);
    const message = [`Allow this call of ${printable(call.name)}? ${concern}`, ...lines].join("\n");
    return { method: "elicitation/create", params: { message, requestedSchema: FORM } };
  }
}
