import { setFlagsFromString } from "node:v8";
import type { Command } from "commander";
import { UserError } from "../errors.ts";
import { parseAddress } from "../net/address.ts";
import { registerControls } from "./gate-controls.ts";
import { stopRequested } from "./signals.ts";

interface Options {
  config?: string;
  stateDir?: string;
  shadow?: boolean;
  upstream?: string;
  listen?: string;
}

function tuneEngine(): void {
  // The heap would otherwise grow to four times the little that is live.
  setFlagsFromString("--heap-growing-percent=100");
  // Most of the gate's code runs once a call, so Node 20 would go on compiling beside the first thousands of calls.
  // Later versions lack the flag.
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=30000");
}

async function serve(command: string[], options: Options): Promise<void> {
  const { openGate } = await import("../gate/open.ts");
  const { upstream, listen } = options;
  if (command.length > 0 && upstream === undefined && listen === undefined) {
    const opening = openGate(options, JSON.stringify(command));
    const open = () => opening().finally(tuneEngine);
    process.exitCode = await (await import("../gate/mcp/stdio.ts")).serveStdio(command, open, stopRequested());
    return;
  }
  if (command.length > 0 || upstream === undefined || listen === undefined) {
    throw new UserError("name one server: spanward gate -- COMMAND…, or spanward gate --upstream URL --listen ADDRESS");
  }
  const [url, address] = [URL.parse(upstream), parseAddress(/^\d+$/.test(listen) ? `localhost:${listen}` : listen)];
  if (!url || !/^https?:$/.test(url.protocol)) throw new UserError("--upstream must be an http:// or https:// URL");
  if (!address) throw new UserError("--listen must be host:port or a port, such as localhost:4320");
  const gate = await openGate(options, url.origin + url.pathname)();
  tuneEngine();
  try {
    await (await import("../gate/mcp/http.ts")).serveHttp(gate, url, address, stopRequested());
  } finally {
    await gate.close();
  }
}

export function register(program: Command): void {
  const gate = program
    .command("gate")
    .description("stand between an MCP client and its server, and enforce the rules")
    .usage("[options] -- COMMAND… | [options] --upstream URL --listen ADDRESS | <command>")
    .argument("[command...]", "after --, the command that starts a stdio server")
    .option("-c, --config <file>", "the collector's config, or one with only tools and gate (default: none)")
    .option("--upstream <url>", "the endpoint of a Streamable HTTP server")
    .option("--listen <address>", "where to take its clients: host:port, or a port on localhost")
    .option("--shadow", "only record what would have been done")
    .option("--state-dir <folder>", "where gates share their state (default: SPANWARD_STATE_DIR, or the platform's)")
    .action(serve);
  registerControls(gate);
}
