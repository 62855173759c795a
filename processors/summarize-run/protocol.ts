import { isJsonObject, parseJson, valueToJson, type Json } from "../../src/base/json/json.ts";
import { stringAt } from "../../src/base/model/common.ts";
import { SpanKind, type Span } from "../../src/base/model/span.ts";
import type { PROTOCOL_FACTS } from "../../src/sdk/attributes/run.ts";

export type ProtocolFact = keyof typeof PROTOCOL_FACTS;
export type ProtocolFacts = Partial<Record<ProtocolFact, string[]>>;

const MAX_VALUES = 16;
const META = "io.modelcontextprotocol/";
const HAS_META = /io\.modelcontextprotocol\//;
const OPENS_OBJECT = /^\s*\{/;
const HANDSHAKE = /^(?:MCP \w+ )?(?:initialize|server\/discover)\b/;
// These come from payloads, so only what looks like a product's name or a version is let out.
const WORD = /^@?\w[\w./+-]{0,63}$/;

const IDENTITY_ATTRIBUTES = [
  ["clients", "mcp.client.name", "mcp.client.version"],
  ["servers", "mcp.server.name", "mcp.server.version"],
  ["servers", "mastra.mcp_tool_call.server_name", "mastra.mcp_tool_call.server_version"],
] as const;
const GATE_ATTRIBUTES = [
  ["client_capabilities", "spanward.gate.client_capabilities"],
  ["server_capabilities", "spanward.gate.server_capabilities"],
] as const;

/** Adds one value. The smallest are kept, so that the order in which spans arrive never shows. */
function addFact(facts: ProtocolFacts, fact: ProtocolFact, value: unknown): void {
  if (typeof value !== "string" || facts[fact]?.includes(value) || !WORD.test(value)) return;
  facts[fact] = [...(facts[fact] ?? []), value].sort().slice(0, MAX_VALUES);
}

/** Reads what spans say of the protocol: their attributes, a handshake's messages, or the `_meta` of a result. */
export function noteProtocol(facts: ProtocolFacts, spans: readonly Span[]): void {
  for (const { name: spanName, kind, attributes, resource } of spans) {
    addFact(facts, "protocol_version", attributes.get("mcp.protocol.version"));
    for (const [fact, name, version] of IDENTITY_ATTRIBUTES)
      addIdentity(facts, fact, attributes.get(name), attributes.get(version));
    if (kind === SpanKind.client && attributes.has("mcp.method.name") && !attributes.has("mcp.client.name"))
      addIdentity(
        facts,
        "clients",
        resource.attributes.get("service.name"),
        resource.attributes.get("service.version"),
      );
    for (const [fact, key] of GATE_ATTRIBUTES) {
      const declared = attributes.get(key);
      if (Array.isArray(declared)) for (const name of declared) addFact(facts, fact, name);
    }

    const result = stringAt(attributes, "gen_ai.tool.call.result");
    const messages = HANDSHAKE.test(spanName) ? attributes.values() : result && HAS_META.test(result) ? [result] : [];
    for (const value of messages) {
      if (value instanceof Map) noteMessage(facts, valueToJson(value));
      else if (typeof value === "string" && OPENS_OBJECT.test(value)) noteMessage(facts, parseJson(value));
    }
  }
}

function noteMessage(facts: ProtocolFacts, message: Json | undefined): void {
  if (!isJsonObject(message)) return;
  const meta = isJsonObject(message._meta) ? message._meta : {};
  const field = (name: string): Json | undefined => message[name] ?? meta[META + name];
  addFact(facts, "protocol_version", field("protocolVersion"));
  const [client, server] = [field("clientInfo"), field("serverInfo")];
  if (isJsonObject(client)) addIdentity(facts, "clients", client.name, client.version);
  if (isJsonObject(server)) addIdentity(facts, "servers", server.name, server.version);
  addCapabilities(facts, "client_capabilities", field("clientCapabilities"));
  addCapabilities(facts, message.clientInfo ? "client_capabilities" : "server_capabilities", message.capabilities);
  noteMessage(facts, message.params ?? message.result);
}

function addCapabilities(facts: ProtocolFacts, fact: ProtocolFact, declared: Json | undefined): void {
  if (isJsonObject(declared)) for (const name of Object.keys(declared)) addFact(facts, fact, name);
}

export function addIdentity(facts: ProtocolFacts, fact: ProtocolFact, name: unknown, version?: unknown): void {
  if (typeof name !== "string") return;
  addFact(facts, fact, (typeof version === "string" ? `${name}/${version}` : name).replaceAll(" ", "-"));
}

/** The values of one fact, less each bare name that is also known with its version. */
export function factValues(facts: ProtocolFacts, fact: ProtocolFact): string[] {
  const values = facts[fact] ?? [];
  return values.filter((value) => !values.some((other) => other[value.length] === "/" && other.startsWith(value)));
}
