// Edits the JSON in which an MCP host lists its servers. Comments and layout stay as they are.
import { isAbsolute } from "node:path";
import { applyEdits, findNodeAtLocation, parseTree, printParseErrorCode } from "jsonc-parser";
import type { Edit, Node, ParseError } from "jsonc-parser";
import { UserError } from "../base/util/errors.ts";

/** Claude and Cursor, VS Code's mcp.json, and its settings.json in both spellings. */
const SERVER_LISTS = [["mcpServers"], ["servers"], ["mcp", "servers"], ["mcp.servers"]];
const SPANWARD = /(?:^|[/\\])(?:spanward[^/\\]*|cli[/\\]main\.js)$/;
/** A word that only serves to start spanward. */
const LAUNCHER = /^(?:-y|--yes|\/c)$|(?:^|[/\\])(?:node[^/\\]*|(?:npx|cmd)(?:\.\w+)?)$/i;
const ARGS_KEY = ', "args": ';

interface ServerEntry {
  readonly name: string;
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

function serversIn(text: string): ServerEntry[] {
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
    return { name, command, args, words };
  });
}

/** Where the word `gate` of a gate's command stands, or -1. */
const gateIndexIn = (words: string[]): number =>
  words.findIndex((word, index) => word === "gate" && SPANWARD.test(words[index - 1] ?? ""));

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
    if (gateIndexIn(words) !== -1)
      return { name, skipped: "it already has a gate. To change its options, use --undo first" };
    const isPath = isAbsolute(program) || /^(?:[a-z]:\\|\$\{)/i.test(program);
    if (isPath ? / --?\w/.test(program) : program.includes(" ")) {
      return { name, skipped: 'its command holds arguments. Move them to "args"' };
    }
    const added = quoted([...gate.slice(1), program]);
    const first = args?.children?.[0];
    const [offset, content] = first
      ? [first.offset, `${added}, `]
      : args
        ? [args.offset + 1, added]
        : [endOf(command), `${ARGS_KEY}[${added}]`];
    const edits = [replacing(command, gate[0]!), { offset, length: 0, content }];
    return { name, before: words, after: [...gate, ...words], edits };
  });
}

/** Removes the first `count` arguments. An `args` that `wrapServers` added goes whole. */
function removal(text: string, command: Node, args: Node, count: number): Edit {
  const between = (offset: number, end: number): Edit => ({ offset, length: end - offset, content: "" });
  const items = args.children!;
  if (items[count]) return between(items[0]!.offset, items[count].offset);
  if (text.slice(endOf(command), args.offset) === ARGS_KEY) return between(endOf(command), endOf(args));
  const end = endOf(items.at(-1)!);
  return between(items[0]!.offset, end + (/^\s*,/.exec(text.slice(end))?.[0].length ?? 0));
}

/** Takes the gates out, and keeps whatever else was changed since they went in. */
export function unwrapServers(text: string): ServerChange[] {
  return serversIn(text).map(({ name, command, args, words = [] }) => {
    const gate = gateIndexIn(words);
    if (gate === -1) return { name, skipped: "it has no gate" };
    const count = words.indexOf("--", gate) + 1;
    // The server may need what comes before the gate, such as `docker run` or `ssh`.
    if (count === 0 || count === words.length || !words.slice(0, gate - 1).every((word) => LAUNCHER.test(word))) {
      return { name, skipped: "its gate was not put there by wrap. Take it out by hand" };
    }
    const edits = [replacing(command!, words[count]!), removal(text, command!, args!, count)];
    return { name, before: words, after: words.slice(count), edits };
  });
}

/** Throws rather than give a text that a host could not read. */
export function withChanges(text: string, changes: ServerChange[]): string {
  const edits = changes.flatMap((change) => ("edits" in change ? change.edits : []));
  const changed = applyEdits(text, edits);
  serversIn(changed);
  return changed;
}
