import { isJsonObject, parseJson, valueToJson, type Json } from "../../src/base/json/json.ts";
import { stringAt, type Attributes, type Resource } from "../../src/base/model/common.ts";
import { SpanKind, type Span } from "../../src/base/model/span.ts";
import type { PROTOCOL_FACTS } from "../../src/sdk/attributes/run.ts";

export type Fact = keyof typeof PROTOCOL_FACTS;
export type ProtocolFacts = Partial<Record<Fact, string[]>>;

const MAX_VALUES = 16;
const META = "io.modelcontextprotocol/";
const HAS_META = /io\.modelcontextprotocol\//;
const OPENS_OBJECT = /^\s*\{/;
const HANDSHAKE = /^(?:MCP \w+ )?(?:initialize|server\/discover)\b/;
// These come from payloads, so only what looks like a product's name or a version is let out.
const WORD = /^@?\w[\w./+-]{0,63}$/;

const IDENTITY_ATTRIBUTES: { fact: Fact; name: string; version: string }[] = [
  { fact: "clients", name: "mcp.client.name", version: "mcp.client.version" },
  { fact: "servers", name: "mcp.server.name", version: "mcp.server.version" },
  { fact: "servers", name: "mastra.mcp_tool_call.server_name", version: "mastra.mcp_tool_call.server_version" },
];
const GATE_ATTRIBUTES: { fact: Fact; key: string }[] = [
  { fact: "client_capabilities", key: "spanward.gate.client_capabilities" },
  { fact: "server_capabilities", key: "spanward.gate.server_capabilities" },
];

/** Adds one value. The smallest are kept, so that the order in which spans arrive never shows. */
function addFact(facts: ProtocolFacts, fact: Fact, value: Json | undefined): void {
  if (typeof value !== "string") return;
  const values = facts[fact];
  if (values?.includes(value) || !WORD.test(value)) return;
  facts[fact] = values ? [...values, value].sort().slice(0, MAX_VALUES) : [value];
}

/** Reads what spans say of the protocol: their attributes, a handshake's messages, or the `_meta` of a result. */
export function noteProtocol(facts: ProtocolFacts, spans: readonly Span[]): void {
  let client: Resource | undefined;
  for (const { name: spanName, kind, attributes, resource } of spans) {
    addFact(facts, "protocol_version", stringAt(attributes, "mcp.protocol.version"));
    for (const { fact, name, version } of IDENTITY_ATTRIBUTES) addIdentityAt(facts, fact, attributes, name, version);
    const mayBeClient = kind === SpanKind.client && resource !== client;
    if (mayBeClient && attributes.has("mcp.method.name") && !attributes.has("mcp.client.name")) {
      addIdentityAt(facts, "clients", resource.attributes, "service.name", "service.version");
      client = resource;
    }
    for (const { fact, key } of GATE_ATTRIBUTES) {
      const declared = attributes.get(key);
      if (Array.isArray(declared)) for (const name of declared) addFact(facts, fact, valueToJson(name));
    }

    if (HANDSHAKE.test(spanName)) {
      for (const value of attributes.values()) {
        if (value instanceof Map) noteMessage(facts, valueToJson(value));
        else if (typeof value === "string" && OPENS_OBJECT.test(value)) noteMessage(facts, parseJson(value));
      }
      continue;
    }
    const result = attributes.get("gen_ai.tool.call.result");
    if (typeof result === "string" && HAS_META.test(result) && OPENS_OBJECT.test(result))
      noteMessage(facts, parseJson(result));
  }
}

function noteMessage(facts: ProtocolFacts, message: Json | undefined): void {
  if (!isJsonObject(message)) return;
  const meta = isJsonObject(message._meta) ? message._meta : {};
  const field = (name: string): Json | undefined => message[name] ?? meta[META + name];
  addFact(facts, "protocol_version", field("protocolVersion"));
  for (const [fact, info] of [
    ["clients", field("clientInfo")],
    ["servers", field("serverInfo")],
  ] as const) {
    if (isJsonObject(info)) addIdentity(facts, fact, info.name, info.version);
  }
  addCapabilities(facts, "client_capabilities", field("clientCapabilities"));
  addCapabilities(facts, message.clientInfo ? "client_capabilities" : "server_capabilities", message.capabilities);
  noteMessage(facts, message.params ?? message.result);
}

function addCapabilities(facts: ProtocolFacts, fact: Fact, declared: Json | undefined): void {
  if (isJsonObject(declared)) for (const name of Object.keys(declared)) addFact(facts, fact, name);
}

function addIdentityAt(facts: ProtocolFacts, fact: Fact, attributes: Attributes, name: string, version: string): void {
  const given = stringAt(attributes, name);
  if (given !== undefined) addIdentity(facts, fact, given, stringAt(attributes, version));
}

export function addIdentity(facts: ProtocolFacts, fact: Fact, name: Json | undefined, version?: Json): void {
  if (typeof name !== "string") return;
  const identity = typeof version === "string" ? `${name}/${version}` : name;
  addFact(facts, fact, identity.includes(" ") ? identity.replaceAll(" ", "-") : identity);
}

/** The values of one fact, less each bare name that is also known with its version. */
export function factValues(facts: ProtocolFacts, fact: Fact): string[] {
  const values = facts[fact] ?? [];
  return values.filter((value) => !values.some((other) => other[value.length] === "/" && other.startsWith(value)));
}
