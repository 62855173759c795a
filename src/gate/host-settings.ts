// Edits the JSON in which an MCP host lists its servers. Comments and layout stay as they are.
import { isAbsolute } from "node:path";
import { applyEdits, findNodeAtLocation, getNodePath, modify, parseTree, printParseErrorCode } from "jsonc-parser";
import type { Edit, Node, ParseError } from "jsonc-parser";
import { UserError } from "../base/util/errors.ts";

/** Claude and Cursor, VS Code's mcp.json, and its settings.json in both spellings. */
const SERVER_LISTS = [["mcpServers"], ["servers"], ["mcp", "servers"], ["mcp.servers"]];
const SPANWARD = /(?:^|[/\\])(?:spanward[^/\\]*|cli[/\\]main\.js)$/;

interface Server {
  readonly name: string;
  readonly node: Node;
  readonly command: Node | undefined;
  readonly args: Node | undefined;
  /** The command and its arguments. Undefined where the entry starts no program. */
  readonly words: string[] | undefined;
}

/** What becomes of one server: its new command line, or why it stays as it is. */
export type ServerChange = { readonly name: string } & (
  { readonly before: string[]; readonly after: string[]; readonly edits: Edit[] } | { readonly skipped: string }
);

const endOf = ({ offset, length }: Node): number => offset + length;
const quoted = (words: string[]): string => words.map((word) => JSON.stringify(word)).join(", ");

function membersOf(object: Node | undefined): [name: string, value: Node][] {
  const properties = object?.type === "object" ? (object.children ?? []) : [];
  return properties.map(({ children }) => [children![0]!.value as string, children![1]!]);
}

function serversIn(text: string): Server[] {
  const errors: ParseError[] = [];
  // The parser takes no byte order mark, and a space in its place keeps every offset.
  const root = parseTree(text.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true });
  if (!root || errors[0]) {
    const line = text.slice(0, errors[0]?.offset).split("\n").length;
    throw new UserError(`it is not valid JSON (line ${line}: ${errors[0] && printParseErrorCode(errors[0].error)})`);
  }
  // Claude Code also keeps a list for each project.
  const scopes = [root, ...membersOf(findNodeAtLocation(root, ["projects"])).map(([, project]) => project)];
  const entries = scopes.flatMap((scope) => SERVER_LISTS.flatMap((path) => membersOf(findNodeAtLocation(scope, path))));
  if (entries.length === 0) throw new UserError('it lists no server under "mcpServers" or "servers"');
  return entries.map(([name, node]) => {
    const [command, args] = [findNodeAtLocation(node, ["command"]), findNodeAtLocation(node, ["args"])];
    const isProgram = command?.type === "string" && (args?.type ?? "array") === "array";
    const words = isProgram ? [command, ...(args?.children ?? [])].map(({ value }) => String(value)) : undefined;
    return { name, node, command, args, words };
  });
}

/** How many words of a command line belong to a gate, up to its `--`. */
function gateWordsIn(words: string[]): number {
  const gate = words.findIndex((word, index) => word === "gate" && SPANWARD.test(words[index - 1] ?? ""));
  const count = gate === -1 ? 0 : words.indexOf("--", gate) + 1;
  return count < words.length ? count : 0;
}

const replacing = (node: Node, word: string): Edit => ({
  offset: node.offset,
  length: node.length,
  content: quoted([word]),
});

/** `gate` is the command line that starts a gate, up to its `--`. */
export function wrapServers(text: string, gate: string[]): ServerChange[] {
  return serversIn(text).map(({ name, command, args, words }) => {
    if (!command || !words?.[0]) {
      return { name, skipped: "it has no command. For a remote server, use --upstream or mcp-remote (docs/gate.md)" };
    }
    const program = words[0];
    if (gateWordsIn(words) > 0) return { name, skipped: "it already has a gate" };
    if (program.includes(" ") && !isAbsolute(program) && !/^(?:[a-z]:\\|\$\{)/i.test(program)) {
      return { name, skipped: 'its command holds arguments. Move them to "args"' };
    }
    const added = quoted([...gate.slice(1), program]);
    const first = args?.children?.[0];
    const [offset, content] = first
      ? [first.offset, `${added}, `]
      : args
        ? [args.offset + 1, added]
        : [endOf(command), `, "args": [${added}]`];
    const edits = [replacing(command, gate[0]!), { offset, length: 0, content }];
    return { name, before: words, after: [...gate, ...words], edits };
  });
}

/** Takes the gates out, and keeps whatever else was changed since they went in. */
export function unwrapServers(text: string): ServerChange[] {
  return serversIn(text).map(({ name, node, command, args, words = [] }) => {
    const count = gateWordsIn(words);
    if (count === 0) return { name, skipped: "it has no gate" };
    const { offset } = args!.children![0]!;
    const kept = args!.children![count];
    const removal = kept
      ? [{ offset, length: kept.offset - offset, content: "" }]
      : modify(text, [...getNodePath(node), "args"], undefined, {});
    return { name, before: words, after: words.slice(count), edits: [replacing(command!, words[count]!), ...removal] };
  });
}

export const withChanges = (text: string, changes: ServerChange[]): string =>
  applyEdits(
    text,
    changes.flatMap((change) => ("edits" in change ? change.edits : [])),
  );
