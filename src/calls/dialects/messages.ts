import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { asText, firstOf } from "./embedded.ts";

export interface Proposal {
  readonly kind: "proposal";
  readonly id: string | undefined;
  readonly name: string;
  readonly arguments: Json | undefined;
}

export interface ToolResponse {
  readonly kind: "response";
  readonly id: string | undefined;
  readonly name: string | undefined;
  readonly value: Json;
  readonly isError: boolean;
}

/** One thing said in a conversation, whichever API's shape it had. */
export type Utterance =
  | Proposal
  | ToolResponse
  | { readonly kind: Exclude<Speaker, "tool">; readonly text: string }
  | { readonly kind: "approval_request"; readonly id: string | undefined };

export type Speaker = "user" | "assistant" | "system" | "tool";

// OpenTelemetry, OpenAI (chat and responses), Anthropic, Gemini, Bedrock, Vercel and LangChain each spell these anew.
const SPEAKERS = new Map<Json | undefined, Speaker>([
  ["user", "user"],
  ["human", "user"],
  ["assistant", "assistant"],
  ["model", "assistant"],
  ["ai", "assistant"],
  ["system", "system"],
  ["developer", "system"],
  ["tool", "tool"],
]);
const PROPOSAL_TYPES = new Set<Json | undefined>(["tool_call", "tool-call", "tool_use", "toolUse", "function_call"]);
const PROPOSAL_HOLDERS = [
  "tool_calls",
  "toolCalls",
  "tool_call",
  "toolUse",
  "toolRequest",
  "functionCall",
  "function_call",
];
const RESPONSE_TYPES = new Set<Json | undefined>([
  "tool_call_response",
  "tool-result",
  "tool_result",
  "toolResult",
  "function_call_output",
  "function_call_result",
]);
const RESPONSE_HOLDERS = ["functionResponse", "function_response", "toolResult", "toolResponse"];
const MESSAGE_HOLDERS = ["messages", "contents", "prompt", "input", "output", "choices", "candidates", "generations"];
const PART_HOLDERS = ["kwargs", "data", "message", "message_content", "content", "parts", "text"];
const INSTRUCTION_HOLDERS = ["system", "instructions"];
const ID_KEYS = ["tool_call_id", "toolCallId", "call_id", "callId", "tool_use_id", "toolUseId", "ref", "id"];
const NAME_KEYS = ["name", "toolName", "tool_name"];
const ARGUMENT_KEYS = ["arguments", "args", "input"];
const RESULT_KEYS = ["response", "result", "output", "content", "contents"];

interface MessageHolder {
  readonly key: string;
  readonly holds: "response" | "instructions" | "messages" | "proposals";
  readonly rank: number;
}

/** Each key under which something is said, in the order in which they are read. */
const HOLDERS = new Map<string, MessageHolder>();
for (const [holds, keys] of [
  ["response", RESPONSE_HOLDERS],
  ["instructions", INSTRUCTION_HOLDERS],
  ["messages", [...MESSAGE_HOLDERS, ...PART_HOLDERS]],
  ["proposals", PROPOSAL_HOLDERS],
] as const) {
  for (const key of keys) HOLDERS.set(key, { key, holds, rank: HOLDERS.size });
}

/** The keys of the object under which something may be said. It looks up the object's keys, as they are fewer. */
function holdersIn(node: JsonObject): MessageHolder[] {
  const holders: MessageHolder[] = [];
  for (const key in node) {
    const holder = HOLDERS.get(key);
    if (holder && node[key] !== null) holders.push(holder);
  }
  return holders.length > 1 ? holders.sort((a, b) => a.rank - b.rank) : holders;
}

const CALL_WORDS = [...PROPOSAL_TYPES, ...PROPOSAL_HOLDERS, ...RESPONSE_TYPES, ...RESPONSE_HOLDERS] as string[];
const QUOTED_CALL_WORD = new RegExp(`["'](?:${[...new Set(CALL_WORDS.map((word) => word.slice(0, 4)))].join("|")})`);

/** False for text that need not be parsed to see that it holds no proposal, response or request for approval. */
export const mayShowCalls = (recorded: Json): boolean =>
  typeof recorded !== "string" || QUOTED_CALL_WORD.test(recorded);

function addProposals(node: Json | undefined, into: Utterance[]): void {
  if (Array.isArray(node)) for (const item of node) addProposals(item, into);
  // A tool that the provider ran is part of the model's answer, not a call of ours.
  if (!isJsonObject(node) || node.providerExecuted === true) return;
  if (isJsonObject(node.tool_call)) return addProposals(node.tool_call, into);
  const called = isJsonObject(node.function) ? node.function : node;
  const name = asText(firstOf(called, NAME_KEYS));
  if (name === undefined) return;
  into.push({ kind: "proposal", id: asText(firstOf(node, ID_KEYS)), name, arguments: firstOf(called, ARGUMENT_KEYS) });
}

function addResponse(node: JsonObject, into: Utterance[]): void {
  const value = firstOf(node, RESULT_KEYS);
  if (value === undefined || node.providerExecuted === true) return;
  const isError = node.is_error === true || node.isError === true || node.status === "error";
  const id = asText(firstOf(node, ID_KEYS));
  into.push({ kind: "response", id, name: asText(firstOf(node, NAME_KEYS)), value, isError });
}

const hasTypedResponse = ({ content }: JsonObject): boolean =>
  Array.isArray(content) && content.some((part) => isJsonObject(part) && RESPONSE_TYPES.has(part.type));

/** Appends what a message, a list of them, or a whole request or response says. Bare text is `speaker`'s. */
export function readMessages(node: Json | undefined, speaker: Speaker, into: Utterance[]): void {
  if (node === undefined || node === "") return;
  if (typeof node === "string") {
    // Some instrumentations keep a tool's text and drop the id that says whose it is.
    if (speaker === "tool")
      into.push({ kind: "response", id: undefined, name: undefined, value: node, isError: false });
    else into.push({ kind: speaker, text: node });
  }
  if (Array.isArray(node)) for (const item of node) readMessages(item, speaker, into);
  if (!isJsonObject(node)) return;

  if (PROPOSAL_TYPES.has(node.type) || ("toolCallId" in node && node.type === undefined && !("role" in node))) {
    return addProposals(node, into);
  }
  if (node.type === "tool-approval-request") {
    return void into.push({ kind: "approval_request", id: asText(node.toolCallId) });
  }
  const isToolMessage = typeof node.tool_call_id === "string" || (node.role === "tool" && "id" in node);
  if (RESPONSE_TYPES.has(node.type) || (isToolMessage && !("parts" in node) && !hasTypedResponse(node))) {
    return addResponse(node, into);
  }
  const holders = holdersIn(node);
  const held = holders[0]?.holds === "response" ? node[holders[0].key] : undefined;
  if (isJsonObject(held)) return addResponse(held, into);
  // The payload of an image or a file is no text.
  if (node.type === "blob" || "mimeType" in node || "mediaType" in node) return;

  const inner = SPEAKERS.get(node.role) ?? SPEAKERS.get(node.type) ?? speaker;
  for (const { key, holds } of holders) {
    if (holds === "proposals") addProposals(node[key], into);
    else if (holds !== "response") readMessages(node[key], holds === "instructions" ? "system" : inner, into);
  }
}
