// A stdio server with no library, which can also do what a real one should not.
import { createInterface } from "node:readline";

const write = (message) => process.stdout.write(`${typeof message === "string" ? message : JSON.stringify(message)}\n`);
const held = [];

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = (text) => write({ result: { content: [{ type: "text", text }] }, jsonrpc: "2.0", id });
  const tools = {
    hold: () => held.push(() => answer("held")),
    release: () => (held.splice(0).forEach((finish) => finish()), answer("released")),
    slow: () => setTimeout(() => answer("slow"), 2500),
    huge: () => answer("x".repeat(200_000)),
    dense: () => write(`{"jsonrpc":"2.0","id":${id},"result":{"content":[${"{},".repeat(5000)}{}]}}`),
    broken: () => (write("Listening…"), write(`{"jsonrpc":"2.0","id":${id},"result":{"content":[`)),
    linger: () => (process.on("SIGTERM", () => {}), setTimeout(() => {}, 20_000), answer(String(process.pid))),
    both: () =>
      write({ id, error: { code: 1, message: "" }, result: { content: [], structuredContent: { other: 1 } } }),
    ssn: () => answer("078-05-1120"),
    die: () => process.exit(3),
    mirror: () => answer(JSON.stringify(params.arguments)),
    reflect: () => tools.mirror(),
  };
  if (method === "initialize") {
    const serverInfo = { name: "plain", version: "1" };
    return write({
      jsonrpc: "2.0",
      id,
      result: { protocolVersion: params.protocolVersion, capabilities: {}, serverInfo },
    });
  }
  if (id !== undefined) (tools[params?.name] ?? (() => answer(line)))();
});
