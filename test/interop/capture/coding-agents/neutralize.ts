// Takes the makers' prompts, and the recording machine's name and paths, out of a request.
import { attributeMapsOf } from "../../../../src/base/model/batch.ts";

const CUT = "[cut]";
const REPLACED = new Set([
  "gen_ai.system_instructions",
  "gen_ai.tool.description",
  "gen_ai.agent.description",
  "request_text",
  "host.name",
  "host.id",
  "os.version",
  "os_release",
  "process.owner",
]);
const MAKERS_FIELDS = new Set(["description", "systemInstruction", "systemPrompt"]);
/** Instructions that a program adds to the conversation as if the user had typed them. */
const MAKERS_TEXT = /^\s*<(?:session_context|system-reminder|environment_context)>/;

function withoutPrompts(text) {
  if (!/^[[{]/.test(text)) return text;
  const cut = (key, value) =>
    typeof value === "string" && (MAKERS_FIELDS.has(key) || MAKERS_TEXT.test(value)) ? CUT : value;
  try {
    const parsed = JSON.parse(text);
    return JSON.stringify(parsed, cut) === JSON.stringify(parsed) ? text : JSON.stringify(parsed, cut);
  } catch {
    // A program cuts long JSON short. What is left may hold anything.
    return text.length > 1000 ? CUT : text;
  }
}

export function neutralize({ items }, paths) {
  const neutral = (value) => {
    if (Array.isArray(value)) return value.map(neutral);
    if (typeof value !== "string") return value;
    return paths.reduce((text, path) => text.replaceAll(path, "/srv/desk"), withoutPrompts(value));
  };
  for (const item of items) {
    if ("body" in item) item.body = neutral(item.body);
    else item.statusMessage = neutral(item.statusMessage);
    for (const attributes of [item.resource.attributes, ...attributeMapsOf(item)]) {
      for (const [key, value] of attributes) attributes.set(key, REPLACED.has(key) ? CUT : neutral(value));
    }
  }
}
