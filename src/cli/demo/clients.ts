// The demo's processes, and a small MCP client for each gate among them.
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { UserError } from "../../base/util/errors.ts";
import { packageFile, VERSION } from "../../base/util/package.ts";
import { PROTOCOL_VERSION, type Fields, type McpRequest } from "./servers.ts";

const MAIN = packageFile("dist", "src", "cli", "main.js");
const SERVER = packageFile("dist/src/cli/demo/server.js");

interface McpResponse {
  readonly result?: Fields & { structuredContent?: Fields };
}

/** Sends one message. With HTTP, a refusal throws. */
export type McpClient = (message: McpRequest) => Promise<McpResponse>;

let lastId = 0;

const isNotification = ({ method }: McpRequest): boolean => method.startsWith("notifications/");
const bodyOf = (message: McpRequest): string =>
  JSON.stringify({ jsonrpc: "2.0", id: isNotification(message) ? undefined : ++lastId, ...message });

async function handshake(send: McpClient): Promise<McpClient> {
  const clientInfo = { name: "spanward-demo", version: VERSION };
  await send({ method: "initialize", params: { protocolVersion: PROTOCOL_VERSION, capabilities: {}, clientInfo } });
  await send({ method: "notifications/initialized" });
  await send({ method: "tools/list" });
  return send;
}

async function addressOf({ stderr }: ChildProcessWithoutNullStreams): Promise<string> {
  let last = "";
  for await (last of createInterface(stderr)) {
    const address = /"listen":"([^"]+)"/.exec(last)?.[1];
    if (address) return (stderr.resume(), address);
  }
  throw new UserError(`a process of the demo did not start: ${last}`);
}

export class Processes {
  readonly #children: { child: ChildProcessWithoutNullStreams; exited: Promise<unknown>; stop: () => void }[] = [];
  readonly #folder: string;
  readonly #gate: string[];
  readonly #abort: AbortSignal;

  /** The gates share `folder` with the collector, and the servers work in it. */
  constructor(folder: string, gateConfig: string, abort: AbortSignal) {
    this.#abort = abort;
    abort.addEventListener("abort", () => this.#children.forEach(({ child }) => child.kill()));
    this.#folder = folder;
    this.#gate = [MAIN, "gate", "--config", gateConfig, "--state-dir", folder];
  }

  async overStdio(server: string): Promise<McpClient> {
    const { stdin, stdout, stderr } = this.#start([...this.#gate, "--", process.execPath, SERVER, server]);
    const lines = createInterface(stdout)[Symbol.asyncIterator]();
    let logged = "";
    stderr.setEncoding("utf8").on("data", (text: string) => (logged = text));
    return handshake(async (message) => {
      stdin.write(`${bodyOf(message)}\n`);
      if (isNotification(message)) return {};
      const line = await lines.next();
      if (line.done) throw new UserError(`the demo's ${server} server ended early. ${logged}`);
      return JSON.parse(line.value) as McpResponse;
    });
  }

  /** With `crashes`, the server ends once the client has met it, so that the gate finds its port closed. */
  async overHttp(server: string, { crashes = false } = {}): Promise<McpClient> {
    const upstream = this.#start([SERVER, server, "http"]);
    const args = ["--upstream", `http://${await addressOf(upstream)}/mcp`, "--listen", "127.0.0.1:0"];
    const url = `http://${await addressOf(this.#start([...this.#gate, ...args], true))}/mcp`;
    const headers = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": PROTOCOL_VERSION,
    };
    const send = await handshake(async (message) => {
      const response = await fetch(url, { method: "POST", headers, body: bodyOf(message) });
      const text = await response.text();
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      return text ? (JSON.parse(text) as McpResponse) : {};
    });
    if (crashes && upstream.kill()) await once(upstream, "exit");
    return send;
  }

  /** A gate sends its last spans as it ends. */
  async close(): Promise<void> {
    await Promise.all(this.#children.splice(0).map(({ stop, exited }) => (stop(), exited)));
  }

  #start(args: string[], needsSignal = false): ChildProcessWithoutNullStreams {
    this.#abort.throwIfAborted();
    // The user's own key and collector are no part of the demo.
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(?:OTEL|SPANWARD)_/.test(name)));
    const child = spawn(process.execPath, args, { cwd: this.#folder, env });
    child.stdin.on("error", () => {});
    const exited = once(child, "exit").catch(() => {});
    this.#children.push({ child, exited, stop: () => (needsSignal ? child.kill() : child.stdin.end()) });
    return child;
  }
}
