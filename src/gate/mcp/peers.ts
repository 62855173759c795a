// What the gate learns of the two sides from the messages that pass.
import { LRUCache } from "lru-cache";
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import type { Attributes } from "../../base/model/common.ts";
import { readDefinitions, type ToolDefinition } from "../../calls/dialects/definitions.ts";
import { asText } from "../../calls/dialects/embedded.ts";
import { CAPABILITIES } from "../../sdk/attributes/gate.ts";
import type { Gate } from "../gate.ts";
import { Connection } from "../runs.ts";
import { foldCase } from "../spelling.ts";
import { Confirmations } from "./confirmations.ts";
import { META, objectAt } from "./messages.ts";
import { Tasks } from "./tasks.ts";

const MAX_TOOLS = 4096;
const MAX_TEXT_LENGTH = 128;

export const shortText = (value: Json | undefined): string | undefined => asText(value)?.slice(0, MAX_TEXT_LENGTH);

interface Identity {
  readonly name?: string;
  readonly version?: string;
  readonly capabilities?: string[];
}

function identityOf(info: JsonObject, capabilities: Json | undefined): Identity {
  const declared = isJsonObject(capabilities) ? CAPABILITIES.filter((name) => name in capabilities) : undefined;
  return { name: shortText(info.name), version: shortText(info.version), capabilities: declared };
}

export function describeIdentity(attributes: Attributes, side: "client" | "server", identity: Identity): void {
  const { name, version, capabilities } = identity;
  if (name) attributes.set(`mcp.${side}.name`, name);
  if (version) attributes.set(`mcp.${side}.version`, version);
  if (capabilities) attributes.set(`spanward.gate.${side}_capabilities`, capabilities);
}

export interface ClientFacts extends Identity {
  readonly protocolVersion?: string;
  /** It speaks 2026-07-28 or later. */
  readonly isModern?: boolean;
  readonly canAsk?: boolean;
}

function clientFacts(info: JsonObject, offered: JsonObject, protocol: Json | undefined): ClientFacts {
  const { elicitation } = offered;
  const canAsk = isJsonObject(elicitation) && ("form" in elicitation || !("url" in elicitation));
  return { ...identityOf(info, offered), protocolVersion: shortText(protocol), canAsk };
}

export class Client extends Connection {
  /** What it said in its `initialize`, and the protocol version that was agreed. */
  handshake: ClientFacts = {};

  /** A modern client says who it is in every request. */
  factsFor(method: string, params: JsonObject): ClientFacts {
    const meta = objectAt(params, "_meta");
    const version = meta[META.protocolVersion];
    if (version !== undefined) {
      const facts = clientFacts(objectAt(meta, META.clientInfo), objectAt(meta, META.clientCapabilities), version);
      return { ...facts, isModern: true };
    }
    if (method === "initialize") {
      const [info, offered] = [objectAt(params, "clientInfo"), objectAt(params, "capabilities")];
      this.handshake = clientFacts(info, offered, params.protocolVersion);
    }
    return this.handshake;
  }
}

/** The server behind the gate, with all that its clients' connections share. */
export class Server {
  identity: Identity = {};
  readonly gate: Gate;
  readonly tasks = new Tasks();
  readonly confirmations = new Confirmations();
  readonly tools = new LRUCache<string, ToolDefinition>({ max: MAX_TOOLS });
  readonly #spellings = new LRUCache<string, string>({ max: MAX_TOOLS });

  constructor(gate: Gate) {
    this.gate = gate;
  }

  spellingOf(tool: string): string | undefined {
    return this.#spellings.get(foldCase(tool));
  }

  learn(method: string, result: JsonObject): void {
    const isOpening = method === "initialize" || method === "server/discover";
    const info = method === "initialize" ? result.serverInfo : objectAt(result, "_meta")[META.serverInfo];
    if (isOpening || isJsonObject(info)) {
      const said = identityOf(isJsonObject(info) ? info : {}, isOpening ? result.capabilities : undefined);
      this.identity = { ...said, capabilities: said.capabilities ?? this.identity.capabilities };
    }
    if (method !== "tools/list" || !Array.isArray(result.tools)) return;
    for (const [name, definition] of readDefinitions(result.tools)) {
      this.tools.set(name, definition);
      this.#spellings.set(foldCase(name), name);
    }
  }
}
